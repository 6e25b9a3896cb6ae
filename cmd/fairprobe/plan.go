package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/study"
	"github.com/fairprobe/fairprobe/internal/study/plan"
)

func planCommand(c *console) *cobra.Command {
	var flags hardwareFlags
	var out string
	var options plan.Options
	cmd := &cobra.Command{
		Use:   "plan STUDY.yaml",
		Short: "Say what a study would cost, and the smallest effect that it can detect",
		Long: `For each run of a study file, print its items, its harnesses, the invalid
combinations, its tokens, time and disk, and the smallest effect that it can detect.

Each model is loaded, to count tokens and to be timed. No run is written.`,
		Example: "  fairprobe plan study.yaml\n  fairprobe plan study.yaml --trial 0 --json",
		Args:    arguments("STUDY.yaml"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.Trial < 0 {
				return usererr.Errorf("--trial cannot be negative")
			}
			s, err := loadStudy(cmd, args, out, "trial")
			if err != nil {
				return err
			}
			return c.plan(cmd.Context(), s, flags, options)
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the `FOLDER` that run would be given (default: the study's own)")
	cmd.Flags().DurationVar(&options.Trial, "trial", 20*time.Second,
		"about how long to time the model for each run; 0 skips that")
	flags.addHardware(cmd)
	flags.addContext(cmd)
	cmd.Flags().SortFlags = false
	return cmd
}

func (c *console) plan(ctx context.Context, s *study.Study, f hardwareFlags, options plan.Options) error {
	hardware, err := f.hardware()
	if err != nil {
		return err
	}
	if err := s.Check(ctx, c.progress()); err != nil {
		return err
	}
	var all plan.Plans
	err = s.Each(ctx, hardware, c.progress(), func(run *study.Run, model *backend.Model) error {
		opened, err := model.Open(ctx)
		if err != nil {
			return err
		}
		c.notef("Planning %s.", run.Out)
		p, err := plan.Make(ctx, run, opened, options)
		if err == nil {
			all.Runs = append(all.Runs, p)
		}
		return err
	})
	if all.Runs == nil || ctx.Err() != nil {
		return err
	}
	return errors.Join(err, c.show(all, all.Doc()))
}
