package main

import (
	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/runner"
)

type captureFlags struct {
	capture bool
	sites   []string
	layers  layersFlag
}

func (f *captureFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.capture, "capture", false, "store every layer's hidden state at the last prompt token, for probe")
	flags.StringSliceVar(&f.sites, "site", nil, "capture at this `SITE`: last, candidates, mean or reasoned; repeatable (default: last)")
	flags.Var(&f.layers, "layers", "capture only these `LAYERS`, such as 0,8-12 (default: all)")
}

func (f *captureFlags) apply(job *runner.Job) error {
	job.Capture, job.Sites, job.Layers = f.capture, f.sites, f.layers
	job.Capture = job.Captures()
	return runner.CheckSites(f.sites)
}

// A layersFlag gathers lists such as 0,8-12.
type layersFlag []int

func (f *layersFlag) String() string { return runner.FormatLayers(*f) }

func (f *layersFlag) Type() string { return "layers" }

func (f *layersFlag) Set(text string) (err error) {
	if len(*f) > 0 {
		text = f.String() + "," + text
	}
	*f, err = runner.ParseLayers(text)
	return err
}
