package plan

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/study"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A rehearsal is a real run, in a temporary folder, on a backend that only counts.
// So its batches and its size on disk are those of the run itself.
type rehearsal struct {
	counter *counter
	recipes []harness.Recipe
	skipped []study.Skipped
	bytes   int64
	states  int
}

func rehearse(ctx context.Context, run *study.Run, groups []task.Group, model infer.Backend) (_ *rehearsal, err error) {
	spec := run.Spec
	spec.Subset, spec.Capture, spec.Rehearses = &runner.Subset{Groups: groups}, runner.CaptureSpec{}, run.Out
	if spec.Out, err = os.MkdirTemp("", "fairprobe-plan-"); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(spec.Out)) }()
	r := &rehearsal{counter: &counter{model: model}}
	if err := r.answer(ctx, run, spec); err != nil {
		return nil, err
	}

	files, err := os.ReadDir(spec.Out)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		info, err := file.Info()
		if err != nil {
			return nil, err
		}
		r.bytes += info.Size()
	}
	if run.Capture.IsOn() {
		r.states, err = countStates(ctx, spec.Out)
		r.states *= statesForEachPrompt(run.Capture.Sites)
	}
	return r, err
}

// answer lets the model itself answer what precedes the run, such as the pilot.
func (r *rehearsal) answer(ctx context.Context, run *study.Run, spec runner.Spec) (err error) {
	model := backend.Opened(r.counter)
	// The model stands in for any judge, which a plan does not load.
	model.OpenJudge = func(context.Context, string) (infer.Backend, error) { return r.counter, nil }
	running, err := spec.Start(ctx, model, progress.Reporter{})
	if err != nil {
		return run.Locate(err)
	}
	defer func() { err = errors.Join(err, running.Close()) }()
	view, err := running.View()
	if err != nil {
		return err
	}
	r.recipes, r.skipped = view.Recipes, run.AllSkipped(running)
	if err := r.counter.start(ctx); err != nil {
		return err
	}
	_, err = running.Finish(ctx)
	return err
}

// statesForEachPrompt is an upper bound, since prompts that start alike share their candidates' states.
func statesForEachPrompt(sites []string) int {
	if slices.Contains(sites, store.SiteCandidates) {
		return len(sites) + 1
	}
	return len(sites)
}

// countStates counts the distinct prompts with which a run's variants began.
func countStates(ctx context.Context, dir string) (_ int, err error) {
	run, err := store.OpenView(dir)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	var keys []string
	for entry, err := range run.Items(ctx) {
		if err != nil {
			return 0, err
		}
		for _, v := range slices.Concat(entry.Answers...) {
			keys = append(keys, v.Requests[0])
		}
	}
	exchanges, err := run.Exchanges(keys)
	prompts := map[string]bool{}
	for key, e := range exchanges {
		if len(e.Request.Edits) == 0 {
			key = e.Request.Prompt
		}
		prompts[key] = true
	}
	return len(prompts), err
}
