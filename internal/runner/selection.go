package runner

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A Selection is a benchmark cut down to some groups, for a rehearsal or a part of a larger protocol.
type Selection struct {
	task.Benchmark
	For    task.Source // the job's, which Chosen answers
	Chosen []task.Group
	Notes  []string
}

// Groups yields the chosen groups, unless it is asked for others, such as the pool of a harness's examples.
func (s Selection) Groups(source task.Source) iter.Seq2[task.Group, error] {
	if source.Sample != s.For.Sample || source.Seed != s.For.Seed || len(source.Where) != len(s.For.Where) {
		return s.Benchmark.Groups(source)
	}
	return func(yield func(task.Group, error) bool) {
		for _, note := range s.Notes {
			source.Note(note)
		}
		for _, group := range s.Chosen {
			if !yield(group, nil) {
				return
			}
		}
	}
}

// ReadAnswers returns a run's answers in the order of recipes, even where two of them are the same.
func ReadAnswers(ctx context.Context, dir string, recipes []harness.Recipe) (all []task.Scored, err error) {
	names, err := storedNames(dir, recipes)
	if err != nil {
		return nil, err
	}
	run, err := store.OpenView(dir, slices.Compact(slices.Sorted(slices.Values(names)))...)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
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
