// Package runner fills run folders: it runs harnesses on a model, resumes them,
// and imports and rescores replies.
package runner

import (
	"context"
	"errors"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A Tally says what a command did to a run.
type Tally struct {
	Answers int // made now
	Resumed int // found in the run
	Usage   infer.Usage
}

// Run starts a run, resumes it, or adds harnesses to it. Whatever ends it, the
// finished work is saved.
func (s Spec) Run(ctx context.Context, model *backend.Model, p progress.Reporter) (Tally, error) {
	r, err := s.Start(ctx, model, p)
	if err != nil {
		return Tally{}, err
	}
	tally, err := r.Finish(ctx)
	return tally, errors.Join(err, r.Close())
}

// Running is a run whose items, model and harnesses are stored, and whose folder is locked.
type Running struct {
	// Skipped holds the Spec's optional harnesses that do not suit the model or the benchmark.
	Skipped []*harness.IncompatibleError

	spec    Spec
	run     *store.Writer
	session *Session
	info    infer.Info
	first   task.Item
	settled settled
	pilot   []task.Group // once they are needed

	harnesses []*harness.Harness
	stored    []store.Harness // the same harnesses
}

// Start does all that comes before the first answer. It opens the model only
// once the data has proved sound.
func (s Spec) Start(ctx context.Context, model *backend.Model, p progress.Reporter) (*Running, error) {
	run, err := store.OpenForWriting(s.Out)
	if err != nil {
		return nil, err
	}
	r := &Running{spec: s, run: run, session: sessionOf(run, model, p)}
	if err := r.start(ctx); err != nil {
		return nil, errors.Join(err, run.Close())
	}
	return r, nil
}

func (r *Running) start(ctx context.Context) (err error) {
	p := r.session.progress
	if err := r.spec.matchItems(ctx, r.run, p); err != nil {
		return err
	}
	if r.info, err = r.spec.matchModel(ctx, r.run, r.session.model); err != nil {
		return err
	}
	if err := r.resolveHarnesses(ctx); err != nil {
		return err
	}
	// Set only now, since the pilot's items are not captured.
	if r.session.capture, err = r.spec.Capture.Resolve(r.info); err != nil {
		return err
	}
	if err := r.checkCapture(ctx); err != nil {
		return err
	}
	recipes := make([]harness.Recipe, len(r.harnesses))
	for i, h := range r.harnesses {
		recipes[i] = h.Recipe
	}
	if r.stored, err = r.spec.matchHarnesses(ctx, r.run, recipes, p); err != nil {
		return err
	}
	return refreshPicks(ctx, r.run, p.Note)
}

// View returns the run with all its harnesses. The caller must not close it.
func (r *Running) View() (*store.View, error) { return r.run.View() }

// Finish gives each item the answers and the activations that it lacks.
func (r *Running) Finish(ctx context.Context) (Tally, error) {
	a := answerer{
		window: window{Session: r.session}, stored: r.stored, open: r.open,
		watch: newWatch(r.spec.Benchmark, r.run.Manifest().Data.Items, r.session.progress),
	}
	err := a.answerAll(ctx, "Answers in "+r.run.Dir)
	a.tally.Usage = r.session.usage
	if err != nil {
		return a.tally, err
	}
	r.run.RemoveDrafts() // of requests that nothing asks any more
	if a.rejected > 0 {
		return a.tally, usererr.Errorf("%v. Answers that failed in such a way: %d. All others are saved in %s",
			a.firstRejected, a.rejected, r.run.Dir)
	}
	return a.tally, checkNotAllFailed(ctx, r.run, r.stored)
}

func (r *Running) open(h int, cluster string, item task.Item, stored task.Answer) *openAnswer {
	if isAnswered(stored) && !r.spec.Capture.IsOn() {
		return nil
	}
	answer := Question{r.harnesses[h], cluster, item}.open()
	answer.onlyCaptures = isAnswered(stored)
	return answer
}

// Close unlocks the run, and removes it if it holds no work.
func (r *Running) Close() error { return r.run.Close() }
