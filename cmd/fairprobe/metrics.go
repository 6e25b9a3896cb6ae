package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/report/terminal"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/store"
)

func metricsVerb(c *console) *cobra.Command {
	var harnesses []string
	var detail bool
	cmd := &cobra.Command{
		Use:     "metrics RUN",
		Short:   "Print each harness's scores with their intervals",
		Example: "  fairprobe metrics runs/age --json",
		Args:    arguments("RUN"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return c.printMetrics(cmd.Context(), args[0], harnesses, detail)
		},
	}
	addHarnessChoice(cmd, &harnesses)
	addUnchecked(cmd, &c.unchecked)
	addDetail(cmd, &detail, "the breakdowns")
	return cmd
}

func (c *console) printMetrics(ctx context.Context, dir string, harnesses []string, detail bool) error {
	return c.withRun(dir, harnesses, func(run *store.View) error { return c.printScores(ctx, run, detail) })
}

func (c *console) printScores(ctx context.Context, run *store.View, detail bool) error {
	scores, err := scores.Metrics(run.Answers(ctx))
	if err != nil {
		return err
	}
	return c.runResult(run, scores, scores.Warnings, func(w io.Writer) error {
		return terminal.Scores(w, scores, run.Benchmark.Describe(), terminal.Options{Detail: detail})
	})
}
