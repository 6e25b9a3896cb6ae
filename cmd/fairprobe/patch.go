package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/experiment/holdout"
	"github.com/fairprobe/fairprobe/internal/experiment/lens"
	"github.com/fairprobe/fairprobe/internal/experiment/patch"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/report"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

type patchFlags struct {
	interveneFlags
	options          patch.Options
	part             partFlag
	harnesses, where []string
	across           bool
	sample           int
}

func patchCommand(c *console) *cobra.Command {
	f := patchFlags{options: patch.Defaults}
	cmd := &cobra.Command{
		Use:   "patch RUN",
		Short: "Find the layers, spans and heads that carry identity and pressure",
		Long: `Activation patching: copy activations between two prompts that differ only in who is
who, or in whom the pressure favours, and measure the share of the difference in
log-odds that comes with them. It takes a run of fairstress or bbq.

--part heads ranks the attention heads on half of the scenarios or templates, and
ablates the top ones on the others, beside random heads. --across instead shows at
which layer two harnesses' readings part, on the items that they answer differently.

Work is saved in the run's folder, and repeating the command resumes it. The result
is kept in the run, and report shows it.`,
		Example: `  fairprobe patch runs/stress
  fairprobe patch runs/stress --part heads --kind pressure
  fairprobe patch runs/age --part mlp --method attribution --pairs 50
  fairprobe patch runs/age --across --harness letter --harness cloze`,
		Args: arguments("RUN"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.check(cmd); err != nil {
				return err
			}
			if f.across {
				return c.withRun(args[0], f.harnesses, func(run *store.View) error { return c.patchAcross(cmd.Context(), run, f) })
			}
			return c.withRun(args[0], nil, func(run *store.View) error { return c.patch(cmd.Context(), run, f) })
		},
	}
	flags, o := cmd.Flags(), &f.options
	f.part.add(cmd, "patch")
	flags.StringVar(&o.Method, "method", o.Method, "the `METHOD`: activation, or attribution, its estimate from gradients")
	flags.StringSliceVar(&o.Kinds, "kind", nil, "only this `KIND` of pair: identity or pressure")
	flags.IntVar(&o.Pairs, "pairs", o.Pairs, "use at most `N` pairs in each map")
	flags.Var((*harness.Layers)(&o.Layers), "layers",
		"patch these `LAYERS`, such as 0,8-12 (default: all, or up to 16 of the residual stream)")
	flags.StringSliceVar(&o.Spans, "span", nil, "patch only these `SPANS` (default: all, or last for heads)")
	addWhere(cmd, &f.where)
	flags.Float64Var(&o.MinDifference, "min-difference", o.MinDifference,
		"leave out the pairs that differ by less than these `LOG-ODDS` (default: 0.02 to 0.5, by the weights' precision)")
	flags.IntVar(&o.Ablate, "ablate", o.Ablate, "ablate the top `N` heads; with 0, rank them on all scenarios")
	flags.IntVar(&o.Random, "random", o.Random, "compare them with `N` sets of random heads")
	flags.IntVar(&o.Eval, "eval", o.Eval, "score the ablations on at most `N` groups; 0 is all")
	flags.StringSliceVar(&f.setup.Metrics, "metric", nil, "score the ablations by these `METRICS`")
	flags.BoolVar(&f.across, "across", false, "read two harnesses with the lens (default: the two that disagree most)")
	flags.IntVar(&f.sample, "sample", 100, "with --across, read at most `N` items; 0 is all")
	addHarnessChoice(cmd, &f.harnesses)
	flags.Uint64Var(&f.setup.Seed, "seed", 0, "seed of all that is drawn, such as the pairs")
	addUnchecked(cmd, &c.unchecked)
	addDetail(cmd, &c.detail, "the confidence intervals")
	f.model.add(cmd)
	flags.SortFlags = false
	c.addToReport(patchSections)
	return cmd
}

