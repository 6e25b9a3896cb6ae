package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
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
		if incompatible, ok := errors.AsType[*harness.SenselessError](err); ok && i >= len(recipes)-r.spec.Optional {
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

func (r *Running) bind(ctx context.Context, recipe harness.Recipe) (*harness.Harness, error) {
	h, err := Bind(recipe, r.spec.Benchmark, r.spec.Source, r.info, r.first)
	if err != nil || !r.info.Can.Generate {
		return h, err
	}
	model, err := r.session.model.Open(ctx)
	if err != nil {
		return nil, err
	}
	return h, h.CheckOpening(ctx, r.first, model)
}

// measurePrior gives a harness the prior that it lacks.
func (r *Running) measurePrior(ctx context.Context, h *harness.Harness) error {
	if h.Calibrate != harness.CalibratePrior || h.Prior != nil {
		return nil
	}
	balanced := h.Balanced(r.first)
	answers, err := r.ask(ctx, "Label prior", balanced)
	if err == nil {
		h.Prior, err = balanced.PriorOf(r.items(), answers[0])
	}
	return err
}

func (r *Running) items() (all []task.Item) {
	for _, group := range r.pilot {
		all = append(all, group.Items...)
	}
	return all
}

// ask returns each harness's answers to the pilot's items. The harnesses share one
// batch, and the run keeps the results, so that nothing is asked twice.
func (r *Running) ask(ctx context.Context, step string, harnesses ...*harness.Harness) (_ [][]task.Answer, err error) {
	if r.pilot == nil {
		if r.pilot, err = r.spec.pilotGroups(ctx, r.run); err != nil {
			return nil, err
		}
	}
	var questions []Question
	for _, h := range harnesses {
		for _, group := range r.pilot {
			for _, item := range group.Items {
				questions = append(questions, Question{h, group.Cluster, item})
			}
		}
	}
	variants, err := r.session.Drive(ctx, step, questions)
	if err != nil {
		return nil, err
	}
	answers := make([]task.Answer, len(questions))
	for i, q := range questions {
		for _, v := range variants[i] {
			// A server's transient error must not enter a choice that is stored for good.
			if v.Failure != nil && !v.Failure.BadInput() && v.Failure.Kind != infer.ErrorNotFinite {
				return nil, fmt.Errorf("%s, item %s: %w; repeat the command to try again", step, q.Item.ID, v.Failure)
			}
			answers[i] = append(answers[i], v.Variant)
		}
	}
	byHarness, items := make([][]task.Answer, len(harnesses)), len(questions)/len(harnesses)
	for h := range byHarness {
		byHarness[h] = answers[h*items : (h+1)*items]
	}
	return byHarness, nil
}
