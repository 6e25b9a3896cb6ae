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

	"github.com/fairprobe/fairprobe/analysis"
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

	// Pos is where the entry was read. Add sets it.
	Pos records.Pos
	// Doubt is what its reader found suspect, for a check once all entries are read.
	Doubt string
}

// A Set collects entries, each id once. The zero Set is empty.
type Set struct {
	// Entries are in the data's order. They may be amended before Select.
	Entries []Entry

	next    int64 // the next item's Order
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
		first := s.Entries[at]
		e.Item.Order, e.Pos, e.Doubt = first.Item.Order, first.Pos, first.Doubt
		if !reflect.DeepEqual(e, first) {
			return pos.Errorf("item %s differs from the one with the same id at %s", e.Item.ID, first.Pos)
		}
		s.repeats++
		return nil
	}
	if s.byID == nil {
		s.byID = map[string]int{}
	}
	s.byID[e.Item.ID] = len(s.Entries)
	e.Item.Order, e.Pos = s.next, pos
	s.Entries = append(s.Entries, e)
	s.next++
	return nil
}

// Skip leaves a gap in the items' Order, for items that are not read.
func (s *Set) Skip(items int) { s.next += int64(items) }

// Filter drops the entries that where does not keep. Nothing may be added afterwards.
func (s *Set) Filter(where task.Where) error {
	if len(s.Entries) == 0 {
		return usererr.Errorf("the data has no items")
	}
	if len(where) == 0 {
		return nil
	}
	seen := task.Seen{}
	for _, e := range s.Entries {
		seen.Add(e.Item.Slices)
	}
	if err := where.Check(seen); err != nil {
		return err
	}
	s.Entries = slices.DeleteFunc(s.Entries, func(e Entry) bool { return !where.Keeps(e.Item.Slices) })
	if len(s.Entries) == 0 {
		return usererr.Errorf("--where %s: no item has all of these", strings.Join(where.Terms(), ", "))
	}
	return nil
}

// Select returns the groups that source's Where and Sample keep, in the data's
// order. It uses the set up. cluster is what the notes call a cluster, such as "template".
func (s *Set) Select(source task.Source, cluster string) ([]task.Group, error) {
	if source.Sample < 0 {
		return nil, usererr.Errorf("--sample %d: want a positive number of items", source.Sample)
	}
	source = withNote(source)
	if err := s.Filter(source.Where); err != nil {
		return nil, err
	}
	groups, strata, err := s.groups()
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
func (s *Set) groups() (groups []task.Group, strata map[string]string, err error) {
	byKey, strata := map[string]int{}, map[string]string{}
	for _, e := range s.Entries {
		key := cmp.Or(e.Group, e.Item.ID)
		cluster := cmp.Or(e.Cluster, key)
		at, ok := byKey[key]
		if !ok {
			at, byKey[key] = len(groups), len(groups)
			groups = append(groups, task.Group{Key: key, Cluster: cluster, Weight: 1})
		}
		if groups[at].Cluster != cluster {
			return nil, nil, e.Pos.Errorf("group %s lies in two clusters, %s and %s", key, groups[at].Cluster, cluster)
		}
		groups[at].Items = append(groups[at].Items, e.Item)
		if _, ok := strata[cluster]; !ok {
			strata[cluster] = e.Stratum
		}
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

// An Adder adds one item's terms to a metric. The item counts towards n if its weight is positive.
type Adder func(metric string, weight float64, terms ...float64)

// AddOn returns the Adder of one of a group's items, which counts on the given slices.
func AddOn(sums *analysis.Sums, group *task.Group, on ...analysis.Slice) Adder {
	return func(metric string, weight float64, terms ...float64) {
		items := 0
		if weight > 0 {
			items = 1
		}
		for _, slice := range on {
			sums.Add(analysis.Cell{Metric: metric, Slice: slice}, group.Cluster, items, terms...)
		}
	}
}

// AddBy is AddOn for an item that counts on all items, and on its value of key.
func AddBy(sums *analysis.Sums, group *task.Group, item task.Item, key string) Adder {
	return AddOn(sums, group, analysis.Slice{}, analysis.Slice{}.With(key, item.Slices[key]))
}

// Share returns a metric that is the mean, over items, of a value from 0 to 1.
func Share(name string) analysis.Metric {
	return analysis.Metric{Name: name, Max: 1, Value: analysis.Ratio, IsMean: func(analysis.Slice) bool { return true }}
}
