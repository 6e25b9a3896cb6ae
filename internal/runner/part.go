package runner

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A Part is some of a run's items, set aside by an experiment.
type Part struct {
	Name   string // of its folder, inside the session's
	Groups []task.Group
	Note   string // printed with every result of the part
}

// Answer answers a part under recipes, and returns the answers in their order.
// The part is a run of its own, which every command can read.
func (s *Session) Answer(ctx context.Context, part Part, recipes []harness.Recipe) ([]task.Scored, error) {
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	if _, err := s.Info(ctx); err != nil {
		return nil, err
	}
	whole := s.parent.Manifest()
	spec := Spec{
		Out: filepath.Join(s.Dir, part.Name), Model: ModelSpec(*whole.Model),
		Benchmark: s.parent.Benchmark, Source: task.Source{Paths: whole.Data.Paths}, Primary: whole.Primary,
		Subset:    &Subset{part.Groups, append(slices.Clone(whole.Data.Notes), part.Note)},
		Harnesses: recipes,
	}
	// The part's notes are for those who read it later.
	tally, err := spec.Run(ctx, s.model, progress.Reporter{OnStep: s.progress.OnStep})
	s.usage.Add(tally.Usage)
	if err != nil {
		return nil, err
	}
	return ReadAnswers(ctx, spec.Out, recipes)
}

// ReadAnswers returns a run's answers in the order of recipes, even where two of them are the same.
func ReadAnswers(ctx context.Context, dir string, recipes []harness.Recipe) (all []task.Scored, err error) {
	whole, err := store.OpenView(dir)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, whole.Close()) }()
	names := make([]string, len(recipes))
	for i, recipe := range recipes {
		names[i] = recipe.NameAmong(whole.Recipes)
	}
	run, err := whole.View(slices.Sorted(slices.Values(names))...)
	if err != nil {
		return nil, err
	}
	answers := run.Answers(ctx)
	for group, err := range answers.Groups {
		if err != nil {
			return nil, err
		}
		scored := task.Scored{Group: group.Group}
		for _, name := range names {
			scored.Answers = append(scored.Answers, group.Answers[slices.Index(answers.Harnesses, name)])
		}
		all = append(all, scored)
	}
	return all, nil
}
