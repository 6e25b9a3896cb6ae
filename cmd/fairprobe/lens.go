package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/experiment/lens"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/report"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
)

func lensCommand(c *console) *cobra.Command {
	var options lens.Options
	var harnesses []string
	var model reloadFlags
	cmd := &cobra.Command{
		Use:   "lens RUN",
		Short: "Find the layer at which the model's pick appears",
		Long: `The logit lens: read each layer's activations through the final norm and the
unembedding matrix, and say how often the layer's top label is the model's own.

It loads the run's model, and computes the activations that the run did not capture.
The result is kept in the run, and report shows it.`,
		Example: `  fairprobe lens runs/age
  fairprobe lens runs/stress --harness letter --sample 200`,
		Args: arguments("RUN"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.Sample < 0 {
				return usererr.Errorf("--sample %d: want a positive number of items", options.Sample)
			}
			return c.withRun(args[0], harnesses, func(run *store.View) error {
				return c.readLens(cmd.Context(), run, model, options)
			})
		},
	}
	c.addToReport(lensSection)
	addHarnessChoice(cmd, &harnesses)
	flags := cmd.Flags()
	flags.Var((*harness.Layers)(&options.Layers), "layers", "read only these `LAYERS`, such as 0,8-12")
	flags.IntVar(&options.Sample, "sample", 0, "read a random `N` of the run's items")
	flags.Uint64Var(&options.Seed, "seed", 0, "seed of the sample")
	model.add(cmd)
	flags.SortFlags = false
	return cmd
}

func (c *console) readLens(ctx context.Context, run *store.View, f reloadFlags, options lens.Options) error {
	h, err := lens.ChooseHarness(run)
	if err != nil {
		return err
	}
	model, err := c.modelOf(run, f)
	if err != nil {
		return err
	}
	defer model.Close()
	options.Progress = c.progress()
	session := runner.NewSession(run, lens.Folder, model, options.Progress)
	defer session.Close()
	result, err := lens.Of(ctx, run, h, session, options)
	if err != nil {
		return err
	}
	if err := result.Save(ctx, run); err != nil {
		c.notef("The result is not kept in %s: %v", run.Dir, err)
	} else if err := session.Discard(); err != nil { // the cache is large, and serves only to resume
		c.notef("%s can be deleted: %v", session.Dir, err)
	}
	return c.showRun(run, result, lens.Doc(run.Benchmark.Describe().Cluster, result))
}

func lensSection(_ context.Context, in report.Input) ([]doc.Section, error) {
	results, err := lens.Load(in.Run)
	if err != nil || len(results) == 0 {
		return nil, err
	}
	return []doc.Section{lens.Doc(in.Run.Benchmark.Describe().Cluster, results...)}, nil
}
