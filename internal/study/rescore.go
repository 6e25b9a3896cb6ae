package study

import (
	"context"
	"errors"
	"slices"

	"github.com/fairprobe/fairprobe/internal/fault"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
)

// Rescore reads the stored replies of the named harnesses, or of all that have
// a parser, with another parser. A harness that has that parser already is read
// again, so that old picks can follow today's rules. It returns the harnesses that
// hold the result.
func Rescore(ctx context.Context, dir, parser string, harnesses []string) (names []string, err error) {
	// Opening for writing alone would start a run where there is none.
	run, err := store.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := run.Close(); err != nil {
		return nil, err
	}
	if run, err = store.OpenForWriting(dir); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	f, err := view(run, harnesses)
	if err != nil {
		return nil, err
	}
	for i, recipe := range f.Recipes {
		if !recipe.HasParser() && len(harnesses) > 0 {
			return nil, fault.Input("harness %s has no replies for a parser to read", recipe.Name)
		}
		if !recipe.HasParser() {
			continue
		}
		if recipe, err = recipe.WithParser(parser); err != nil {
			return nil, err
		}
		if slices.Contains(names, recipe.Name) {
			continue
		}
		if err := rescore(ctx, run, f.Stored[i], recipe); err != nil {
			return nil, err
		}
		names = append(names, recipe.Name)
	}
	if names == nil {
		return nil, fault.Input("%s has no replies for a parser to read", dir)
	}
	return names, nil
}

func rescore(ctx context.Context, run *store.Run, from store.Harness, recipe harness.Recipe) error {
	to, err := matchRecipes(run, []harness.Recipe{recipe})
	if err != nil {
		return err
	}
	var batch store.Batch
	for group, err := range until(ctx, run.Groups([]store.Harness{from})) {
		if err != nil {
			return err
		}
		for i, item := range group.Items {
			answer, err := recipe.Reread(item, group.Answers[0][i])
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
	return run.Save(batch)
}
