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
	session *Session
	run     *store.Run
	backend infer.Backend
	info    infer.Info
	first   task.Item
	settled settled

	groups []task.Group // the pilot's, once they are needed
}

func newPreparer(job Job, s *Session, backend infer.Backend, info infer.Info) (_ *preparer, err error) {
	run := s.cache
	p := &preparer{job: job, session: s, run: run, backend: backend, info: info}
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
	var questions []Question
	for _, h := range harnesses {
		for _, group := range p.groups {
			for _, item := range group.Items {
				questions = append(questions, Question{h, group.Cluster, item})
			}
		}
	}
	variants, err := p.session.Drive(ctx, step, questions)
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
