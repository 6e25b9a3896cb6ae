package analysis

import (
	"cmp"
	"maps"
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
	cells   map[Cell]map[string]*clusterSum
	leftOut map[string]int
}

type clusterSum struct {
	items int
	terms []float64
}

// Add adds terms to one cluster of a cell, and counts items towards the cell's
// n. Every call for a cell must give the same number of terms. Adding zero
// items and zero terms makes the cell known, so that it is reported as
// undefined rather than left out.
func (s *Sums) Add(cell Cell, cluster string, items int, terms ...float64) {
	if s.cells == nil {
		s.cells = map[Cell]map[string]*clusterSum{}
	}
	clusters := s.cells[cell]
	if clusters == nil {
		clusters = map[string]*clusterSum{}
		s.cells[cell] = clusters
	}
	sum := clusters[cluster]
	if sum == nil {
		sum = &clusterSum{terms: make([]float64, len(terms))}
		clusters[cluster] = sum
	}
	sum.items += items
	for i, term := range terms {
		sum.terms[i] += term
	}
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

// Cells returns the known cells, sorted by metric and then by slice.
func (s *Sums) Cells() []Cell {
	return slices.SortedFunc(maps.Keys(s.cells), func(a, b Cell) int {
		return cmp.Or(cmp.Compare(a.Metric, b.Metric), cmp.Compare(a.Slice.pairs, b.Slice.pairs))
	})
}

// Merge adds everything in other to s.
func (s *Sums) Merge(other *Sums) {
	for cell, clusters := range other.cells {
		for cluster, sum := range clusters {
			s.Add(cell, cluster, sum.items, sum.terms...)
		}
	}
	for reason, items := range other.leftOut {
		s.LeaveOut(reason, items)
	}
}
