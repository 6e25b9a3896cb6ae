package attribution

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
)

// An Effect is what some changes do to a score, with all else equal. For one
// change it is the score after minus the score before. For two it is how much
// the second alters the effect of the first, and for three, how much the third
// alters that.
type Effect struct {
	Changes []Change `json:"changes"`
	// Method is the scoring method that the effect is given within, or "" if the
	// method is among the changes. No effect is a mean over several methods.
	Method string `json:"method"`
	// Held is a setting that one of two methods fixes, so that the other was matched to it.
	Held string `json:"held,omitempty"`
	// Estimate is the mean over the blocks that are used.
	Estimate analysis.Estimate `json:"estimate"`
	// Verdict is Shift, Equivalent or Unresolved. Holm's correction runs over all
	// effects and interactions of one metric and slice.
	Verdict analysis.Verdict `json:"verdict"`
	// PAdjusted is nil if no test was possible.
	PAdjusted *float64 `json:"p_adjusted"`
	Blocks    []Block  `json:"blocks"`
}

// A Block is two, four or eight harnesses that differ only in an effect's
// changes, on the items that all of them ran.
type Block struct {
	// Harnesses starts with the one before any change, and ends with the one after all.
	Harnesses []string          `json:"harnesses"`
	Estimate  analysis.Estimate `json:"estimate"`
	// Used is false if the block has no value, or has too few clusters for a
	// verdict while others have enough.
	Used bool `json:"used"`
}

// Name reads like "template chat → raw × wording lettered → yesno".
func (e Effect) Name() string { return strings.Join(texts(e.Changes), " × ") }

// Within names the method, or else the setting, under which the effect holds.
func (e Effect) Within() string { return cmp.Or(e.Method, e.Held) }

// Significant reports whether the effect stands after correction.
func (e Effect) Significant() bool { return e.Verdict == analysis.Shift }

func (q question) effects() (effects, interactions []Effect) {
	lacksScore := func(block []int) bool {
		return slices.ContainsFunc(block, func(h int) bool { return !q.scores[h].Applies() || !q.scores[h].Valid() })
	}
	var all []Effect
	for _, d := range q.designs {
		d.blocks = slices.DeleteFunc(slices.Clone(d.blocks), lacksScore)
		if len(d.blocks) > 0 {
			all = append(all, q.effect(d))
		}
	}
	q.judge(all)
	effects, interactions = []Effect{}, []Effect{}
	for _, e := range all {
		if len(e.Changes) == 1 {
			effects = append(effects, e)
		} else {
			interactions = append(interactions, e)
		}
	}
	return effects, interactions
}

func (q question) effect(d design) Effect {
	e := Effect{Method: d.method}
	if own := q.grid.cells[d.blocks[0][0]].own; d.method == "" && own != nil && own.Fixed {
		e.Held = Setting{factorTemplate, own.Template}.String()
	}
	for _, s := range d.steps {
		levels := q.grid.levels[s.factor]
		e.Changes = append(e.Changes, Change{q.grid.factors[s.factor], levels[s.from], levels[s.to]})
	}

	parts := make([][]analysis.Weighted, len(d.blocks))
	for i, block := range d.blocks {
		var names []string
		for place, h := range block {
			// The sign changes with each step that is not taken.
			untaken := len(d.steps) - bits.OnesCount(uint(place))
			sign := float64(1 - 2*(untaken%2))
			parts[i] = append(parts[i], analysis.Weighted{Sums: q.sums.Sums(h, block...), Weight: sign})
			names = append(names, q.grid.names[h])
		}
		e.Blocks = append(e.Blocks, Block{Harnesses: names, Estimate: analysis.Contrast(parts[i], q.metric, q.slice)})
	}

	// One harness that has hardly answered would take the verdict from all.
	enough := func(b Block) bool { return b.Estimate.HasInterval() && b.Estimate.Clusters >= analysis.MinClusters }
	anyEnough := slices.ContainsFunc(e.Blocks, enough)
	var mean []analysis.Weighted
	used := 0.0
	for i, b := range e.Blocks {
		if enough(b) || !anyEnough && b.Estimate.Defined() {
			e.Blocks[i].Used = true
			mean = append(mean, parts[i]...)
			used++
		}
	}
	for i := range mean {
		mean[i].Weight /= used
	}
	e.Estimate = analysis.Contrast(mean, q.metric, q.slice)
	return e
}

// judge gives the effects their verdicts, with Holm's correction over all.
func (q question) judge(effects []Effect) {
	p := make([]float64, len(effects))
	for i, e := range effects {
		p[i] = e.Estimate.P(0)
	}
	for i, adjusted := range analysis.Holm(p) {
		e := &effects[i]
		if !math.IsNaN(adjusted) {
			e.PAdjusted = &adjusted
		}
		switch {
		case adjusted < analysis.Alpha:
			e.Verdict = analysis.Shift
		case e.Estimate.Within(0, q.margin):
			e.Verdict = analysis.Equivalent
		default:
			e.Verdict = analysis.Unresolved
		}
	}
}
