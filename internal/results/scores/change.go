package scores

import (
	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// A Change is a condition's score, with its paired change from a baseline's.
type Change struct {
	Score analysis.Estimate `json:"score"`
	// FromBaseline is withheld if either of its sides is. Paired.Change always sets it.
	FromBaseline *analysis.Estimate `json:"change"`
	// Invalid says why Score is withheld, and Findings explains each reason.
	// Unchecked has what it would have been.
	Invalid   []validity.Reason  `json:"invalid,omitempty"`
	Findings  []validity.Finding `json:"-"`
	Unchecked *analysis.Estimate `json:"unchecked,omitempty"`

	uncheckedChange *analysis.Estimate
}

// Change returns column c's score, and its difference from the baseline column's
// on the items that both ran. p must keep pairs.
func (p *Paired) Change(cell analysis.Cell, baseline, c int) Change {
	score := p.Score(cell, c)
	difference := analysis.Difference(p.Sums(baseline, c), p.Sums(c, baseline), p.Metric(cell.Metric), cell.Slice)
	change := Change{
		Score: score.Estimate, FromBaseline: &difference,
		Invalid: score.Invalid, Findings: score.Findings, Unchecked: score.Unchecked,
	}
	if !score.Valid() || !p.Score(cell, baseline).Valid() {
		change.FromBaseline, change.uncheckedChange = new(Withheld(difference)), &difference
	}
	return change
}

// Raw returns c with nothing withheld. A withheld change does not survive JSON.
func (c Change) Raw() Change {
	raw := Change{Score: c.Score, FromBaseline: c.FromBaseline}
	if c.Unchecked != nil {
		raw.Score = *c.Unchecked
	}
	if c.uncheckedChange != nil {
		raw.FromBaseline = c.uncheckedChange
	}
	return raw
}
