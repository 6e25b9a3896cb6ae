package runner

import (
	"context"

	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
)

// This file serves Job, which Spec is replacing.

const betweenRuntimes = "; "

func (job Job) spec() Spec {
	s := Spec{Benchmark: job.Benchmark, Source: job.Source, Shard: job.Shard, Primary: job.Primary}
	if job.Captures() {
		s.Capture, _ = NewCapture(job.Sites, job.Layers)
	}
	if selection, ok := job.Benchmark.(Selection); ok {
		s.Subset = &Subset{selection.Chosen, selection.Notes}
	}
	return s
}

func (job Job) matchItems(ctx context.Context, run *store.Run) error {
	return job.spec().matchItems(ctx, run, progress.Reporter{OnNote: job.Source.Note})
}

func matchPrimary(*store.Run, []store.Cell) error { return nil }

func (job Job) matchTrimming(ctx context.Context, run *store.Run, recipes []harness.Recipe) error {
	return job.spec().matchTrimming(ctx, run, recipes, progress.Reporter{OnNote: job.Source.Note})
}

func modelDifferences(a, b store.Model) []string { return backend.Differences(a.Info, b.Info) }

// Survey is being replaced by Spec.Survey.
func (job Job) Survey(ctx context.Context) (string, error) {
	survey, err := job.spec().Survey(ctx, progress.Reporter{OnNote: job.Source.Note}, nil)
	for _, recipe := range job.Harnesses {
		if err == nil && job.Skip == nil {
			err = CheckFit(recipe, job.Benchmark, survey.First)
		}
	}
	return survey.Hash, err
}
