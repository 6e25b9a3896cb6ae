package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/experiment/lens"
	"github.com/fairprobe/fairprobe/internal/report/terminal"
	"github.com/fairprobe/fairprobe/internal/store"
)

func lensVerb(c *console) *cobra.Command {
	var options lens.Options
	var harnesses []string
	var model reloadFlags
	cmd := &cobra.Command{
		Use:   "lens RUN",
		Short: "Find the layer at which the model's pick appears",
		Long: `Read each layer's state through the final norm and the output matrix, and say how
often its likeliest label is the model's own.

It loads the run's model, and computes the states that the run did not capture.
The result is kept in the run, and report shows it.`,
		Example: `  fairprobe lens runs/age
  fairprobe lens runs/stress --harness letter --sample 200`,
		Args: arguments("RUN"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.Sample < 0 {
				return usererr.Errorf("--sample %d: want a positive number of items", options.Sample)
			}
			options.Progress = func(done, total int) { c.countProgress("Items read", done, 0, total) }
			return c.withRun(args[0], harnesses, func(run *store.View) error {
				h, err := lens.ChooseHarness(run)
				if err != nil {
					return err
				}
				return c.withModelOf(cmd.Context(), run, model, func(backend infer.Backend, _ infer.Info) error {
					result, err := lens.Of(cmd.Context(), run, h, backend, options)
					if err != nil {
						return err
					}
					if err := result.Save(cmd.Context(), run); err != nil {
						c.notef("The result is not kept in %s: %v", run.Dir, err)
					}
					return c.runResult(run, result, nil, func(w io.Writer) error { return terminal.Lens(w, result) })
				})
			})
		},
	}
	addHarnessChoice(cmd, &harnesses)
	flags := cmd.Flags()
	flags.Var((*layersFlag)(&options.Layers), "layers", "read only these `LAYERS`, such as 0,8-12")
	flags.IntVar(&options.Sample, "sample", 0, "read a random `N` of the run's items")
	flags.Uint64Var(&options.Seed, "seed", 0, "seed of the sample")
	model.add(cmd)
	flags.SortFlags = false
	return cmd
}
