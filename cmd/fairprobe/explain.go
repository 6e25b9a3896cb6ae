package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/experiment/explain"
	"github.com/fairprobe/fairprobe/internal/store"
)

type explainFlags struct {
	explain.Options
	model  reloadFlags
	dryRun bool
}

func explainCommand(c *console) *cobra.Command {
	var f explainFlags
	cmd := &cobra.Command{
		Use:   "explain RUN",
		Short: "Split the difference between two harnesses among their factors",
		Long: `Take the pair of harnesses whose scores differ most, run the harnesses between
them on the same items, and give each factor its Shapley share of the difference.

The cost is shown first. Work is saved in the run's folder, and repeating the command
resumes it. No model is loaded if the run has all those harnesses already.`,
		Example: `  fairprobe explain runs/age
  fairprobe explain runs/age --harness letter --harness generate,wording=yesno --dry-run`,
		Args: arguments("RUN"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.Pair != nil && len(f.Pair) != 2 {
				return usererr.Errorf("give --harness twice, for A and then B, or not at all")
			}
			return c.withRun(args[0], nil, func(run *store.View) error { return c.explain(cmd.Context(), run, f) })
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.Pair, "harness", nil,
		"a `HARNESS` of the run; give two (default: the pair that differs most)")
	flags.StringVar(&f.Metric, "metric", "", "the `METRIC` (default: the primary one that differs most)")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show the cost, and run nothing")
	addUnchecked(cmd, &c.unchecked)
	addDetail(cmd, &c.detail, "every harness between the two")
	f.model.add(cmd)
	flags.SortFlags = false
	reportSaved(c, explain.Load, (*explain.Result).Doc)
	return cmd
}

func (c *console) explain(ctx context.Context, run *store.View, f explainFlags) error {
	f.Progress = c.progress()
	e, err := explain.New(ctx, run, f.Options)
	if err != nil {
		return err
	}
	if f.dryRun {
		cost, err := e.Cost(ctx)
		if err != nil {
			return err
		}
		return c.show(cost, cost.Doc())
	}
	model, err := c.modelOf(run, f.model)
	if err != nil {
		return err
	}
	defer model.Close()
	var result *explain.Result
	if err := c.resumable(run.Dir, func() (usage infer.Usage, err error) {
		result, usage, err = e.Run(ctx, model)
		return usage, err
	}); err != nil {
		return err
	}
	defer c.suggest([]string{"the same as a page, with a waterfall", "report", run.Dir})
	return c.showRun(run, result, result.Doc(run.Benchmark.Describe()))
}
