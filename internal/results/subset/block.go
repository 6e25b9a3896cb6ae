package subset

import (
	"cmp"
	"slices"
	"strings"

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
