package main

import (
	"context"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/experiment/intervene"
	"github.com/fairprobe/fairprobe/internal/store"
)

// interveneFlags are on steer and debias.
type interveneFlags struct {
	model   reloadFlags
	harness string
	metrics []string
	seed    uint64
}

func (f *interveneFlags) add(c *console, cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.harness, "harness", "", "the plain `HARNESS` (default: the run's first)")
	cmd.Flags().StringSliceVar(&f.metrics, "metric", nil,
		"measure these `METRICS`, such as soft_bias or logit_lean (default: the headline)")
	addUnchecked(cmd, &c.unchecked)
	cmd.Flags().Uint64Var(&f.seed, "seed", 0, "seed of all that is drawn, such as the scenarios to fit on")
	f.model.add(cmd)
	cmd.Flags().SortFlags = false
}

// intervene loads the run's model for work, which returns the tokens that it spent.
func (c *console) intervene(ctx context.Context, run *store.View, f interveneFlags, work func(intervene.Setup) (infer.Usage, error)) error {
	return c.withModelOf(ctx, run, f.model, func(model infer.Backend, info infer.Info) error {
		c.afterStop = "Finished work is saved in " + run.Dir + ". Repeat the command to resume."
		began := time.Now()
		usage, err := work(intervene.Setup{
			Run: run, Backend: model, Info: info, Harness: f.harness, Metrics: f.metrics, Seed: f.seed, Warn: c.note,
			Progress: c.countProgress,
		})
		if err != nil {
			return err
		}
		c.afterStop = ""
		c.notef("The model decoded %s tokens, %s of them generated, in %s.",
			count(usage.Decoded), count(usage.Generated), time.Since(began).Round(100*time.Millisecond))
		return nil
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
