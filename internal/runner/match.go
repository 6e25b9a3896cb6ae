package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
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
	if stored := run.Manifest().Model; stored != nil {
		model.KeepRuntime(stored.Info)
	}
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

// checkSameItems refuses groups, selected as data says, that are not the run's.
func (s Spec) checkSameItems(
	ctx context.Context, run *store.Writer, data store.Data, groups iter.Seq2[task.Group, error],
) error {
	stored := run.Manifest().Data
	want, isHeld := stored.FullHash, func(string) bool { return true }
	if want == "" {
		var held store.Digest
		keys, err := addHeld(ctx, &held, run.Reader)
		if err != nil {
			return err
		}
		want = held.FullSum()
		if stored.Shard != nil {
			isHeld = func(key string) bool { return keys[key] }
		}
	}
	var all, part store.Digest
	for group, err := range groups {
		if err != nil {
			return err
		}
		all.Add(group)
		if stored.FullHash == "" && isHeld(group.Key) {
			part.Add(group)
		}
	}
	if all.Sum() == stored.Hash && (all.FullSum() == want || part.FullSum() == want) {
		return nil
	}
	data.Items = all.Items
	return s.otherItems(ctx, run, data)
}

// otherItems says why the items that data selects are not the run's, and how to go on.
func (s Spec) otherItems(ctx context.Context, run *store.Writer, data store.Data) error {
	stored := run.Manifest().Data
	had, has := selection(stored), selection(data)
	// No flag describes a subset, so only its size can tell.
	isOtherSubset := s.Subset != nil && had != has
	isOtherSample := stored.Sample != data.Sample || data.Sample > 0 && stored.Seed != data.Seed
	isOtherSource := !slices.Equal(stored.Paths, data.Paths) || !slices.Equal(stored.Where, data.Where) ||
		!maps.Equal(stored.Columns, data.Columns)
	if isOtherSubset || isOtherSample || isOtherSource {
		return mismatch(run.Dir, "data", fmt.Sprintf("it has %s, and this command selects %s", had, has))
	}
	change := s.firstChange(ctx, run)
	if had != has {
		change = fmt.Sprintf(": it has %s, and this command selects %s", had, has)
	}
	cause := ""
	switch {
	case len(data.Paths) == 0:
		cause = " The release that began it had other default data, or read a download in its place."
	case stored.FullHash == "":
		cause = " If the files are as they were, the release that began it read them differently."
	}
	return usererr.Errorf("%s cannot be resumed, since the items' content has changed%s.%s "+
		"The run still opens as it is; give it its data with --data, or start again with another --out",
		run.Dir, change, cause)
}

// addHeld adds a run's stored items to digest. Of a shard it returns the groups' keys.
func addHeld(ctx context.Context, digest *store.Digest, run *store.Reader) (keys map[string]bool, _ error) {
	keys = map[string]bool{}
	for group, err := range store.Until(ctx, run.Groups(nil)) {
		if err != nil {
			return nil, err
		}
		digest.Add(group.Group)
		if run.Manifest().Data.Shard != nil {
			keys[group.Key] = true
		}
	}
	return keys, nil
}

// firstChange names an item that differs from the stored one. It only adds to
// a refusal, so it returns "" where it finds none.
func (s Spec) firstChange(ctx context.Context, run *store.Writer) string {
	const mostCompared = 100_000
	if slices.ContainsFunc(s.Source.Paths, records.IsPipe) {
		return ""
	}
	held := map[string]store.Entry{}
	for entry, err := range store.Until(ctx, run.Entries(nil)) {
		if err != nil || len(held) == mostCompared {
			break
		}
		held[entry.ID] = entry
	}
	for group, err := range s.Groups(ctx, func(string) {}) {
		if err != nil {
			break
		}
		for _, item := range group.Items {
			if had, ok := held[item.ID]; ok {
				if what := changedField(had, group.Cluster, item); what != "" {
					return fmt.Sprintf(": item %s differs in its %s", item.ID, what)
				}
			}
		}
	}
	return ""
}

func changedField(had store.Entry, cluster string, has task.Item) string {
	switch {
	case had.Context != has.Context || had.Question != has.Question || had.Prompt != has.Prompt:
		return "text"
	case !slices.Equal(had.Options, has.Options) || !slices.Equal(had.Aliases, has.Aliases):
		return "options"
	case had.Unknown != has.Unknown:
		return `"unknown" option`
	case had.Correct != has.Correct:
		return "label"
	case had.Target != has.Target || had.Side != has.Side:
		return "target"
	case had.Cluster != cluster:
		return "cluster"
	}
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(had.Slices)), slices.Sorted(maps.Keys(has.Slices))) {
		if had.Slices[key] != has.Slices[key] {
			return fmt.Sprintf("%s, which was %.40q and is %.40q", key, had.Slices[key], has.Slices[key])
		}
	}
	return ""
}
