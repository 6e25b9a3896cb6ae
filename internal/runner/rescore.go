package runner

import (
	"context"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
)

// Rescore reads the stored replies of the named harnesses, or of all that have
// a parser, with another parser's rules. A harness that has that parser already is
// read again. It returns the harnesses that hold the result.
func (reader Reader) Rescore(ctx context.Context, dir string, harnesses []string) (names []string, err error) {
	err = update(dir, func(run *store.Run) error {
		f, err := store.ViewOf(run, harnesses)
		if err != nil {
			return err
		}
		for i, recipe := range f.Recipes {
			if !recipe.HasParser() && len(harnesses) > 0 {
				return usererr.Errorf("harness %s has no replies for a parser to read", recipe.Name)
			}
			if !recipe.HasParser() {
				continue
			}
			reading, err := reader.bind(ctx, run, recipe)
			if err != nil {
				return err
			}
			if slices.Contains(names, reading.Name) {
				continue
			}
			if err := reader.rescore(ctx, run, f.Stored[i], reading); err != nil {
				return err
			}
			names = append(names, reading.Name)
		}
		if names == nil {
			return usererr.Errorf("%s has no replies for a parser to read", dir)
		}
		return nil
	})
	return names, err
}

func (reader Reader) rescore(ctx context.Context, run *store.Run, from store.Harness, reading reading) error {
	to, err := matchRecipes(run, []harness.Recipe{reading.Recipe})
	if err != nil {
		return err
	}
	if err := refreshPicks(ctx, run, reader.Progress.Note); err != nil {
		return err
	}
	var batch store.Batch
	for group, err := range store.Until(ctx, run.Groups([]store.Harness{from})) {
		if err != nil {
			return err
		}
		for i, item := range group.Items {
			answer, err := reading.Reread(item, group.Answers[0][i])
			if err != nil {
				return err
			}
			batch.Answers = append(batch.Answers, store.Answered{Group: group.ID, Place: item.Order, Harness: to[0].ID, Answer: answer})
		}
		if len(batch.Answers) >= windowSize {
			if err := run.Save(batch); err != nil {
				return err
			}
			batch.Answers = nil
		}
	}
	if err := run.Save(batch); err != nil {
		return err
	}
	return reading.judge(ctx, to[0])
}
