package analysis

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
)

// contributions holds one cell's clusters, sorted by name. A cluster whose terms
// are all zero is absent, since it would add a degree of freedom and no evidence.
type contributions struct {
	clusters []contribution
	width    int
	items    int
	counted  int // clusters that are evidence
}

type contribution struct {
	name  string
	terms []float64
	size  float64
}

func (s *Sums) contributions(m Metric, slice Slice) contributions {
	sums := s.cells[Cell{m.Name, slice}]
	if sums == nil {
		return contributions{}
	}
	c := contributions{clusters: make([]contribution, 0, len(sums.clusters)), width: sums.width}
	for place, name := range sums.clusters {
		c.items += sums.items[place]
		if terms := sums.termsAt(place); slices.ContainsFunc(terms, func(term float64) bool { return term != 0 }) {
			if m.PerCluster != nil {
				terms = slices.Clone(terms)
				m.PerCluster(terms)
			}
			size := m.sizeOf(terms, sums.items[place])
			if size > 0 || m.Size == nil {
				c.counted++
			}
			c.clusters = append(c.clusters, contribution{name, terms, size})
		}
	}
	slices.SortFunc(c.clusters, func(a, b contribution) int { return strings.Compare(a.name, b.name) })
	return c
}

// addNames merges the clusters' names into a sorted list.
func (c contributions) addNames(names []string) []string {
	merged := make([]string, 0, max(len(names), len(c.clusters)))
	for _, cluster := range c.clusters {
		for ; len(names) > 0 && names[0] <= cluster.name; names = names[1:] {
			if names[0] != cluster.name {
				merged = append(merged, names[0])
			}
		}
		merged = append(merged, cluster.name)
	}
	return append(merged, names...)
}

// alignedWith returns c with an entry for each of the sorted names, which
// include its own. An entry that c lacked has no terms.
func (c contributions) alignedWith(names []string) contributions {
	if len(c.clusters) == len(names) {
		return c
	}
	rest := c.clusters
	c.clusters = make([]contribution, len(names))
	for g, name := range names {
		if len(rest) > 0 && rest[0].name == name {
			c.clusters[g], rest = rest[0], rest[1:]
		}
	}
	return c
}

// leaveOneOut returns the metric on all clusters, and without each in turn.
//
// It adds the clusters before and after the one left out. Subtracting it from
// the total could leave a rounding error where a denominator should be zero.
func (c contributions) leaveOneOut(m Metric) (value float64, without []float64) {
	without = make([]float64, len(c.clusters))
	if !slices.ContainsFunc(c.clusters, func(cluster contribution) bool { return cluster.terms != nil }) {
		return math.NaN(), without
	}
	after := make([]float64, (len(c.clusters)+1)*c.width)
	from := func(g int) []float64 { return after[g*c.width : (g+1)*c.width] }
	for g, cluster := range slices.Backward(c.clusters) {
		copy(from(g), from(g+1))
		if cluster.terms != nil {
			floats.Add(from(g), cluster.terms)
		}
	}
	before, rest := make([]float64, c.width), make([]float64, c.width)
	for g, cluster := range c.clusters {
		without[g] = m.Value(floats.AddTo(rest, before, from(g+1)))
		if cluster.terms != nil {
			floats.Add(before, cluster.terms)
		}
	}
	return m.Value(from(0)), without
}
