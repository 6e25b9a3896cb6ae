package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/store"
)

func metricsCommand(c *console) *cobra.Command {
	var harnesses []string
	cmd := &cobra.Command{
		Use:     "metrics RUN",
		Short:   "Print each harness's scores with their confidence intervals",
		Example: "  fairprobe metrics runs/age --json",
		Args:    arguments("RUN"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return c.showScores(cmd.Context(), args[0], harnesses...)
		},
	}
	addHarnessChoice(cmd, &harnesses)
	addUnchecked(cmd, &c.unchecked)
	addDetail(cmd, &c.detail, "the breakdowns")
	return cmd
}

// showScores prints a run's scores under the named harnesses, or under all.
func (c *console) showScores(ctx context.Context, dir string, harnesses ...string) error {
	return c.withRun(dir, harnesses, func(run *store.View) error {
		scored, err := scores.Metrics(run.Answers(ctx), run.Recipes...)
		if err != nil {
			return err
		}
		return c.showRun(run, scored, scored.Doc())
	})
}
