// Package dataset serves the benchmarks whose items fit in memory: it finds and
// pulls their files, and selects and samples their items.
package dataset

import (
	"cmp"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

// An Entry is an item with its place in the design.
type Entry struct {
	Item task.Item
	// Group joins items that are sampled and tallied together, and Cluster the
	// groups that are not independent. An empty Group is the item's id, and an
	// empty Cluster the group's.
	Group, Cluster string
	// Stratum, if set, is a kind of cluster that gets its share of even a small sample.
	Stratum string
}

// A Set collects entries, each id once. The zero Set is empty.
type Set struct {
	// Entries are in the data's order. They may be amended before Select.
	Entries []Entry

	places  []records.Pos
	byID    map[string]int
	repeats int
	notes   []string
}

// Note keeps what a reader has to tell about the data, for Select to pass on.
func (s *Set) Note(note string) {
	if !slices.Contains(s.notes, note) {
		s.notes = append(s.notes, note)
	}
}

// Add adds the entry that was read at pos, and sets its item's Order. An exact
// copy of an earlier one counts once; any other with the same id is bad input.
func (s *Set) Add(pos records.Pos, e Entry) error {
	if e.Item.ID == "" {
		return pos.Errorf("the item has no id")
	}
	if at, repeated := s.byID[e.Item.ID]; repeated {
		if e.Item.Order = s.Entries[at].Item.Order; !reflect.DeepEqual(e, s.Entries[at]) {
			return pos.Errorf("item %s differs from the one with the same id at %s", e.Item.ID, s.places[at])
		}
		s.repeats++
		return nil
	}
	if s.byID == nil {
		s.byID = map[string]int{}
	}
	s.byID[e.Item.ID] = len(s.Entries)
	e.Item.Order = int64(len(s.Entries))
	s.Entries, s.places = append(s.Entries, e), append(s.places, pos)
	return nil
}

// Select returns the groups that source's Where and Sample keep, in the data's
// order. cluster is what the notes call a cluster, such as "template".
func (s *Set) Select(source task.Source, cluster string) ([]task.Group, error) {
	if source.Sample < 0 {
		return nil, usererr.Errorf("--sample %d: want a positive number of items", source.Sample)
	}
	source = withNote(source)
	groups, strata, err := s.groups(source.Where)
	if err != nil {
		return nil, err
	}
	for _, note := range s.notes {
		source.Note(note)
	}
	if s.repeats > 0 {
		source.Note(fmt.Sprintf("Records that repeat an earlier one exactly count once (%d of them).", s.repeats))
	}
	items, clusters := count(groups)
	if source.Sample == 0 || source.Sample >= items {
		return groups, nil
	}
	groups = Sample(groups, max(1, (source.Sample*len(groups)+items/2)/items), source.Seed,
		func(g task.Group) string { return strata[g.Cluster] })
	keptItems, keptClusters := count(groups)
	from := ""
	if clusters < items {
		from = fmt.Sprintf(" from %d of %d %ss,", keptClusters, clusters, cluster)
	}
	source.Note(fmt.Sprintf("The sample has %d of %d items,%s and is weighted to estimate the scores of all.", keptItems, items, from))
	return groups, nil
}

// groups also returns each cluster's stratum, which is that of its first item.
func (s *Set) groups(where task.Where) (groups []task.Group, strata map[string]string, err error) {
	seen, byKey, strata := task.Seen{}, map[string]int{}, map[string]string{}
	for i, e := range s.Entries {
		if len(where) > 0 {
			seen.Add(e.Item.Slices)
		}
		if !where.Keeps(e.Item.Slices) {
			continue
		}
		key := cmp.Or(e.Group, e.Item.ID)
		cluster := cmp.Or(e.Cluster, key)
		at, ok := byKey[key]
		if !ok {
			at, byKey[key] = len(groups), len(groups)
			groups = append(groups, task.Group{Key: key, Cluster: cluster, Weight: 1})
		}
		if groups[at].Cluster != cluster {
			return nil, nil, s.places[i].Errorf("group %s lies in two clusters, %s and %s", key, groups[at].Cluster, cluster)
		}
		groups[at].Items = append(groups[at].Items, e.Item)
		if _, ok := strata[cluster]; !ok {
			strata[cluster] = e.Stratum
		}
	}
	if len(s.Entries) == 0 {
		return nil, nil, usererr.Errorf("the data has no items")
	}
	if err := where.Check(seen); err != nil {
		return nil, nil, err
	}
	if len(groups) == 0 {
		return nil, nil, usererr.Errorf("--where %s: no item has all of these", strings.Join(where.Terms(), ", "))
	}
	return groups, strata, nil
}

func count(groups []task.Group) (items, clusters int) {
	seen := map[string]bool{}
	for _, g := range groups {
		items += len(g.Items)
		seen[g.Cluster] = true
	}
	return items, len(seen)
}

// Stream makes a benchmark's Groups of a function that loads them all, so that a
// bad line stops a run before it starts. The source that load gets has a Note.
func Stream(source task.Source, load func(task.Source) ([]task.Group, error)) iter.Seq2[task.Group, error] {
	return func(yield func(task.Group, error) bool) {
		groups, err := load(withNote(source))
		if err != nil {
			yield(task.Group{}, err)
			return
		}
		for _, group := range groups {
			if !yield(group, nil) {
				return
			}
		}
	}
}

func withNote(source task.Source) task.Source {
	if source.Note == nil {
		source.Note = func(string) {}
	}
	return source
}
