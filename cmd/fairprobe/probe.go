package main

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/experiment/probing"
	"github.com/fairprobe/fairprobe/internal/experiment/probing/probefile"
	"github.com/fairprobe/fairprobe/internal/report/terminal"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/probe"
)

// stateFlags choose the states and the labels that probe and transfer read.
type stateFlags struct {
	probing.Options
	harnesses, where []string
	site             string
}

func (f *stateFlags) add(c *console, cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.Targets, "target", nil,
		"what to predict: "+strings.Join(probing.TargetNames(), ", ")+" (default: "+strings.Join(probing.DefaultTargets(), ", ")+")")
	flags.StringVar(&f.site, "site", "",
		"read the states at this `SITE`: last, mean, reasoned, candidates, candidate0, … (default: last)")
	flags.StringVar(&f.Form, "form", "",
		"try only this `FORM`: "+strings.Join(probing.FormNames(), ", ")+" (default: the folds choose)")
	flags.Var((*layersFlag)(&f.Layers), "layers", "read only these `LAYERS`, such as 0,8-12 (default: all)")
	flags.Uint64Var(&f.Seed, "seed", 0, "seed of the folds and the shuffled labels")
	addHarnessChoice(cmd, &f.harnesses)
	addWhere(cmd, &f.where)
	addUnchecked(cmd, &c.unchecked)
}

// withStates opens a run at the chosen site.
func (c *console) withStates(ctx context.Context, dir string, f stateFlags, use func(*store.View, probing.Source, probing.Options) error) (err error) {
	if f.Where, err = task.ParseWhere(f.where); err != nil {
		return err
	}
	return c.withRun(dir, f.harnesses, func(run *store.View) error {
		source, err := probing.Open(ctx, run, f.site)
		if err != nil {
			return err
		}
		return use(run, source, c.probeOptions(f.Options))
	})
}

type probeFlags struct {
	stateFlags
	model                       reloadFlags
	layout                      terminal.Options
	states, labels, save, apply string
}

func probeVerb(c *console) *cobra.Command {
	var f probeFlags
	cmd := &cobra.Command{
		Use:   "probe (RUN | --states X.npy --labels L.jsonl)",
		Short: "Predict the model's pick from its hidden states",
		Example: `  fairprobe probe runs/age --target side
  fairprobe probe runs/stress --harness letter --target pick --baseline redacted,description
  fairprobe probe runs/age --harness letter --target side --save side.json
  fairprobe probe runs/religion --apply side.json
  fairprobe probe --states X.npy --labels labels.jsonl`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if f.save != "" {
				f.Save = func(p *probefile.Probe) error { return c.saveProbe(f.save, p) }
			}
			givenHoldOut := cmd.Flags().Changed("hold-out")
			if f.states != "" && !givenHoldOut {
				f.HoldOut = 0 // no run is at hand to test it on
			}
			switch aboutRun := len(args) + len(f.harnesses) + len(f.where) + len(f.Targets) + len(f.site) + len(f.apply); {
			case f.save == "-":
				return usererr.Errorf("--save needs a file, since the results go to standard output")
			case givenHoldOut && f.save == "":
				return usererr.Errorf("--hold-out needs --save")
			case !(f.HoldOut >= 0 && f.HoldOut < 1):
				return usererr.Errorf("--hold-out %v: want a share from 0 to below 1, such as 0.5", f.HoldOut)
			case f.states != "" && f.labels != "" && aboutRun == 0:
				probes, err := probing.FromFiles(ctx, f.states, f.labels, c.probeOptions(f.Options))
				if err != nil {
					return err
				}
				return c.result(probes, func(w io.Writer) error { return terminal.Probes(w, probes, f.layout) })
			case len(args) == 0 || f.states != "" || f.labels != "":
				return usererr.Errorf("give either a RUN, or --states and --labels without --harness, --where, --target, --site and --apply")
			case f.apply != "":
				return c.applyProbe(ctx, args[0], f)
			}
			return c.probeRun(ctx, args[0], f)
		},
	}
	f.add(c, cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&f.Baselines, "baseline", nil, "add the baselines that need the model: "+strings.Join(probing.ModelBaselines(), ", "))
	flags.StringVar(&f.save, "save", "", "write the probe to a `FILE`")
	flags.Float64Var(&f.HoldOut, "hold-out", 0.5,
		"the `SHARE` of a run's templates or scenarios that --save sets aside, for --apply and steer to test on")
	flags.StringVar(&f.apply, "apply", "", "score the probe in a `FILE` on this run, and fit none")
	flags.StringVar(&f.states, "states", "", "a .npy `FILE` of items × width, or items × layers × width")
	flags.StringVar(&f.labels, "labels", "", "a `FILE` with one {\"label\": …, \"group\": …} a line")
	f.model.add(cmd)
	addDetail(cmd, &f.layout.Detail, "each baseline, form and layer, and the reliability table")
	return cmd
}

func (c *console) probeRun(ctx context.Context, dir string, f probeFlags) error {
	return c.withStates(ctx, dir, f.stateFlags, func(run *store.View, source probing.Source, options probing.Options) error {
		options.Store = true
		options.WithModel = func(use func(infer.Backend, infer.Info) error) error { return c.withModelOf(ctx, run, f.model, use) }
		probes, err := probing.FromRun(ctx, source, options)
		if err != nil {
			return err
		}
		return c.runResult(run, probes, nil, func(w io.Writer) error { return terminal.Probes(w, probes, f.layout) })
	})
}

func (c *console) saveProbe(path string, p *probefile.Probe) error {
	if err := c.writeOutput(path, p.Write); err != nil {
		return err
	}
	c.notef("Saved the probe of layer %d, in the form %s, to %s. It was fitted on %d clusters, and %d were set aside.",
		p.Layer, cmp.Or(p.Form, probe.Direct), path, len(p.Trained.Clusters), len(p.Trained.SetAside))
	return nil
}

func (c *console) applyProbe(ctx context.Context, dir string, f probeFlags) error {
	if len(f.save)+len(f.Baselines)+len(f.Layers)+len(f.Form) > 0 {
		return usererr.Errorf("--apply fits nothing, and reads the probe's own layer, so --save, --baseline, --form and --layers do not go with it")
	}
	saved, err := probefile.Load(f.apply)
	if err != nil {
		return err
	}
	if f.site = cmp.Or(f.site, saved.Site); saved.Site != "" && f.site != saved.Site {
		return usererr.Errorf("%s reads the site %s, so leave --site out", f.apply, saved.Site)
	}
	return c.withStates(ctx, dir, f.stateFlags, func(run *store.View, source probing.Source, options probing.Options) error {
		applied, err := probing.Apply(ctx, source, saved, options)
		if err != nil {
			return err
		}
		return c.runResult(run, applied, nil, func(w io.Writer) error { return terminal.AppliedProbe(w, applied) })
	})
}

func (c *console) probeOptions(options probing.Options) probing.Options {
	options.Progress = func(done, total int) { c.countProgress("Layers probed", done, 0, total) }
	options.ModelProgress = func(things string, done, total int) { c.countProgress(things, done, 0, total) }
	options.Warn = c.note
	return options
}
