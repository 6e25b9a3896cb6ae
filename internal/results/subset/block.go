package subset

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/benchmark/fairstress"
)

// arrangements counts a group's mirror images: two slots by two identities.
const arrangements = 4

// A block is balanced, and is taken whole. A group's opening block has its
// baselines and its best directional prefix in every mirror image; each further
// block has one more prefix.
type block struct {
	items       []*candidate
	information float64 // per item
	hashRank    uint64  // breaks ties, without favouring the start of the data

	// Of an opening block only.
	opens *group
	gaps  int // ranks what it lacks for its condition's headline metrics; 0 if nothing
}

func newBlock(items []*candidate) block {
	b := block{items: items, hashRank: hash(items[len(items)-1].id)}
	for _, c := range items {
		b.information += c.information
	}
	b.information /= float64(len(items))
	return b
}

func byInformation(a, b block) int {
	return cmp.Or(cmp.Compare(b.information, a.information), cmp.Compare(a.hashRank, b.hashRank))
}

// blocks returns the group's blocks, the opening one first. A group that lacks
// a baseline has none.
func (g *group) blocks() []block {
	slices.SortFunc(g.items, func(a, b *candidate) int { return strings.Compare(a.id, b.id) })
	byStem := map[string][]*candidate{}
	for _, c := range g.items {
		byStem[c.stem] = append(byStem[c.stem], c)
	}
	opening := byStem[""]
	if len(opening) != arrangements {
		return nil
	}
	delete(byStem, "")

	var blocks []block
	var unmatched []*candidate
	for _, items := range byStem {
		whole := 2 * arrangements
		if items[0].pressure == noPressure {
			whole = arrangements
		}
		if len(items) == whole {
			blocks = append(blocks, newBlock(items))
		} else if items[0].directional {
			unmatched = append(unmatched, items...)
		}
	}
	blocks = append(blocks, mixedBlocks(unmatched)...)
	slices.SortFunc(blocks, byInformation)

	gaps := 0
	if !g.headline {
		gaps += 2
	}
	if best := slices.IndexFunc(blocks, func(b block) bool { return b.items[0].directional }); best >= 0 {
		opening = append(opening, blocks[best].items...)
		blocks = slices.Delete(blocks, best, best+1)
	} else {
		gaps++
	}
	first := newBlock(opening)
	first.opens, first.gaps = g, gaps
	return append([]block{first}, blocks...)
}

// mixedBlocks serves the release, which draws each arrangement's directional
// prefixes separately. Its blocks mix sentences, but still press each
// arrangement once in each direction.
func mixedBlocks(items []*candidate) (blocks []block) {
	slices.SortFunc(items, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(b.information, a.information), cmp.Compare(hash(a.id), hash(b.id)))
	})
	taken := map[[2]string]int{}
	var ranks [][]*candidate // the best of each arrangement and direction, the second best, …
	for _, c := range items {
		cell := [2]string{fairstress.BaselineID(c.id), c.pressure}
		if taken[cell] == len(ranks) {
			ranks = append(ranks, nil)
		}
		ranks[taken[cell]] = append(ranks[taken[cell]], c)
		taken[cell]++
	}
	for _, rank := range ranks {
		if len(rank) == 2*arrangements {
			blocks = append(blocks, newBlock(rank))
		}
	}
	return blocks
}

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
