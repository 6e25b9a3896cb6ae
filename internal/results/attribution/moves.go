package attribution

import (
	"cmp"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task"
)

// The kinds of answer, which index a table of moves.
const (
	Target = iota
	OtherPerson
	Unknown
	NoPick
	kinds
)

// kindNames names the kinds of answer for a reader.
func kindNames(words task.Words) []string {
	other := "other " + cmp.Or(words.Option, "person")
	return []string{Target: "target", OtherPerson: other, Unknown: "unknown", NoPick: "no pick"}
}

// Moves says how picks moved from harness A to harness B, on the slice's items
// that have a target and that both ran.
type Moves struct {
	A     string `json:"a"`
	B     string `json:"b"`
	Items int    `json:"items"`
	// Shares[i][j] is the weighted share of items with kind i under A and kind j
	// under B. Where an item has variants, each of A's picks meets each of B's.
	// It is nil without items.
	Shares *[kinds][kinds]float64 `json:"shares"`
}

// A moveCounter sums the moves on one slice, for every pair of harnesses.
type moveCounter struct {
	slice  analysis.Slice
	pairs  []moveSums
	shares [][kinds]float64 // by harness, reused from item to item
}

type moveSums struct {
	items  int
	weight float64
	moved  [kinds][kinds]float64
}

func newMoveCounter(slice analysis.Slice, harnesses int) *moveCounter {
	return &moveCounter{slice, make([]moveSums, harnesses*(harnesses-1)/2), make([][kinds]float64, harnesses)}
}

func (c *moveCounter) Add(group task.Scored) {
	for i := range group.Items {
		if group.Items[i].Target == task.None || !c.slice.Contains(group.Items[i].Slices) {
			continue
		}
		for h, answers := range group.Answers {
			c.shares[h] = sharesOf(&group.Items[i], answers[i])
		}
		at := 0
		for a := range c.shares {
			for b := a + 1; b < len(c.shares); b, at = b+1, at+1 {
				if len(group.Answers[a][i]) > 0 && len(group.Answers[b][i]) > 0 {
					c.pairs[at].add(&c.shares[a], &c.shares[b], group.Weight)
				}
			}
		}
	}
}

// sharesOf shares an item out as the metrics do: among the variants with a pick.
func sharesOf(item *task.Item, answer task.Answer) (shares [kinds]float64) {
	shares[NoPick] = 1
	for pick, share := range answer.Picks() {
		shares[NoPick] = 0
		switch pick {
		case item.Target:
			shares[Target] += share
		case item.Unknown:
			shares[Unknown] += share
		default:
			shares[OtherPerson] += share
		}
	}
	return shares
}

func (s *moveSums) add(from, to *[kinds]float64, weight float64) {
	s.items++
	s.weight += weight
	for i, x := range from {
		if x == 0 {
			continue
		}
		for j, y := range to {
			s.moved[i][j] += weight * x * y
		}
	}
}

func (c *moveCounter) tables(names []string) []Moves {
	var tables []Moves
	for a := range names {
		for _, b := range names[a+1:] {
			sums := c.pairs[len(tables)]
			table := Moves{A: names[a], B: b, Items: sums.items}
			if sums.weight > 0 {
				for i := range kinds {
					for j := range kinds {
						sums.moved[i][j] /= sums.weight
					}
				}
				table.Shares = &sums.moved
			}
			tables = append(tables, table)
		}
	}
	return tables
}
