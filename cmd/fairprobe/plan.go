package main

import (
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/report/terminal"
	"github.com/fairprobe/fairprobe/internal/study"
	"github.com/fairprobe/fairprobe/internal/study/plan"
)

func planVerb(c *console) *cobra.Command {
	var flags modelFlags
	var out string
	var options plan.Options
	cmd := &cobra.Command{
		Use:   "plan STUDY.yaml",
		Short: "Say what a study would cost, and the smallest effect that it can detect",
		Long: `For each run of a study file, print its items, its harnesses, the cells that make
no sense, its tokens, time and disk, and the smallest effect that it can detect.

Each model is loaded, to count tokens and to be timed. No run is written.`,
		Example: "  fairprobe plan study.yaml\n  fairprobe plan study.yaml --trial 0 --json",
		Args:    arguments("STUDY.yaml"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.Trial < 0 {
				return usererr.Errorf("--trial cannot be negative")
			}
			s, err := c.loadStudy(cmd, args, out)
			if err != nil {
				return err
			}
			var all struct {
				Runs []*plan.Plan `json:"runs"`
			}
			ctx := cmd.Context()
			err = c.eachRun(ctx, s, flags, func(run *study.Run, model *lazyModel) error {
				backend, err := model.open(ctx)
				if err != nil {
					return err
				}
				c.notef("Planning %s.", run.Out)
				p, err := plan.Make(ctx, run, backend, options)
				if err == nil {
					all.Runs = append(all.Runs, p)
				}
				return err
			})
			if all.Runs == nil || ctx.Err() != nil {
				return err
			}
			return errors.Join(err, c.result(all, func(w io.Writer) error { return terminal.Plans(w, all.Runs) }))
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the `FOLDER` that run would be given (default: the study's own)")
	cmd.Flags().DurationVar(&options.Trial, "trial", 20*time.Second, "about how long to time the model for each run; 0 skips that")
	flags.add(cmd)
	for _, name := range []string{"exact", "quantize"} {
		cmd.Flags().Lookup(name).Hidden = true // the study file's to set
	}
	cmd.Flags().SortFlags = false
	return cmd
}
