package attribution

import (
	"cmp"
	"slices"
)

// highestOrder is the most factors that an interaction has.
const highestOrder = 3

// A design lists the places in a grid where some changes can be measured.
type design struct {
	method string // "" if the method is among the changes
	steps  []step // in the order of the factors
	// A block has the harnesses for every combination of the steps, with all else
	// equal. Bit i of a harness's place says whether step i was taken.
	blocks [][]int
}

// A step is a Change by numbers: a factor, and the ranks of two of its levels.
type step struct{ factor, from, to int }

func (s step) compare(t step) int {
	return cmp.Or(cmp.Compare(s.factor, t.factor), cmp.Compare(s.from, t.from), cmp.Compare(s.to, t.to))
}

// designs finds the matched pairs, and then joins blocks of each order into
// blocks of the next.
func (g *grid) designs() []design {
	steps := map[[2]int]step{}
	var latest []design
	distinct := g.distinct()
	for _, a := range distinct {
		for _, b := range distinct {
			factors, _ := g.differences(a, b)
			if len(factors) != 1 {
				continue
			}
			s := step{factors[0], g.rank(a, factors[0]), g.rank(b, factors[0])}
			if s.from < s.to && !g.swapsEdits(s) {
				steps[[2]int{a, b}] = s
				latest = g.withBlock(latest, []step{s}, []int{a, b})
			}
		}
	}

	all := latest
	for range highestOrder - 1 {
		var next []design
		for _, d := range latest {
			for _, near := range d.blocks {
				for _, far := range d.blocks {
					if s, ok := stepBetween(steps, near, far); ok && s.factor > d.steps[len(d.steps)-1].factor {
						next = g.withBlock(next, append(slices.Clone(d.steps), s), slices.Concat(near, far))
					}
				}
			}
		}
		all, latest = slices.Concat(all, next), next
	}
	slices.SortStableFunc(all, func(x, y design) int {
		return cmp.Or(cmp.Compare(len(x.steps), len(y.steps)), slices.CompareFunc(x.steps, y.steps, step.compare),
			cmp.Compare(g.rank(x.blocks[0][0], 0), g.rank(y.blocks[0][0], 0)))
	})
	return all
}

// swapsEdits is true of a step from one file of edits to another, where each can
// be set against no edits. Such files are alternative treatments, and there may be dozens.
func (g *grid) swapsEdits(s step) bool {
	return g.factors[s.factor] == factorEdits && s.from > 0 && g.levels[s.factor][0] == noEdits
}

// distinct leaves out a harness that is an earlier one under another name,
// which would count twice in a mean.
func (g *grid) distinct() []int {
	var kept []int
	for h, c := range g.cells {
		same := func(other int) bool {
			return c.replies == g.cells[other].replies && slices.Equal(c.values, g.cells[other].values)
		}
		if !slices.ContainsFunc(kept, same) {
			kept = append(kept, h)
		}
	}
	return kept
}

// stepBetween returns the one step that takes each harness of near to that of far.
func stepBetween(steps map[[2]int]step, near, far []int) (step, bool) {
	first := steps[[2]int{near[0], far[0]}]
	for i := range near {
		if s, ok := steps[[2]int{near[i], far[i]}]; !ok || s != first {
			return step{}, false
		}
	}
	return first, true
}

func (g *grid) withBlock(designs []design, steps []step, block []int) []design {
	method := ""
	if g.factors[steps[0].factor] != factorMethod {
		method = g.method(block[0])
	}
	at := slices.IndexFunc(designs, func(d design) bool { return d.method == method && slices.Equal(d.steps, steps) })
	if at < 0 {
		return append(designs, design{method, steps, [][]int{block}})
	}
	designs[at].blocks = append(designs[at].blocks, block)
	return designs
}
