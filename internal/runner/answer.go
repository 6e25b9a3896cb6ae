package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/harness/advice"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// An answerer goes through a run's items, and stores the answers that they lack.
type answerer struct {
	window
	stored []store.Harness
	// open returns the work that one harness's stored answer still needs, or nil.
	open  func(h int, cluster string, item task.Item, stored task.Answer) *openAnswer
	watch *watch // may be nil

	tally Tally
	// rejected counts the variants that no repeat of the run can answer.
	rejected      int
	firstRejected error
}

func (r *answerer) answerAll(ctx context.Context, step string) error {
	r.counter = r.Session.counter(step, r.cache.Manifest().Data.Items*len(r.stored))
	r.finish = r.keep
	for group, err := range store.Until(ctx, r.cache.Groups(r.stored)) {
		if err != nil {
			return err
		}
		if err := r.add(ctx, r.openGroup(group)...); err != nil {
			return err
		}
	}
	return r.flush(ctx)
}

func (r *answerer) openGroup(group store.Group) []*openAnswer {
	var answers []*openAnswer
	for i, item := range group.Items {
		for h, stored := range r.stored {
			answer := r.open(h, group.Cluster, item, group.Answers[h][i])
			if answer == nil {
				r.tally.Resumed++
				r.counter.add(false)
				continue
			}
			answer.saved = group.Answered(i, stored, answer.saved.Answer)
			answers = append(answers, answer)
		}
	}
	return answers
}

func (r *answerer) keep(answer *openAnswer) {
	for _, a := range answer.attempts {
		if a.failure != nil && a.failure.BadInput() {
			r.rejected++
			r.firstRejected = cmp.Or(r.firstRejected, answer.wrap(a.failure))
		}
	}
	if answer.onlyCaptures && !answer.usedModel {
		r.tally.Resumed++
	} else {
		r.tally.Answers++
	}
	if !answer.onlyCaptures {
		r.unsaved.Answers = append(r.unsaved.Answers, answer.saved)
		r.watch.add(&answer.Harness.Recipe, &answer.Item, answer.saved.Answer)
	}
}

func isAnswered(answer task.Answer) bool {
	return len(answer) > 0 && !slices.ContainsFunc(answer, func(v task.Variant) bool { return v.Outcome == task.Failed })
}

// checkNotAllFailed fails a run in which one of harnesses has only errors.
func checkNotAllFailed(ctx context.Context, run *store.Writer, harnesses []store.Harness) error {
	answered, lastError := make([]bool, len(harnesses)), make([]string, len(harnesses))
	for group, err := range store.Until(ctx, run.Groups(harnesses)) {
		if err != nil {
			return err
		}
		for h, answers := range group.Answers {
			for _, v := range slices.Concat(answers...) {
				if v.Outcome == task.Failed {
					lastError[h] = v.Error
				} else {
					answered[h] = true
				}
			}
		}
		if !slices.Contains(answered, false) {
			return nil
		}
	}
	for h, message := range lastError {
		if !answered[h] && message != "" {
			return fmt.Errorf("every item failed under %s, the last with: %s. Repeating the command tries them again",
				harnesses[h].Name, message)
		}
	}
	return nil
}

// watchEvery is how many answers a harness gives between two checks of its validity.
const watchEvery = 200

// A watch tells the user of an invalid harness while most of a run is still to come.
type watch struct {
	baselines task.Where
	items     int // of the run
	progress  progress.Reporter
	tallies   map[string]*validity.Tally // nil for a harness that has been reported
}

func newWatch(b task.Benchmark, items int, p progress.Reporter) *watch {
	return &watch{b.Describe().Baselines, items, p, map[string]*validity.Tally{}}
}

func (w *watch) add(recipe *harness.Recipe, item *task.Item, answer task.Answer) {
	if w == nil {
		return
	}
	tally, known := w.tallies[recipe.Name]
	if !known {
		tally = &validity.Tally{Baselines: w.baselines}
		w.tallies[recipe.Name] = tally
	}
	if tally == nil {
		return
	}
	tally.Add(item, answer)
	if n := tally.Items(); n%watchEvery != 0 || n >= w.items {
		return
	}
	for _, finding := range advice.Findings(tally, *recipe) {
		w.progress.Notef("warning: the first %d answers of %s are invalid, and if the rest are like them, "+
			"its scores will be withheld: %s.", tally.Items(), recipe.Name, finding)
		w.tallies[recipe.Name] = nil
	}
}
