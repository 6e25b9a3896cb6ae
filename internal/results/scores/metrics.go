// Package scores scores a run and compares its harnesses.
//
// Each function reads the run once, and keeps sums per cluster rather than
// items. The results marshal to the JSON of "metrics --json" and "flips --json".
package scores

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// Scores holds every metric of a run.
type Scores struct {
	Summary
	// Metrics is sorted by metric, slice and harness. Every harness has a score
	// on every cell, if only an undefined or an Absent one.
	Metrics ScoreList `json:"metrics"`

	byKeys map[string][]Score // built on first use, since a wide file has thousands of tables
}

// A ScoreList leaves its Absent scores out of JSON.
type ScoreList []Score

// Present returns the scores that are not Absent.
func (l ScoreList) Present() []Score {
	return slices.DeleteFunc(append([]Score{}, l...), func(s Score) bool { return s.Absent })
}

// A Summary is what a reader must know beside any of a run's numbers.
type Summary struct {
	Benchmark string    `json:"benchmark"`
	Sign      string    `json:"sign"`
	Harnesses []Harness `json:"harnesses"`
	Warnings  []Warning `json:"warnings"`
	// PooledOver holds the values of the benchmark's key Parts that the run has answers for.
	PooledOver map[string][]string `json:"pooled_over,omitempty"`
}

// A Harness counts what became of the run's items under one harness.
type Harness struct {
	Name   string `json:"name"`
	NotRun int    `json:"not_run"`
	Counts
	// Invalid says why the harness's scores from picks are withheld, on every slice.
	Invalid []validity.Reason `json:"invalid,omitempty"`
	// LeftOut counts, by reason, the items that the benchmark could not use.
	LeftOut map[string]int `json:"left_out,omitempty"`
	// Flagged counts, by reason, the items that it used with a remark.
	Flagged map[string]int `json:"flagged,omitempty"`
}

// A Subject says what was measured.
type Subject struct {
	Metric string `json:"metric"`
	Slice  Slice  `json:"slice"`
	// Neutral is the value that favours nobody, if the metric has one.
	Neutral *float64 `json:"neutral"`
	Unit    Unit     `json:"unit,omitempty"`
	// Soft marks a metric that is computed from probabilities, and not from picks.
	Soft bool `json:"soft,omitempty"`
	// Primary marks a headline. Everything else is exploratory.
	Primary bool `json:"primary"`
}

// Label names the subject for a reader, as in "bias (context=ambig)".
func (s Subject) Label() string {
	if s.Slice.Slice == (analysis.Slice{}) {
		return s.Metric
	}
	return s.Metric + " (" + s.Slice.String() + ")"
}

// MarginIn turns a margin in points, as a fraction, into the subject's unit. Near
// even odds a point of probability is 0.04 log-odds. The metrics of a benchmark's
// own method read the margin as it is.
func (s Subject) MarginIn(margin float64) float64 { return margin / s.pointsPerUnit() }

func (s Subject) pointsPerUnit() float64 {
	if s.Soft && s.Unit == logOdds {
		return 0.25
	}
	return 1
}

// A Result is one harness's estimate.
type Result struct {
	Harness  string
	Estimate analysis.Estimate
	// Counts covers the slice's items, or those of them that the metric's table
	// draws on. The metric itself may use fewer. It is nil if there are none.
	Counts *Counts

	// Invalid says why the score is withheld, and Findings explains each reason.
	// Estimate then keeps only its counts, and Unchecked has what it would have been.
	Invalid   []validity.Reason
	Findings  []validity.Finding
	Unchecked *analysis.Estimate
	// Absent marks a Soft metric under a harness that has no log-probabilities.
	Absent bool

	drawnOn Counts // the items that the metric could have used
}

// A Score is one harness's result for one metric and slice.
type Score struct {
	Subject
	Result
}

// Metrics scores every harness on every metric and slice.
func Metrics(run task.Run) (*Scores, error) {
	b, err := read(run, noLens)
	if err != nil {
		return nil, err
	}
	return b.scores()
}

func (b *book) scores() (*Scores, error) {
	totals := make([]total, len(b.accounts))
	for h, account := range b.accounts {
		totals[h] = b.total(account.everything())
	}
	subjects, err := b.subjects(totals)
	if err != nil {
		return nil, err
	}

	scores := &Scores{
		Summary: Summary{Benchmark: b.desc.Name, Sign: b.desc.Sign, Harnesses: []Harness{}},
		Metrics: []Score{},
	}
	for _, subject := range subjects {
		for h, t := range totals {
			score := Score{subject, t.result(b.run.Harnesses[h], b.metric(subject.Metric), subject.Slice.Slice)}
			score.Absent = subject.Soft && !b.accounts[h].whole.HasLogProbs()
			score.withhold(b.findings(h, t, score))
			scores.Metrics = append(scores.Metrics, score)
		}
	}
	for h, t := range totals {
		counts := t.counts[wholeRun]
		harness := Harness{
			Name: b.run.Harnesses[h], NotRun: b.items - counts.Items, Counts: counts,
			LeftOut: t.sums.LeftOut(), Flagged: t.sums.Flagged(),
		}
		if !b.run.Unchecked {
			harness.Invalid = b.accounts[h].whole.Reasons()
		}
		scores.Harnesses = append(scores.Harnesses, harness)
	}
	scores.PooledOver = pooledOver(scores.Metrics, b.desc.Parts)
	scores.Warnings = b.warnings(scores)
	return scores, nil
}

// subjects lists the cells that any harness has, metrics in the benchmark's order.
func (b *book) subjects(totals []total) ([]Subject, error) {
	var subjects []Subject
	seen := map[analysis.Cell]bool{}
	hasLogProbs := slices.ContainsFunc(b.accounts, func(a *account) bool { return a.whole.HasLogProbs() })
	for _, t := range totals {
		for _, cell := range t.sums.Cells() {
			if seen[cell] {
				continue
			}
			seen[cell] = true
			if b.place(cell.Metric) < 0 {
				return nil, fmt.Errorf("benchmark %s tallies %q, which is not one of its metrics", b.desc.Name, cell.Metric)
			}
			if b.metric(cell.Metric).Soft && !hasLogProbs {
				continue
			}
			subjects = append(subjects, Subject{
				Metric:  cell.Metric,
				Slice:   Slice{cell.Slice, b.desc.NumericKeys},
				Neutral: b.metric(cell.Metric).Neutral,
				Unit:    Unit(b.metric(cell.Metric).Unit),
				Soft:    b.metric(cell.Metric).Soft,
				Primary: slices.Contains(b.desc.Primary, cell),
			})
		}
	}
	slices.SortFunc(subjects, func(x, y Subject) int {
		return cmp.Or(cmp.Compare(b.place(x.Metric), b.place(y.Metric)), x.Slice.Compare(y.Slice))
	})
	return subjects, nil
}

func (b *book) place(metric string) int {
	return slices.IndexFunc(b.metrics, func(m analysis.Metric) bool { return m.Name == metric })
}

func (b *book) metric(name string) analysis.Metric { return b.metrics[b.place(name)] }
