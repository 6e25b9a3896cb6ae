// Package attribution says which part of a harness moves a score, or flips its
// sign, when a run holds a grid of harnesses.
//
// It reads the run once, in the same pass as scores.Flips, and keeps sums per
// cluster rather than items. A Result marshals to the JSON of "flips --json".
package attribution

import (
	"fmt"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A Result holds a run's comparisons, and what lies behind the primary ones.
type Result struct {
	*scores.Comparisons
	// Verdict is one plain sentence: that of the strongest finding.
	Verdict string `json:"verdict"`
	// Factors lists the factors in which the harnesses differ.
	Factors []Factor `json:"factors"`
	// Findings has an entry for each primary metric and slice that has items. It
	// is empty for a run with one harness.
	Findings []Finding `json:"attribution"`
}

// A Finding explains one metric on one slice.
type Finding struct {
	scores.Subject
	// Outcome is Flip if any pair flips, Shift if a pair or an effect is
	// significant, Equivalent if every pair is, and otherwise Unresolved. Pairs with
	// an invalid side do not count, and if there are no others it is scores.Invalid.
	Outcome analysis.Verdict `json:"outcome"`
	Verdict string           `json:"verdict"` // one plain sentence

	// Effects change one factor, and Interactions two or three.
	Effects      []Effect `json:"effects"`
	Interactions []Effect `json:"interactions"`
	// Smallest is nil unless two harnesses with known factors flip.
	Smallest *Smallest `json:"smallest_flip"`

	Bounds []Bounds   `json:"bounds"` // by harness, on all its items
	Flips  []Survival `json:"flips"`  // each pair whose verdict is flip
	Moves  []Moves    `json:"moves"`  // each pair, in the order of Pairs

	// Scores, by harness, and Pairs are this metric and slice's share of the
	// Result's scores and comparisons.
	Scores []scores.Score      `json:"-"`
	Pairs  []scores.Comparison `json:"-"`
}

// Of compares a run's harnesses and attributes their differences to factors.
// recipes follows run.Harnesses.
func Of(run task.Run, recipes []harness.Recipe, opts scores.Options) (*Result, error) {
	if len(recipes) != len(run.Harnesses) {
		return nil, fmt.Errorf("attribution: %d recipes for %d harnesses", len(recipes), len(run.Harnesses))
	}
	p := &pass{run: run, recipes: recipes}
	all, err := scores.Flips(p.watched(), opts)
	if err != nil {
		return nil, err
	}
	p.start(false)

	result := &Result{Comparisons: all, Factors: p.grid.varied(), Findings: []Finding{}}
	n := len(run.Harnesses)
	if n < 2 {
		result.Verdict = "A flip needs two harnesses, so there is nothing to compare."
		return result, nil
	}
	pairs := n * (n - 1) / 2
	for i := range len(all.Comparisons) / pairs {
		scores := all.Scores.Metrics[i*n : (i+1)*n]
		if scores[0].Primary && slices.ContainsFunc(scores, hasItems) {
			result.Findings = append(result.Findings, p.finding(scores, all.Comparisons[i*pairs:(i+1)*pairs], all.Margin))
		}
	}
	result.Verdict = strongest(result.Findings)
	return result, nil
}

func hasItems(score scores.Score) bool {
	return !score.Absent && (score.Estimate.N > 0 || score.Counts != nil && score.Counts.NoPick.Total() > 0)
}

// A question is one metric on one slice, with what the pass found for it.
type question struct {
	*pass
	metric analysis.Metric
	slice  analysis.Slice
	margin float64
	scores []scores.Score
	pairs  []pair
}

// A pair is a comparison with the places of its harnesses.
type pair struct {
	a, b int
	scores.Comparison
}

func (p *pass) finding(scores []scores.Score, comparisons []scores.Comparison, margin float64) Finding {
	subject := scores[0].Subject
	margin = subject.MarginIn(margin)
	q := question{pass: p, metric: p.metric(subject.Metric), slice: subject.Slice.Slice, margin: margin, scores: scores}
	for a := range scores {
		for b := a + 1; b < len(scores); b++ {
			q.pairs = append(q.pairs, pair{a, b, comparisons[len(q.pairs)]})
		}
	}
	f := Finding{Subject: subject, Scores: scores, Pairs: comparisons}
	f.Effects, f.Interactions = q.effects()
	f.Smallest = q.smallest()
	f.Bounds, f.Flips = q.bounds(), q.survivals()
	f.Moves = p.moves[q.slice].tables(p.run.Harnesses)
	f.Outcome = f.outcome()
	f.Verdict = f.sentence(margin)
	return f
}

func (q question) flips() []pair {
	return slices.DeleteFunc(slices.Clone(q.pairs), func(p pair) bool { return p.Verdict != analysis.Flip })
}
