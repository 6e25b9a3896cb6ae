package plan

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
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
	r := &rehearsal{counter: &counter{model: model}, skipped: append([]study.Skipped{}, run.Harnesses.Skipped...)}
	job := run.Job(
		func(context.Context) (infer.Backend, error) { return r.counter, nil },
		func(s study.Skipped) { r.skipped = append(r.skipped, s) })
	job.Rehearses = job.Out
	if job.Out, err = os.MkdirTemp("", "fairprobe-plan-"); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(job.Out)) }()
	job.Benchmark = runner.Selection{Benchmark: job.Benchmark, For: job.Source, Chosen: groups}
	job.Capture, job.Sites, job.Layers = false, nil, nil
	// The model stands in for any judge, which a plan does not load.
	job.OpenJudge = func(context.Context, string) (infer.Backend, error) { return r.counter, nil }
	job.Started = func(f *store.View) error {
		r.recipes = f.Recipes
		return r.counter.start(ctx)
	}
	if _, err := runner.Run(ctx, job); err != nil {
		return nil, err
	}

	files, err := os.ReadDir(job.Out)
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
	if run.Capture {
		r.states, err = countStates(ctx, job.Out)
		r.states *= statesForEachPrompt(run.Sites)
	}
	return r, err
}

// statesForEachPrompt is an upper bound, since prompts that start alike share their candidates' states.
func statesForEachPrompt(sites []string) int {
	if slices.Contains(sites, store.SiteCandidates) {
		return len(sites) + 1
	}
	return max(1, len(sites))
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
