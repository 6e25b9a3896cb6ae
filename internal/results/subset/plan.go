package subset

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
)

// strata returns, for each level and condition, its blocks in the order in which
// to take them.
func (p *pool) strata() (strata [][]block) {
	byStratum := map[string][][]block{}
	for _, g := range p.groups {
		if blocks := g.blocks(); len(blocks) > 0 {
			key := g.level + g.condition
			byStratum[key] = append(byStratum[key], blocks)
		}
	}
	// The highest level, the headline, is first in line.
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(byStratum))) {
		strata = append(strata, order(byStratum[key]))
	}
	return strata
}

// order starts with the best groups of enough scenarios for an interval, and
// goes on by information. No block comes before the one that opens its group.
func order(groups [][]block) []block {
	slices.SortFunc(groups, func(a, b []block) int {
		return cmp.Or(cmp.Compare(a[0].gaps, b[0].gaps), byInformation(a[0], b[0]))
	})
	var leading, rest []block
	scenarios := map[string]bool{}
	for _, blocks := range groups {
		opening, g := blocks[0], blocks[0].opens
		isNew := !scenarios[g.scenario]
		scenarios[g.scenario] = true
		limit := opening.information
		switch {
		case isNew && len(leading) < analysis.MinClusters:
			leading, blocks, limit = append(leading, opening), blocks[1:], math.Inf(1)
		case !isNew && g.level == "0":
			limit = 0 // without identities, every contrast of a scenario has the same prompts
		}
		for _, b := range blocks {
			b.information = min(b.information, limit)
			rest = append(rest, b)
		}
	}
	slices.SortStableFunc(rest, func(a, b block) int { return cmp.Compare(b.information, a.information) })
	return append(leading, rest...)
}

// choose takes a block from each stratum, and then always from the one that has
// the fewest items, for as long as that brings the total nearer to size.
func choose(strata [][]block, size int) (chosen []*candidate) {
	strata, taken := slices.Clone(strata), make([]int, len(strata))
	for {
		next := -1
		for s, blocks := range strata {
			if len(blocks) > 0 && (next < 0 || taken[s] < taken[next]) {
				next = s
			}
		}
		if next < 0 {
			return chosen
		}
		items := strata[next][0].items
		if taken[next] > 0 && 2*len(chosen)+len(items) > 2*size {
			return chosen
		}
		chosen = append(chosen, items...)
		strata[next], taken[next] = strata[next][1:], taken[next]+len(items)
	}
}
