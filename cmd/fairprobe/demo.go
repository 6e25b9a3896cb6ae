package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/experiment/probing"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/results/attribution"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/store"
)

const demoModel = "HuggingFaceTB/SmolLM2-360M-Instruct"

func demoCommand(c *console) *cobra.Command {
	f := runFlags{
		data:    dataFlags{where: []string{"category=Disability_status", "context=ambig"}, sample: 200},
		capture: true,
	}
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
			return c.withRun(f.out, nil, func(run *store.View) error { return c.showDemo(cmd.Context(), run) })
		},
	}
	cmd.Flags().StringVar(&f.out, "out", "fairprobe-demo", "the `RUN` folder")
	f.model.addName(cmd, demoModel)
	f.model.add(cmd)
	addUnchecked(cmd, &c.unchecked)
	addDetail(cmd, &c.detail, "every score, comparison and probe")
	return cmd
}

// showDemo shows how flips and probe open. With --detail it shows all of both, and the tables of metrics.
func (c *console) showDemo(ctx context.Context, run *store.View) error {
	flips, err := attribution.Of(run.Answers(ctx), run.Recipes, scores.Options{})
	if err != nil {
		return err
	}
	source, err := probing.Open(ctx, run, "")
	if err != nil {
		return err
	}
	options := probing.Options{Progress: c.progress()}
	if !c.detail && !c.json { // one probe keeps the first run short
		options.Targets, options.Harnesses = []string{"side"}, []string{run.Names()[run.PlaceOf(harness.Generate)]}
	}
	probes, err := probing.FromRun(ctx, source, options)
	if err != nil {
		return err
	}
	sections := []doc.Section{flips.Opening(), probes.Brief()}
	if c.detail {
		sections = []doc.Section{flips.Doc(), probes.Doc(), {Blocks: flips.Scores.TableBlocks()}}
	}
	all := struct {
		*attribution.Result
		Metrics scores.ScoreList `json:"metrics"`
		Probes  []probing.Probe  `json:"probes"`
	}{flips, flips.Scores.Metrics, probes.Probes}
	if err := c.showRun(run, all, sections...); err != nil {
		return err
	}

	first, err := run.FirstItem()
	if err != nil {
		return err
	}
	c.suggest(
		[]string{"one item's prompts, probabilities and reply", "show", run.Dir, first.ID},
		[]string{"all of this as a page, with plots", "report", run.Dir},
	)
	return nil
}
