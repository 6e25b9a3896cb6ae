package scores

import (
	"math"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// A Comparison is two harnesses on the items that both ran.
type Comparison struct {
	Subject
	A          Result            `json:"a"`
	B          Result            `json:"b"`
	Difference analysis.Estimate `json:"difference"` // b − a
	Verdict    analysis.Verdict  `json:"verdict"`
	// PAdjusted is nil if no test was possible.
	PAdjusted *float64 `json:"p_adjusted"`
	// Parts is nil unless the metric is a mean over items.
	Parts *Parts `json:"parts"`
	// SelectionDependent marks a flip that fails on the items where both
	// harnesses picked.
	SelectionDependent bool `json:"selection_dependent"`
	// Columns holds the places of A and B among the run's harnesses.
	Columns [2]int `json:"-"`

	bothPicked [2]analysis.Estimate // the scores on the items where both picked
}

// Applies is false where a harness has picks that the metric cannot use, as when
// only the benchmark's own method gives it.
func (c Comparison) Applies() bool { return c.A.Applies() && c.B.Applies() }

// HasData reports whether either side has.
func (c Comparison) HasData() bool { return c.A.HasData() || c.B.HasData() }

// Differs reports whether the verdict is a flip or a shift.
func (c Comparison) Differs() bool { return c.Verdict == analysis.Flip || c.Verdict == analysis.Shift }

// Valid reports whether neither side is withheld.
func (c Comparison) Valid() bool { return c.A.Valid() && c.B.Valid() }

// Parts sum to a difference. The first two are measured on the items where both
// harnesses picked.
type Parts struct {
	ChangedPicks float64 `json:"changed_picks"` // moves between people
	Abstentions  float64 `json:"abstentions"`   // moves to or from "unknown"
	NoAnswer     float64 `json:"no_answer"`     // the rest
}

// A pairTotals holds two columns' totals under each filter.
type pairTotals struct {
	columns     [2]int
	ran, picked [2]*total
	peopleOnly  *total // the second column's; nil unless it is kept
}

func (p *Paired) pairTotals(a, b int) pairTotals {
	t := pairTotals{columns: [2]int{a, b}}
	for side, c := range t.columns {
		t.ran[side], t.picked[side] = p.total(c, t.columns[:], BothRan), p.total(c, t.columns[:], BothPicked)
	}
	if p.finest == PeopleOnly {
		t.peopleOnly = p.total(b, t.columns[:], PeopleOnly)
	}
	return t
}

// compare measures a pair on one metric and slice, whose scores by column are given.
func (p *Paired) compare(t pairTotals, scores []Score) Comparison {
	subject := scores[0].Subject
	m, slice := p.Metric(subject.Metric), subject.Slice.Slice
	a, b := t.columns[0], t.columns[1]
	c := Comparison{
		Subject:    subject,
		Columns:    t.columns,
		A:          p.side(a, t.ran[0], scores[a]),
		B:          p.side(b, t.ran[1], scores[b]),
		Difference: analysis.Difference(t.ran[0].sums, t.ran[1].sums, m, slice),
		bothPicked: [2]analysis.Estimate{t.picked[0].sums.Estimate(m, slice), t.picked[1].sums.Estimate(m, slice)},
	}
	if !c.Valid() {
		// A withheld estimate has no p-value, and so no part in Holm's correction.
		c.Difference, c.Verdict = Withheld(c.Difference), Invalid
	}
	if t.peopleOnly != nil && !m.Soft && m.IsMean != nil && m.IsMean(slice) && c.Difference.Defined() {
		c.Parts = split(c.Difference.Value, c.bothPicked[0], t.peopleOnly.sums.Estimate(m, slice), c.bothPicked[1])
	}
	return c
}

// side scores column c on the items that it shares with another. The score is
// withheld if the column's own is, or if few of the shared items have a pick.
func (p *Paired) side(c int, shared *total, own Score) Result {
	if shared == p.columns[c].total {
		return own.Result
	}
	side := Score{own.Subject, shared.result(own.Harness, p.Metric(own.Metric), own.Slice.Slice)}
	side.Absent = own.Absent
	if own.Valid() {
		side.withhold(p.findings(c, shared, side))
	} else {
		side.withhold(own.Findings)
	}
	return side.Result
}

// split walks from a's score to b's on the items where both picked: first the
// moves between people, which give the hybrid, and then the others.
func split(difference float64, a, hybrid, b analysis.Estimate) *Parts {
	if !a.Defined() || !hybrid.Defined() || !b.Defined() {
		return &Parts{NoAnswer: difference}
	}
	return &Parts{
		ChangedPicks: dropRoundoff(hybrid.Value - a.Value),
		Abstentions:  dropRoundoff(b.Value - hybrid.Value),
		NoAnswer:     dropRoundoff(difference - (b.Value - a.Value)),
	}
}

func dropRoundoff(x float64) float64 {
	if math.Abs(x) < 1e-12 {
		return 0
	}
	return x
}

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
