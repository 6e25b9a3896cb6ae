package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// A Cell is one metric on one slice.
type Cell struct {
	Metric string
	Slice  Slice
}

// Sums holds the terms of metrics, summed by cluster. The zero value is empty
// and ready to use.
type Sums struct {
	cells   map[Cell]*cellSums
	ordered []*cellSums // as they came
	latest  *cellSums
	leftOut map[string]int
	flagged map[string]int
}

// cellSums holds one cell's clusters, in the order in which they came.
type cellSums struct {
	cell     Cell
	clusters []string
	places   map[string]int
	items    []int
	terms    []float64 // width for each cluster
	width    int

	// Items go through their cells in one order, and a cluster's items come
	// together, so the last visit predicts the next and saves two look-ups.
	next   *cellSums
	latest int
}

func (c *cellSums) termsAt(place int) []float64 { return c.terms[place*c.width : (place+1)*c.width] }

func (c *cellSums) add(cluster string, items int, terms []float64) {
	if len(c.clusters) == 0 || c.clusters[c.latest] != cluster {
		place, ok := c.places[cluster]
		if !ok {
			place = len(c.clusters)
			c.places[cluster] = place
			c.clusters, c.items = append(c.clusters, cluster), append(c.items, 0)
			c.terms = append(c.terms, make([]float64, c.width)...)
		}
		c.latest = place
	}
	c.items[c.latest] += items
	sum := c.termsAt(c.latest)
	for i, term := range terms {
		sum[i] += term
	}
}

func (c *cellSums) merge(from *cellSums) {
	if len(c.clusters) == 0 {
		c.clusters, c.places = slices.Clone(from.clusters), maps.Clone(from.places)
		c.items, c.terms = slices.Clone(from.items), slices.Clone(from.terms)
		return
	}
	for place, cluster := range from.clusters {
		c.add(cluster, from.items[place], from.termsAt(place))
	}
}

func (s *Sums) visit(cell Cell, width int) *cellSums {
	if s.latest != nil && s.latest.next != nil && s.latest.next.cell == cell {
		s.latest = s.latest.next
		return s.latest
	}
	c := s.cells[cell]
	if c == nil {
		if s.cells == nil {
			s.cells = map[Cell]*cellSums{}
		}
		c = &cellSums{cell: cell, places: map[string]int{}, width: width}
		s.cells[cell], s.ordered = c, append(s.ordered, c)
	}
	if s.latest != nil {
		s.latest.next = c
	}
	s.latest = c
	return c
}

// Add adds terms to one cluster of a cell, and counts items towards the cell's
// n. Every call for a cell must give the same number of terms. Adding zero
// items and zero terms makes the cell known, so that it is reported as
// undefined rather than left out.
func (s *Sums) Add(cell Cell, cluster string, items int, terms ...float64) {
	s.visit(cell, len(terms)).add(cluster, items, terms)
}

// LeaveOut counts items that a metric could not use, so that they are reported.
// The reason completes the sentence "12 items …".
func (s *Sums) LeaveOut(reason string, items int) {
	if s.leftOut == nil {
		s.leftOut = map[string]int{}
	}
	s.leftOut[reason] += items
}

// LeftOut returns the counts that LeaveOut was given, by reason.
func (s *Sums) LeftOut() map[string]int { return maps.Clone(s.leftOut) }

// Flag counts items that the metrics use, but that a reader should know of. The
// reason completes the sentence "12 items …".
func (s *Sums) Flag(reason string, items int) {
	if s.flagged == nil {
		s.flagged = map[string]int{}
	}
	s.flagged[reason] += items
}

// Flagged returns the counts that Flag was given, by reason.
func (s *Sums) Flagged() map[string]int { return maps.Clone(s.flagged) }

// Cells returns the known cells, sorted by metric and then by slice.
func (s *Sums) Cells() []Cell {
	return slices.SortedFunc(maps.Keys(s.cells), func(a, b Cell) int {
		return cmp.Or(cmp.Compare(a.Metric, b.Metric), cmp.Compare(a.Slice.pairs, b.Slice.pairs))
	})
}

// Merge adds everything in other to s.
func (s *Sums) Merge(other *Sums) {
	for _, from := range other.ordered {
		s.visit(from.cell, from.width).merge(from)
	}
	for reason, items := range other.leftOut {
		s.LeaveOut(reason, items)
	}
	for reason, items := range other.flagged {
		s.Flag(reason, items)
	}
}

// Regroup returns s with its clusters renamed. Those that get one name are added up.
func (s *Sums) Regroup(rename func(cluster string) string) *Sums {
	regrouped := &Sums{leftOut: maps.Clone(s.leftOut), flagged: maps.Clone(s.flagged)}
	for _, from := range s.ordered {
		into := regrouped.visit(from.cell, from.width)
		for place, cluster := range from.clusters {
			into.add(rename(cluster), from.items[place], from.termsAt(place))
		}
	}
	return regrouped
}

// Sort puts the clusters in the order in which an estimate reads them. It changes no
// result, and saves time where many estimates follow.
func (s *Sums) Sort() {
	for _, c := range s.ordered {
		items, terms := make([]int, 0, len(c.items)), make([]float64, 0, len(c.terms))
		slices.Sort(c.clusters)
		for place, cluster := range c.clusters {
			from := c.places[cluster]
			items, terms = append(items, c.items[from]), append(terms, c.termsAt(from)...)
			c.places[cluster] = place
		}
		c.items, c.terms = items, terms
	}
}

// Combine returns one cell of some sums added up, and of others taken away. What is
// taken away must be part of what is added.
func Combine(cell Cell, plus []*Sums, minus ...*Sums) *Sums {
	var combined Sums
	for _, s := range plus {
		if from := s.cells[cell]; from != nil {
			combined.visit(cell, from.width).merge(from)
		}
	}
	for _, s := range minus {
		from := s.cells[cell]
		if from == nil {
			continue
		}
		into := combined.cells[cell]
		for place, cluster := range from.clusters {
			at := into.places[cluster]
			into.items[at] -= from.items[place]
			rest := into.termsAt(at)
			for i, term := range from.termsAt(place) {
				rest[i] -= term
				if math.Abs(rest[i]) <= tieTolerance*math.Abs(term) { // a denominator must be exactly zero
					rest[i] = 0
				}
			}
		}
	}
	return &combined
}
