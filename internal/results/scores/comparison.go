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
	// Verdict speaks of new clusters of the same kind, such as new templates.
	Verdict analysis.Verdict `json:"verdict"`
	// PAdjusted is nil if no test was possible.
	PAdjusted *float64 `json:"p_adjusted"`
	// Parts is nil unless the metric is a mean over items.
	Parts *Parts `json:"parts"`
	// SelectionDependent marks a flip that fails on the items where both
	// harnesses picked.
	SelectionDependent bool          `json:"selection_dependent"`
	SameTemplates      SameTemplates `json:"same_templates"`
	// Columns holds the places of A and B among the run's harnesses.
	Columns [2]int `json:"-"`

	bothPicked [2]analysis.Estimate // the scores on the items where both picked, if it may be a flip
}

// SameTemplates is a comparison with the run's clusters held fixed, which is what two
// papers' scores on one benchmark disagree about. Its variance comes from the groups
// within clusters, which its Difference counts as its Clusters.
type SameTemplates struct {
	Difference analysis.Estimate `json:"difference"`
	// Verdict is never Flip, since that word claims to generalise.
	Verdict   analysis.Verdict `json:"verdict"`
	PAdjusted *float64         `json:"p_adjusted"`
}

// OnSameTemplates returns c with the difference, the verdict and p of SameTemplates.
func (c Comparison) OnSameTemplates() Comparison {
	c.Difference, c.Verdict, c.PAdjusted = c.SameTemplates.Difference, c.SameTemplates.Verdict, c.SameTemplates.PAdjusted
	return c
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

// A pair holds two columns' totals on the items that both ran.
type pair struct {
	columns [2]int
	ran     [2]*total
	filters [2]*filtered
	// removed and added are those of BothPicked, in one cluster.
	removed, added [2]*analysis.Sums
}

func (p *Paired) pair(a, b int) pair {
	t := pair{columns: [2]int{a, b}}
	for side, c := range t.columns {
		t.ran[side], t.filters[side] = p.total(c, t.columns[:]), &p.columns[c].against[t.columns[1-side]]
		if p.finest == PeopleOnly {
			picked := &t.filters[side].bothPicked
			t.removed[side], t.added[side] = pool(&picked.removed), pool(&picked.added)
			if t.ran[side].pooled == nil {
				t.ran[side].pooled = pool(t.ran[side].sums)
			}
		}
	}
	return t
}

// compare measures a pair on one metric and slice, whose scores by column are given.
// A valid primary comparison joins the omnibus test.
func (p *Paired) compare(t pair, scores []Score, omnibus *analysis.Omnibus) Comparison {
	subject := scores[0].Subject
	m, slice := p.Metric(subject.Metric), subject.Slice.Slice
	a, b := t.columns[0], t.columns[1]
	c := Comparison{
		Subject: subject,
		Columns: t.columns,
		A:       p.side(a, t.ran[0], scores[a]),
		B:       p.side(b, t.ran[1], scores[b]),
	}
	difference := analysis.Difference
	if c.Primary && c.Valid() {
		difference = omnibus.Add
	}
	c.Difference = difference(t.ran[0].sums, t.ran[1].sums, m, slice)
	if !c.Valid() {
		// A withheld estimate has no p-value, and so no part in Holm's correction.
		c.Difference, c.Verdict = Withheld(c.Difference), Invalid
		c.SameTemplates = SameTemplates{Difference: c.Difference, Verdict: Invalid}
		return c
	}
	c.SameTemplates.Difference = c.Difference
	if p.units.nested {
		c.SameTemplates.Difference = analysis.StratifiedDifference(t.ran[0].byUnit, t.ran[1].byUnit, m, slice, clusterOf)
	}
	combine := func(plus []*analysis.Sums, minus ...*analysis.Sums) analysis.Estimate {
		return analysis.Combine(subject.Cell(), plus, minus...).Estimate(m, slice)
	}
	if !m.Soft && c.mayFlip() {
		for side, f := range t.filters {
			c.bothPicked[side] = combine([]*analysis.Sums{t.ran[side].sums, &f.bothPicked.added}, &f.bothPicked.removed)
		}
	}
	if p.finest == PeopleOnly && !m.Soft && m.IsMean != nil && m.IsMean(slice) && c.Difference.Defined() {
		people := &t.filters[1].peopleOnly
		c.Parts = split(c.Difference.Value,
			combine([]*analysis.Sums{t.ran[0].pooled, t.added[0]}, t.removed[0]),
			combine([]*analysis.Sums{t.ran[1].pooled, t.added[1], &people.added}, t.removed[1], &people.removed),
			combine([]*analysis.Sums{t.ran[1].pooled, t.added[1]}, t.removed[1]))
	}
	return c
}

// mayFlip reports whether c would be a flip before any correction.
func (c Comparison) mayFlip() bool {
	a, b := c.A.Estimate, c.B.Estimate
	return c.Neutral != nil && (a.Value < *c.Neutral) != (b.Value < *c.Neutral) &&
		max(a.P(*c.Neutral), b.P(*c.Neutral)) < analysis.Alpha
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
