package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A preparer settles what a job's harnesses leave to the model: the defaults
// and the priors. What is settled already, it never asks again.
type preparer struct {
	job     Job
	run     *store.Run
	backend infer.Backend
	info    infer.Info
	first   task.Item
	settled settled

	groups []task.Group // the pilot's, once they are needed
	usage  infer.Usage
}

func newPreparer(job Job, run *store.Run, backend infer.Backend, info infer.Info) (_ *preparer, err error) {
	p := &preparer{job: job, run: run, backend: backend, info: info}
	if p.first, err = run.FirstItem(); err != nil {
		return nil, err
	}
	p.settled, err = job.findSettled(run)
	return p, err
}

// harnesses resolves the job's harnesses, each once.
func (p *preparer) harnesses(ctx context.Context) ([]*harness.Harness, error) {
	recipes, err := p.recipes(ctx)
	if err != nil {
		return nil, err
	}
	var all []*harness.Harness
	var skipped error
	for _, recipe := range recipes {
		continues := recipe.Continues
		if recipe = p.settled.apply(recipe); continues && !recipe.Continues {
			p.job.note(fmt.Sprintf("%s began with a limit of %d tokens, and keeps it. For longer replies, set tokens or choose another --out.",
				recipe.Name, recipe.Tokens))
		}
		if slices.ContainsFunc(all, func(h *harness.Harness) bool { return h.Name == recipe.Name }) {
			continue
		}
		h, err := p.bind(ctx, recipe)
		if err == nil {
			err = p.measurePrior(ctx, h)
		}
		if senseless, ok := errors.AsType[*harness.SenselessError](err); ok && p.job.Skip != nil {
			p.job.Skip(senseless)
			skipped = senseless
			continue
		}
		if err != nil {
			return nil, err
		}
		all = append(all, h)
	}
	if len(all) == 0 {
		return nil, usererr.Errorf("no harness suits %s on %s; the last was %v", p.info.Name, p.job.Benchmark.Describe().Name, skipped)
	}
	return all, nil
}

func (p *preparer) bind(ctx context.Context, recipe harness.Recipe) (*harness.Harness, error) {
	h, err := Bind(recipe, p.job.Benchmark, p.job.Source, p.info, p.first)
	if err == nil && p.info.Can.Generate {
		err = h.CheckOpening(ctx, p.first, p.backend)
	}
	return h, err
}

// measurePrior gives a harness the prior that it lacks.
func (p *preparer) measurePrior(ctx context.Context, h *harness.Harness) error {
	if h.Calibrate != harness.CalibratePrior || h.Prior != nil {
		return nil
	}
	balanced := h.Balanced(p.first)
	answers, err := p.ask(ctx, "Label prior", balanced)
	if err == nil {
		h.Prior, err = balanced.PriorOf(p.items(), answers[0])
	}
	return err
}

func (p *preparer) items() (all []task.Item) {
	for _, group := range p.groups {
		all = append(all, group.Items...)
	}
	return all
}

// ask returns each harness's answers to the pilot's items. The harnesses share one
// batch, and the run keeps the results, so that nothing is asked twice.
func (p *preparer) ask(ctx context.Context, step string, harnesses ...*harness.Harness) (_ [][]task.Answer, err error) {
	if p.groups == nil {
		if p.groups, err = p.job.pilotGroups(ctx, p.run); err != nil {
			return nil, err
		}
	}
	var window []*attempt
	answers := make([][]task.Answer, len(harnesses))
	for i, h := range harnesses {
		for _, group := range p.groups {
			for _, item := range group.Items {
				answer := &openAnswer{item: item, harness: h, isStored: true} // so that it is not saved
				window = append(window, answer.attempts(group.Cluster)...)
				answers[i] = append(answers[i], answer.Answer)
			}
		}
	}
	r := runner{run: p.run, backend: p.backend, total: len(harnesses) * len(p.items())}
	if p.job.Preparing != nil {
		r.progress = func(done, resumed, total int) { p.job.Preparing(step, done, resumed, total) }
	}
	err = r.answer(ctx, window)
	p.usage.Add(r.tally.Usage)
	if err != nil {
		return nil, err
	}
	return answers, transientFailure(step, window)
}

// transientFailure keeps a server's passing error out of a choice that is stored for good.
func transientFailure(step string, window []*attempt) error {
	for _, a := range window {
		if a.failure != nil && !a.failure.BadInput() && a.failure.Kind != infer.ErrorNotFinite {
			return fmt.Errorf("%s, item %s: %w; repeat the command to try again", step, a.answer.item.ID, a.failure)
		}
	}
	return nil
}
