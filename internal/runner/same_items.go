package runner

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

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
	isOtherSource := !slices.Equal(stored.Paths, data.Paths) || !slices.Equal(stored.Where, data.Where)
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
	if slices.ContainsFunc(s.Source.Paths, isPipe) {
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
