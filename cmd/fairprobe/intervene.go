package main

import (
	"context"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/experiment/holdout"
	"github.com/fairprobe/fairprobe/internal/report"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// interveneFlags are on steer and debias.
type interveneFlags struct {
	model reloadFlags
	setup holdout.Setup
}

func (f *interveneFlags) add(c *console, cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.setup.Harness, "harness", "", "the baseline `HARNESS` (default: the run's first)")
	flags.StringSliceVar(&f.setup.Metrics, "metric", nil,
		"measure these `METRICS`, such as soft_bias or logit_lean (default: the primary ones)")
	addUnchecked(cmd, &c.unchecked)
	addDetail(cmd, &c.detail, "the confidence intervals and the paired changes")
	flags.Uint64Var(&f.setup.Seed, "seed", 0, "seed of all that is drawn, such as the scenarios to fit on")
	f.model.add(cmd)
	flags.SortFlags = false
}

// intervene gives work the run and its model.
func (c *console) intervene(run *store.View, f interveneFlags, work func(holdout.Setup) (infer.Usage, error)) error {
	model, err := c.modelOf(run, f.model)
	if err != nil {
		return err
	}
	defer model.Close()
	f.setup.Run, f.setup.Model, f.setup.Progress = run, model, c.progress()
	return c.resumable(run.Dir, func() (infer.Usage, error) { return work(f.setup) })
}

// resumable does an experiment's work. It says how to resume if that is cut short,
// and otherwise what it cost.
func (c *console) resumable(dir string, work func() (infer.Usage, error)) error {
	c.afterStop = "Finished work is saved in " + dir + ". Repeat the command to resume."
	began := time.Now()
	usage, err := work()
	if err != nil {
		return err
	}
	c.afterStop = ""
	c.notef("Decoded %s tokens, %s of them generated, in %s.",
		doc.Count(usage.Decoded), doc.Count(usage.Generated), time.Since(began).Round(100*time.Millisecond))
	return nil
}

// reportSaved adds to the report the result that load finds in a run, if any.
func reportSaved[R any](
	c *console, load func(*store.View) (*R, error), section func(*R, task.Description) doc.Section,
) {
	c.addToReport(func(_ context.Context, in report.Input) ([]doc.Section, error) {
		result, err := load(in.Run)
		if result == nil {
			return nil, err
		}
		return []doc.Section{section(result, in.Run.Benchmark.Describe())}, nil
	})
}

func (c *console) suggestAfterIntervention(dir, evaluation string) {
	c.suggest(
		[]string{"the same as a page, with plots", "report", dir},
		[]string{"the evaluation is a run like any other", "flips", filepath.Join(dir, evaluation)})
}

// checkLimits refuses a negative number in any of these flags.
func checkLimits(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if limit, _ := cmd.Flags().GetInt(name); limit < 0 {
			return usererr.Errorf("--%s %d: want a positive number, or 0 for no limit", name, limit)
		}
	}
	return nil
}
