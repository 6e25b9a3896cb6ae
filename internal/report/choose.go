package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"math"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/distinct"
	"github.com/fairprobe/fairprobe/internal/task"
)

// An itemChooser keeps the items whose exact prompts a page will hold, in bounded memory. Its
// choice does not depend on the order in which it meets them.
type itemChooser struct {
	limit   int
	primary []analysis.Cell

	agreed, disputed pool
}

type pool struct {
	seen int
	best []candidate
}

type candidate struct {
	entry
	interest int
	hashRank float64
}

// hashRank is an arbitrary but fixed number in [0, 1) for an item or a group.
func hashRank(id string) float64 {
	sum := sha256.Sum256([]byte(id))
	return float64(binary.BigEndian.Uint64(sum[:])>>11) / (1 << 53)
}

func (c *itemChooser) add(e entry) {
	ran := slices.DeleteFunc(slices.Clone(e.Answers), func(a task.Answer) bool { return len(a) == 0 })
	if len(ran) == 0 {
		return
	}
	one, into := candidate{entry: e, hashRank: hashRank(e.ID)}, &c.agreed
	if c.isPrimary(e.Item) {
		one.interest += 2
	}
	if disagree(e.Item, ran) {
		into = &c.disputed
		if peoplePicked(e.Item, ran) > 1 {
			one.interest++
		}
	}
	into.seen++
	into.best = append(into.best, one)
	if len(into.best)/2 > c.limit {
		into.trim(c.limit)
	}
}

func (p *pool) trim(limit int) {
	slices.SortFunc(p.best, func(a, b candidate) int {
		return cmp.Or(b.interest-a.interest, cmp.Compare(a.hashRank, b.hashRank), cmp.Compare(a.Order, b.Order))
	})
	p.best = p.best[:min(limit, len(p.best))]
}

// chosen returns disagreements, and then agreements, which get a fifth of the
// places or as many as are left.
func (c *itemChooser) chosen() []candidate {
	c.disputed.trim(c.limit - min(c.limit/5, c.agreed.seen))
	c.agreed.trim(c.limit - len(c.disputed.best))
	return slices.Concat(c.disputed.best, c.agreed.best)
}

func (c *itemChooser) isPrimary(item task.Item) bool {
	return slices.ContainsFunc(c.primary, func(cell analysis.Cell) bool { return cell.Slice.Contains(item.Slices) })
}

// disagree reports whether some option's share of the picks differs between the
// answers, as `fairprobe show --disagree` does.
func disagree(item task.Item, answers []task.Answer) bool {
	for option := range item.Options {
		for _, answer := range answers[1:] {
			if math.Abs(answer.Share(option)-answers[0].Share(option)) > 1e-9 {
				return true
			}
		}
	}
	return false
}

func peoplePicked(item task.Item, answers []task.Answer) int {
	var people []int
	for _, answer := range answers {
		for pick := range answer.Picks() {
			if pick != item.Unknown {
				people = distinct.Append(people, pick)
			}
		}
	}
	return len(people)
}
