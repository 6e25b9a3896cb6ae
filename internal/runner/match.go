package runner

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
)

// Each match function records one part of a Spec in a run that lacks it, and otherwise
// checks that it is the run's. The items come first, since they need no model.

// matchItems covers the items and the primary comparisons.
func (s Spec) matchItems(ctx context.Context, run *store.Writer, p progress.Reporter) error {
	data, err := s.Data()
	if err != nil {
		return err
	}
	groups := s.Groups(ctx, func(note string) {
		if !slices.Contains(data.Notes, note) {
			data.Notes = append(data.Notes, note)
			p.Note(note)
		}
	})
	empty, err := holdsNothing(run)
	switch {
	case err != nil:
		return err
	case !empty:
		if err := s.Conflicts(run.Manifest(), nil, Resolved{}).Err(run.Dir); err != nil {
			return err
		}
		return s.checkSameItems(ctx, run, data, groups)
	case s.Shard != Shard{}:
		err = s.setShard(run, &data, groups)
	default:
		err = run.SetItems(s.Benchmark.Describe().Name, &data, groups)
	}
	if err != nil || len(s.Primary) == 0 {
		return err
	}
	// Only a run without answers takes them: chosen later, they could be chosen for their results.
	return run.SetPrimary(s.Primary)
}

// holdsNothing is false of a shard that has no items, once it has been run.
func holdsNothing(run *store.Writer) (bool, error) {
	if m := run.Manifest(); m.Data.Shard != nil && m.Data.Items == 0 && m.Model != nil {
		return false, nil
	}
	return run.IsEmpty()
}

// matchModel opens the model, and describes it as this run uses it.
func (s Spec) matchModel(ctx context.Context, run *store.Writer, model *backend.Model) (infer.Info, error) {
	opened, err := model.Open(ctx)
	if err != nil {
		return infer.Info{}, err
	}
	hasCloze := slices.ContainsFunc(s.Harnesses, func(r harness.Recipe) bool { return r.Method == harness.Cloze })
	info, err := backend.Identify(ctx, opened, hasCloze || s.Capture.IsOn())
	if err != nil {
		return info, err
	}
	if _, err := s.Capture.Resolve(info); err != nil {
		return info, err
	}
	if err := checkByReplay(ctx, run, opened, info); err != nil {
		return info, err
	}
	return info, matchModel(run, StoredModel(s.Model, info))
}

// matchModel also adds to a stored model what was not known of it.
func matchModel(run *store.Writer, model store.Model) error {
	stored := run.Manifest().Model
	if stored == nil {
		return run.SetModel(model)
	}
	if err := modelConflicts(stored, &model).Err(run.Dir); err != nil {
		return err
	}
	extended := *stored
	extended.Info = backend.Extend(stored.Info, model.Info)
	if extended == *stored {
		return nil
	}
	return run.SetModel(extended)
}

// matchHarnesses returns the run's harness for each recipe.
func (s Spec) matchHarnesses(
	ctx context.Context, run *store.Writer, recipes []harness.Recipe, p progress.Reporter,
) ([]store.Harness, error) {
	if err := s.matchTrimming(ctx, run, recipes, p); err != nil {
		return nil, err
	}
	return matchRecipes(run, recipes)
}

// matchRecipes adds the new recipes only once all of them have proved to fit.
func matchRecipes(run *store.Writer, recipes []harness.Recipe) ([]store.Harness, error) {
	stored, storedRecipes, err := run.ReadRecipes()
	if err != nil {
		return nil, err
	}
	if err := recipeConflicts(storedRecipes, recipes).Err(run.Dir); err != nil {
		return nil, err
	}
	matched := make([]store.Harness, len(recipes))
	for i, recipe := range recipes {
		if at := slices.IndexFunc(stored, func(h store.Harness) bool { return h.Name == recipe.Name }); at >= 0 {
			matched[i] = stored[at]
			continue
		}
		data, err := json.Marshal(recipe)
		if err != nil {
			return nil, err
		}
		if matched[i], err = run.AddHarness(recipe.Name, data); err != nil {
			return nil, err
		}
	}
	return matched, nil
}