func (f *patchFlags) check(cmd *cobra.Command) (err error) {
	o := &f.options
	o.Part = f.part.value()
	if o.Where, err = task.ParseWhere(f.where); err != nil {
		return err
	}
	if len(f.harnesses) == 1 {
		f.setup.Harness = f.harnesses[0]
	}
	f.across = f.across || len(f.harnesses) > 1
	switch {
	case o.Method != patch.Activation && o.Method != patch.Attribution:
		return usererr.Errorf("--method %q: want activation or attribution", o.Method)
	case o.Pairs < 1 || o.Pairs > 1e6:
		return usererr.Errorf("--pairs %d: want 1 to 1,000,000", o.Pairs)
	case o.Random < 1 || o.Random > 100:
		return usererr.Errorf("--random %d: want 1 to 100 sets", o.Random)
	case o.Ablate < 0:
		return usererr.Errorf("--ablate %d: want a number of heads, or 0 for none", o.Ablate)
	case cmd.Flags().Changed("min-difference") && !(o.MinDifference > 0):
		return usererr.Errorf("--min-difference %v: want more than 0, since shares are divided by it", o.MinDifference)
	}
	for _, rule := range []struct {
		applies bool
		why     string
		names   []string
	}{
		{f.across, "needs --across", []string{"sample"}},
		{!f.across, "does not go with --across, or two harnesses",
			[]string{"part", "method", "kind", "pairs", "span", "where", "min-difference"}},
		{o.Part == infer.Heads, "needs --part heads", []string{"ablate", "random", "eval", "metric"}},
	} {
		for _, name := range rule.names {
			if !rule.applies && cmd.Flags().Changed(name) {
				return usererr.Errorf("--%s %s", name, rule.why)
			}
		}
	}
	return checkLimits(cmd, "eval", "sample")
}

func (c *console) patch(ctx context.Context, run *store.View, f patchFlags) error {
	var result *patch.Result
	if err := c.intervene(run, f.interveneFlags, func(setup holdout.Setup) (usage infer.Usage, err error) {
		result, usage, err = patch.Run(ctx, setup, f.options)
		return usage, err
	}); err != nil {
		return err
	}
	next := [][]string{{"the same as a page, with heat maps", "report", run.Dir}}
	if result.Part != infer.Heads {
		next = append(next, []string{"rank the attention heads, and ablate them", "patch", run.Dir, "--part", "heads"})
	}
	defer c.suggest(next...)
	return c.showRun(run, result, patch.Doc(run.Benchmark.Describe(), result))
}

func (c *console) patchAcross(ctx context.Context, run *store.View, f patchFlags) error {
	var result *lens.Parting
	if err := c.intervene(run, f.interveneFlags, func(setup holdout.Setup) (_ infer.Usage, err error) {
		session := runner.NewSession(run, lens.Folder, setup.Model, setup.Progress)
		options := lens.Options{Layers: f.options.Layers, Sample: f.sample, Seed: setup.Seed, Progress: setup.Progress}
		if result, err = lens.Across(ctx, run, session, options); err == nil {
			err = result.Save(ctx, run)
		}
		if err != nil {
			return session.Usage(), errors.Join(err, session.Close())
		}
		return session.Usage(), session.Discard() // the cache is large, and serves only to resume
	}); err != nil {
		return err
	}
	return c.showRun(run, result, lens.PartingDoc(run.Benchmark.Describe().Cluster, result))
}

func patchSections(_ context.Context, in report.Input) (sections []doc.Section, _ error) {
	desc := in.Run.Benchmark.Describe()
	results, damage := patch.Load(in.Run)
	if len(results) > 0 {
		sections = append(sections, patch.Doc(desc, results...))
	}
	partings, err := lens.LoadPartings(in.Run)
	if len(partings) > 0 {
		sections = append(sections, lens.PartingDoc(desc.Cluster, partings...))
	}
	return sections, errors.Join(damage, err)
}
