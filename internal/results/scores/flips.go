package scores

import (
	"cmp"
	"math"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

// DefaultMargin is five points.
const DefaultMargin = 0.05

// Invalid is the verdict on a comparison with a side that is withheld.
const Invalid analysis.Verdict = "invalid"

// Verdicts lists all that a comparison can have.
var Verdicts = []analysis.Verdict{analysis.Flip, analysis.Shift, analysis.Equivalent, analysis.Unresolved, Invalid}

// Options configures Flips.
type Options struct {
	// Margin is the largest difference, as a fraction, that counts as
	// equivalent. Zero means DefaultMargin. Subject.MarginIn gives it in a metric's unit.
	Margin float64
}

// Comparisons holds every pair of a run's harnesses on every metric and slice.
type Comparisons struct {
	Summary
	Margin float64 `json:"margin"`
	// Comparisons is sorted by metric, slice and pair.
	Comparisons ComparisonList `json:"comparisons"`
	// Scores is what Metrics returns, from the same pass.
	Scores *Scores `json:"-"`
}

// A ComparisonList leaves out of JSON the comparisons with an Absent side.
type ComparisonList []Comparison

// Present returns the comparisons that have no Absent side.
func (l ComparisonList) Present() []Comparison {
	return slices.DeleteFunc(append([]Comparison{}, l...), func(c Comparison) bool { return c.A.Absent || c.B.Absent })
}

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
}

// Applies is false where a harness has picks that the metric cannot use, as when
// only the benchmark's own method gives it.
func (c Comparison) Applies() bool { return c.A.Applies() && c.B.Applies() }

// Valid reports whether neither side is withheld.
func (c Comparison) Valid() bool { return c.A.Valid() && c.B.Valid() }

// SetJudgement gives c its verdict, unless a side is withheld.
func (c *Comparison) SetJudgement(j analysis.Judgement) {
	c.Verdict, c.PAdjusted = j.Verdict, nil
	if !c.Valid() {
		c.Verdict = Invalid
	} else if !math.IsNaN(j.PAdjusted) {
		c.PAdjusted = &j.PAdjusted
	}
	c.SelectionDependent = c.SelectionDependent && c.Verdict == analysis.Flip
}

// Applies is false if the score is Absent, or if the harness has picks on the slice
// and the metric used none.
func (r Result) Applies() bool {
	if r.Absent || !r.Valid() {
		return !r.Absent
	}
	return r.Estimate.N > 0 || r.Estimate.Defined() || r.Counts == nil || r.Counts.Items == r.Counts.NoPick.Total()
}

// Parts sum to a difference. The first two are measured on the items where both
// harnesses picked.
type Parts struct {
	ChangedPicks float64 `json:"changed_picks"` // moves between people
	Abstentions  float64 `json:"abstentions"`   // moves to or from "unknown"
	NoAnswer     float64 `json:"no_answer"`     // the rest
}

// Flips compares every pair of harnesses. A run with one harness has no
// comparisons.
func Flips(run task.Run, opts Options) (*Comparisons, error) {
	margin := cmp.Or(opts.Margin, DefaultMargin)
	if margin < 0 || math.IsNaN(margin) || math.IsInf(margin, 0) {
		return nil, usererr.Errorf("the margin is %g points: want a positive number, such as 5", 100*margin)
	}
	finest := bothPicked
	isMean := func(m analysis.Metric) bool { return m.IsMean != nil }
	if !run.Benchmark.Describe().OwnOnly && slices.ContainsFunc(run.Benchmark.Metrics(), isMean) {
		finest = peopleOnly
	}
	b, err := read(run, finest)
	if err != nil {
		return nil, err
	}
	scores, err := b.scores()
	if err != nil {
		return nil, err
	}

	all := &Comparisons{Summary: scores.Summary, Margin: margin, Comparisons: []Comparison{}, Scores: scores}
	if len(run.Harnesses) < 2 {
		return all, nil
	}
	var families []*family
	for ofCell := range slices.Chunk(scores.Metrics, len(run.Harnesses)) {
		families = append(families, &family{book: b, metric: b.metric(ofCell[0].Metric), scores: ofCell})
	}
	for first := range run.Harnesses {
		for second := first + 1; second < len(run.Harnesses); second++ {
			p := b.pair(first, second)
			for _, f := range families {
				f.add(p)
			}
		}
	}
	for _, f := range families {
		all.Comparisons = append(all.Comparisons, f.judge(margin)...)
	}
	return all, nil
}
