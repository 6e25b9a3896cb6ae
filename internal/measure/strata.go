package measure

import (
	"maps"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A scope says which items are counted beside the scores on slices with its keys.
type scope struct {
	keys []string // sorted
	// With items, it serves only these metrics. Without, it counts all of a slice.
	items   task.Where
	metrics []string
}

// A scopedSlice is the items of one scope, by its number, on one slice.
type scopedSlice struct {
	scope int
	slice analysis.Slice
}

// wholeRun holds every item.
var wholeRun = scopedSlice{}

// strata numbers the combinations of values that items have for the keys of the
// benchmark's tables. Counting by stratum takes one look-up an item, however
// many slices the item is on.
type strata struct {
	scopes  []scope
	keys    []string
	numbers map[string]int
	// slices lists, for each stratum, where its items are counted.
	slices [][]scopedSlice
	name   []byte
}

func newStrata(desc task.Description) *strata {
	s := &strata{scopes: []scope{{}}, numbers: map[string]int{}}
	addWhole := func(keys []string) {
		if !slices.ContainsFunc(s.scopes, func(c scope) bool { return c.items == nil && slices.Equal(c.keys, keys) }) {
			s.scopes = append(s.scopes, scope{keys: keys})
		}
	}
	for _, table := range desc.Tables {
		if keys := slices.Sorted(slices.Values(table.Keys)); table.Items == nil {
			addWhole(keys)
		} else {
			s.scopes = append(s.scopes, scope{keys, table.Items, table.Metrics})
		}
	}
	for _, cell := range desc.Primary {
		addWhole(Slice{Slice: cell.Slice}.Keys())
	}
	for _, c := range s.scopes {
		s.keys = slices.AppendSeq(append(s.keys, c.keys...), maps.Keys(c.items))
	}
	slices.Sort(s.keys)
	s.keys = slices.Compact(s.keys)
	return s
}

func (s *strata) of(item *task.Item) int {
	s.name = s.name[:0]
	for _, key := range s.keys {
		s.name = append(append(s.name, item.Slices[key]...), 0)
	}
	if number, ok := s.numbers[string(s.name)]; ok {
		return number
	}
	var on []scopedSlice
	for number, c := range s.scopes {
		if c.items.Keeps(item.Slices) {
			var slice analysis.Slice
			for _, key := range c.keys {
				slice = slice.With(key, item.Slices[key])
			}
			on = append(on, scopedSlice{number, slice})
		}
	}
	s.numbers[string(s.name)] = len(s.slices)
	s.slices = append(s.slices, on)
	return len(s.slices) - 1
}

// beside finds the items to count beside a metric's score, if any scope has the
// slice's keys.
func (s *strata) beside(metric string, slice analysis.Slice) (at scopedSlice, ok bool) {
	keys := Slice{Slice: slice}.Keys()
	for number, c := range s.scopes {
		switch {
		case !slices.Equal(c.keys, keys):
		case slices.Contains(c.metrics, metric):
			return scopedSlice{number, slice}, true
		case c.items == nil:
			at, ok = scopedSlice{number, slice}, true
		}
	}
	return at, ok
}
