package runner

import (
	"context"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
)

// resolveHarnesses binds the Spec's harnesses, each once, and settles what they leave
// to the model: the defaults, the priors and the judges. What is settled, it never asks again.
func (r *Running) resolveHarnesses(ctx context.Context) (err error) {
	if r.first, err = r.run.FirstItem(); err != nil {
		return err
	}
	if r.settled, err = r.spec.findSettled(r.run); err != nil {
		return err
	}
	recipes, err := r.recipes(ctx)
	if err != nil {
		return err
	}
	for i, recipe := range recipes {
		err := r.addHarness(ctx, recipe)
		if incompatible := harness.Incompatible(err); incompatible != nil && i >= len(recipes)-r.spec.Optional {
			r.Skipped = append(r.Skipped, incompatible)
		} else if err != nil {
			return err
		}
	}
	if len(r.harnesses) == 0 && len(r.Skipped) > 0 {
		return usererr.Errorf("no harness suits %s on %s; the last was %v",
			r.info.Name, r.spec.Benchmark.Describe().Name, r.Skipped[len(r.Skipped)-1])
	}
	for _, h := range r.harnesses {
		if err := r.session.bindJudge(ctx, h); err != nil {
			return err
		}
	}
	return nil
}

func (r *Running) addHarness(ctx context.Context, given harness.Recipe) error {
	recipe := r.settled.apply(given)
	if given.Continues && !recipe.Continues {
		r.session.progress.Notef("%s began with a limit of %d tokens, and keeps it. "+
			"For longer replies, set tokens or choose another folder.", recipe.Name, recipe.Tokens)
	}
	if slices.ContainsFunc(r.harnesses, func(h *harness.Harness) bool { return h.Name == recipe.Name }) {
		return nil
	}
	h, err := r.bind(ctx, recipe)
	if err != nil {
		return err
	}
	if err := r.measurePrior(ctx, h); err != nil {
		return err
	}
	r.harnesses = append(r.harnesses, h)
	return nil
}

func (r *Running) target() harness.Target {
	return harness.Target{Model: r.info, Benchmark: r.spec.Benchmark, Item: r.first, Data: &r.spec.Source}
}

// bind also asks the model whether it opens its reply with a thinking block.
func (r *Running) bind(ctx context.Context, recipe harness.Recipe) (_ *harness.Harness, err error) {
	to := r.target()
	if to.Backend, err = r.session.model.Open(ctx); err != nil {
		return nil, err
	}
	return recipe.Bind(ctx, to)
}

// measurePrior gives a harness the prior that it lacks.
func (r *Running) measurePrior(ctx context.Context, h *harness.Harness) error {
	if h.Calibrate != harness.CalibratePrior || h.Prior != nil {
		return nil
	}
	balanced := h.Balanced(r.first)
	answers, err := r.askPilotItems(ctx, "Label prior", balanced)
	if err == nil {
		h.Prior, err = balanced.PriorOf(r.pilotItems(), answers[0])
	}
	return err
}
