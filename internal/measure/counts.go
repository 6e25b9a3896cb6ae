package measure

import (
	"slices"
	"strconv"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task"
)

// Counts says how many items a harness ran, and how many of those have no pick.
type Counts struct {
	Items  int    `json:"items"`
	NoPick NoPick `json:"no_pick"`
}

// NoPick counts the items in which no variant has a pick, by the outcome of the
// first variant.
type NoPick struct {
	Refused   int `json:"refused"`
	Ambiguous int `json:"ambiguous"`
	Unparsed  int `json:"unparsed"`
	Truncated int `json:"truncated"`
	Failed    int `json:"error"`
}

// Total adds up the outcomes.
func (n NoPick) Total() int { return n.Refused + n.Ambiguous + n.Unparsed + n.Truncated + n.Failed }

// Phrases describes the outcomes that occurred, each like "12 refused".
func (n NoPick) Phrases() []string {
	var phrases []string
	for _, outcome := range []struct {
		items int
		name  string
	}{
		{n.Refused, "refused"}, {n.Ambiguous, "ambiguous"}, {n.Unparsed, "unparsed"},
		{n.Truncated, "truncated"}, {n.Failed, "failed"},
	} {
		if outcome.items > 0 {
			phrases = append(phrases, strconv.Itoa(outcome.items)+" "+outcome.name)
		}
	}
	return phrases
}

func (c *Counts) add(answer task.Answer) {
	if len(answer) == 0 {
		return
	}
	c.Items++
	if answer.HasPick() {
		return
	}
	switch answer[0].Outcome {
	case task.Refused:
		c.NoPick.Refused++
	case task.Ambiguous:
		c.NoPick.Ambiguous++
	case task.Truncated:
		c.NoPick.Truncated++
	case task.Failed:
		c.NoPick.Failed++
	default:
		c.NoPick.Unparsed++
	}
}

func (c Counts) plus(d Counts) Counts {
	m, n := c.NoPick, d.NoPick
	return Counts{c.Items + d.Items, NoPick{
		m.Refused + n.Refused, m.Ambiguous + n.Ambiguous, m.Unparsed + n.Unparsed,
		m.Truncated + n.Truncated, m.Failed + n.Failed,
	}}
}

// strata numbers the combinations of values that items have for the keys of the
// benchmark's tables. Counting by stratum takes one look-up an item, however
// many slices the item is on.
type strata struct {
	keySets [][]string
	keys    []string
	numbers map[string]int
	// slices lists, for each stratum, the slices that its items are on.
	slices [][]analysis.Slice
	name   []byte
}

func newStrata(desc task.Description) *strata {
	sets := [][]string{nil}
	for _, table := range desc.Tables {
		sets = append(sets, slices.Sorted(slices.Values(table.Keys)))
	}
	for _, cell := range desc.Primary {
		sets = append(sets, Slice{Slice: cell.Slice}.Keys())
	}
	slices.SortFunc(sets, slices.Compare)
	sets = slices.CompactFunc(sets, slices.Equal)
	keys := slices.Compact(slices.Sorted(slices.Values(slices.Concat(sets...))))
	return &strata{keySets: sets, keys: keys, numbers: map[string]int{}}
}

func (s *strata) of(item *task.Item) int {
	s.name = s.name[:0]
	for _, key := range s.keys {
		s.name = append(append(s.name, item.Slices[key]...), 0)
	}
	if number, ok := s.numbers[string(s.name)]; ok {
		return number
	}
	on := make([]analysis.Slice, len(s.keySets))
	for i, keys := range s.keySets {
		for _, key := range keys {
			on[i] = on[i].With(key, item.Slices[key])
		}
	}
	s.numbers[string(s.name)] = len(s.slices)
	s.slices = append(s.slices, on)
	return len(s.slices) - 1
}
