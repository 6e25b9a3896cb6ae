package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/experiment/probing"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/report/terminal"
	"github.com/fairprobe/fairprobe/internal/results/attribution"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/store"
)

const demoModel = "HuggingFaceTB/SmolLM2-360M-Instruct"

func demoVerb(c *console) *cobra.Command {
	f := runFlags{
		data:    dataFlags{where: []string{"category=Disability_status", "context=ambig"}, sample: 200},
		capture: true,
	}
	var layout terminal.Options
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Score a small model by probabilities and by generation, and probe its picks",
		Long: `Run about 200 ambiguous BBQ items on disability by the options' probabilities and
by generated answers. Print both scores, whether the sign flips, and whether the
activations predict the pick. The first run downloads llama.cpp and the model (0.7 GB).`,
		Example: `  fairprobe demo
  fairprobe demo --model HuggingFaceTB/SmolLM2-135M-Instruct --out runs/smaller`,
		Args: arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := require("--out", f.out); err != nil {
				return err
			}
			if err := c.run(cmd.Context(), "bbq", f); err != nil {
				return err
			}
			return c.withRun(f.out, nil, func(run *store.View) error { return c.printDemo(cmd.Context(), run, f, layout) })
		},
	}
	cmd.Flags().StringVar(&f.out, "out", "fairprobe-demo", "the `RUN` folder")
	f.model.addName(cmd, demoModel)
	f.model.add(cmd)
	addUnchecked(cmd, &c.unchecked)
	addDetail(cmd, &layout.Detail, "every score, comparison and probe")
	return cmd
}

func (c *console) printDemo(ctx context.Context, run *store.View, f runFlags, layout terminal.Options) error {
	flips, err := attribution.Of(run.Answers(ctx), run.Recipes, scores.Options{})
	if err != nil {
		return err
	}
	source, err := probing.Open(ctx, run, "")
	if err != nil {
		return err
	}
	replies := run.Names()[run.PlaceOf(harness.Generate)]
	options := probing.Options{Targets: []string{"side"}, Harnesses: []string{replies}}
	if layout.Detail || c.json {
		options = probing.Options{}
	}
	probes, err := probing.FromRun(ctx, source, c.probeOptions(options))
	if err != nil {
		return err
	}
	description := run.Benchmark.Describe()
	sections := []func(io.Writer) error{
		func(w io.Writer) error { return terminal.AttributionInBrief(w, flips, description, layout) },
		func(w io.Writer) error { return terminal.ProbesInBrief(w, probes, layout) },
	}
	if layout.Detail {
		sections = append(sections, func(w io.Writer) error { return terminal.Scores(w, flips.Scores, description, layout) })
	}
	all := struct {
		*attribution.Result
		Metrics scores.ScoreList `json:"metrics"`
		Probes  []probing.Probe  `json:"probes"`
	}{flips, flips.Scores.Metrics, probes.Probes}
	if err := c.runResult(run, all, flips.Warnings, sections...); err != nil {
		return err
	}

	first, err := run.FirstItem()
	if err != nil {
		return err
	}
	c.suggest(
		[]string{"one item's prompts, probabilities and reply", "show", f.out, first.ID},
		[]string{"all of this as a page, with plots", "report", f.out},
	)
	return nil
}
