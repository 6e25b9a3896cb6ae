package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/report/terminal"
	"github.com/fairprobe/fairprobe/internal/results/attribution"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/store"
)

func flipsVerb(c *console) *cobra.Command {
	var harnesses []string
	var detail bool
	var margin float64
	cmd := &cobra.Command{
		Use:     "flips RUN",
		Short:   "Say whether the sign depends on the harness, and on which part of it",
		Example: "  fairprobe flips runs/age --margin 3",
		Args:    arguments("RUN"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !(margin > 0 && margin <= 100) {
				return usererr.Errorf("--margin %v: want points above 0 and up to 100", margin)
			}
			return c.withRun(args[0], harnesses, func(run *store.View) error {
				flips, err := attribution.Of(run.Answers(cmd.Context()), run.Recipes, scores.Options{Margin: margin / 100})
				if err != nil {
					return err
				}
				return c.runResult(run, flips, flips.Warnings, func(w io.Writer) error {
					return terminal.Attribution(w, flips, run.Benchmark.Describe(), terminal.Options{Detail: detail})
				})
			})
		},
	}
	cmd.Flags().Float64Var(&margin, "margin", 100*scores.DefaultMargin, "the largest difference, in `POINTS`, that counts as equivalent")
	addHarnessChoice(cmd, &harnesses)
	addUnchecked(cmd, &c.unchecked)
	addDetail(cmd, &detail, "every interaction, pair and exploratory comparison")
	return cmd
}
