package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/study"
)

// runFlags describe one run, as a study file describes several.
type runFlags struct {
	model     modelFlags
	data      dataFlags
	out       string
	harnesses []string

	capture bool
	sites   []string
	layers  harness.Layers
}

func (f *runFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.model.addName(cmd, "")
	flags.StringVar(&f.out, "out", "", "the `RUN` folder")
	flags.StringArrayVar(&f.harnesses, "harness", nil, "a `HARNESS`, such as generate,tokens=16; repeatable "+
		"(default: the benchmark's own method, or letter and generate, fitted to the model)")
	flags.BoolVar(&f.capture, "capture", false, "store every layer's activations at the last prompt token, for probe")
	flags.StringSliceVar(&f.sites, "site", nil,
		"capture at this `SITE`: last, candidates, mean or reasoned; repeatable (default: last)")
	flags.Var(&f.layers, "layers", "capture only these `LAYERS`, such as 0,8-12 (default: all)")
	f.data.add(cmd)
	f.model.add(cmd)
}

// study returns the study of the one run that the flags describe.
func (f runFlags) study(benchmarkName string) (_ *study.Study, err error) {
	spec := runner.Spec{Out: f.out, FitDefaults: f.harnesses == nil}
	if spec.Benchmark, err = benchmark.Named(benchmarkName); err != nil {
		return nil, err
	}
	if f.capture || len(f.sites)+len(f.layers) > 0 {
		if spec.Capture, err = runner.NewCapture(f.sites, f.layers); err != nil {
			return nil, err
		}
	}
	if spec.Source, err = f.data.selection(); err != nil {
		return nil, err
	}
	if spec.FitDefaults {
		f.harnesses = spec.Benchmark.Describe().Harnesses
	}
	for _, text := range f.harnesses {
		recipe, err := benchmark.Catalog().Parse(text, harness.Files{})
		if err != nil {
			return nil, err
		}
		spec.Harnesses = append(spec.Harnesses, recipe)
	}
	spec.Model, err = f.model.spec()
	return study.Of(spec), err
}

// besideStudy lists the flags that say where and how to work, and not what to
// measure. The study file settles all the others.
var besideStudy = []string{
	"out", "json", "encoding", "unchecked", "runtime", "threads", "gpu-layers", "device", "context",
}

// studyOf returns what a command line asks for, by a benchmark and flags or by a study file.
// own names the command's own flags, which go with either.
func (f runFlags) studyOf(cmd *cobra.Command, args []string, own ...string) (*study.Study, error) {
	if isStudyFile(args[0]) {
		return loadStudy(cmd, args, f.out, own...)
	}
	err := errors.Join(f.data.takeExtraPaths(args[1:]), require("--model", f.model.name, "--out", f.out))
	if err != nil {
		return nil, err
	}
	return f.study(args[0])
}

func loadStudy(cmd *cobra.Command, args []string, out string, own ...string) (*study.Study, error) {
	err := arguments("STUDY.yaml")(cmd, args)
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		switch {
		case !slices.Contains(besideStudy, flag.Name) && !slices.Contains(own, flag.Name):
			err = usererr.Errorf("--%s cannot go with a study file, which says what to run; set it in %s",
				flag.Name, args[0])
		case flag.Name == "out" && out == "":
			err = usererr.Errorf("--out is empty")
		}
	})
	if err != nil {
		return nil, err
	}
	return study.Load(args[0], out)
}

func isStudyFile(argument string) bool {
	if _, err := benchmark.Named(argument); err == nil {
		return false
	}
	if info, err := os.Stat(argument); err == nil && !info.IsDir() {
		return true
	}
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(argument)))
}
