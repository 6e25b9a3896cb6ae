package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// windowSize bounds the variants in progress. The engine shares prefixes within
// a call, so a larger window is faster, and results are saved as they arrive.
const windowSize = 4096

// A runner answers a run's items a window at a time.
type runner struct {
	run       *store.Run
	backend   infer.Backend
	harnesses []*harness.Harness
	stored    []store.Harness // the same harnesses
	capture   capturing
	total     int // answers
	progress  func(done, resumed, total int)
	watch     *watch

	asking  []*attempt // waiting for the next round
	unsaved store.Batch
	tally   Tally
	reused  int // of the tally's new answers, those that needed only stored results
	unfit   unfitItems
}

func (r *runner) answerAll(ctx context.Context) error {
	var window []*attempt
	for group, err := range store.Until(ctx, r.run.Groups(r.stored)) {
		if err != nil {
			return err
		}
		if window = append(window, r.attempts(group)...); len(window) >= windowSize {
			if err := r.answer(ctx, window); err != nil {
				return err
			}
			window = nil
		}
	}
	if err := r.answer(ctx, window); err != nil {
		return err
	}
	return r.unfit.err(r.run.Dir)
}

// attempts returns the work that a group still needs.
func (r *runner) attempts(group store.Group) []*attempt {
	var all []*attempt
	for i, item := range group.Items {
		for h, bound := range r.harnesses {
			stored := isAnswered(group.Answers[h][i])
			if stored && len(r.capture.sites) == 0 {
				r.tally.Resumed++
				continue
			}
			answer := &openAnswer{item: item, harness: bound, isStored: stored,
				Answered: store.Answered{Group: group.ID, Place: item.Order, Harness: r.stored[h].ID}}
			all = append(all, answer.attempts(group.Cluster)...)
		}
	}
	return all
}

func isAnswered(answer task.Answer) bool {
	return len(answer) > 0 && !slices.ContainsFunc(answer, func(v task.Variant) bool { return v.Outcome == task.Failed })
}

// answer takes a window's attempts to their end, a round of requests at a time.
func (r *runner) answer(ctx context.Context, window []*attempt) error {
	r.report()
	for _, a := range window {
		defer a.start(ctx, &r.run.Keys, r.capture)()
		if err := r.advance(a); err != nil {
			return err
		}
	}
	for len(r.asking) > 0 {
		err := r.round(ctx)
		if err = errors.Join(err, r.save()); err != nil {
			return err
		}
	}
	return r.save() // of methods that asked nothing
}

// advance runs an attempt until it asks again or ends.
func (r *runner) advance(a *attempt) error {
	asks, err := a.step()
	switch {
	case err != nil:
		return err
	case asks:
		r.asking = append(r.asking, a)
		return nil
	}
	if a.failure != nil && a.failure.BadInput() {
		r.unfit.add(a.answer.item.ID, a.answer.harness.Name, a.failure)
	}
	if a.answer.missing--; a.answer.missing == 0 {
		r.finish(a.answer)
	}
	return nil
}

func (r *runner) finish(answer *openAnswer) {
	if !answer.isStored {
		r.unsaved.Answers = append(r.unsaved.Answers, answer.Answered)
		r.watch.add(answer.harness.Name, &answer.item, answer.Answer)
	}
	switch {
	case answer.usedModel:
		r.tally.Answers++
	case answer.isStored:
		r.tally.Resumed++
	default:
		r.tally.Answers++
		r.reused++
	}
	r.report()
}

func (r *runner) save() error {
	batch := r.unsaved
	r.unsaved = store.Batch{}
	if len(batch.Exchanges)+len(batch.States)+len(batch.Anchors)+len(batch.Answers) == 0 {
		return nil
	}
	return r.run.Save(batch)
}

func (r *runner) report() {
	if r.progress != nil {
		r.progress(r.tally.Answers+r.tally.Resumed, r.tally.Resumed+r.reused, r.total)
	}
}
