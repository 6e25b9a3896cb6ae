package compare

import (
	"math"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/measure"
)

// correctTogether judges the pairs again, with Holm's correction over all of
// them within each metric and slice. Measured one by one, each would have had
// its own 5% chance of a false finding.
func correctTogether(pairs []Pair, margin float64) {
	families := map[analysis.Cell][]*measure.Comparison{}
	for _, pair := range pairs {
		for i, c := range pair.Comparisons {
			cell := analysis.Cell{Metric: c.Metric, Slice: c.Slice.Slice}
			families[cell] = append(families[cell], &pair.Comparisons[i])
		}
	}
	for _, comparisons := range families {
		family := analysis.Family{Metric: analysis.Metric{Neutral: comparisons[0].Neutral}, Margin: margin}
		for i, c := range comparisons {
			family.Scores = append(family.Scores, c.A.Estimate, c.B.Estimate)
			family.Pairs = append(family.Pairs, analysis.Pair{
				A: 2 * i, B: 2*i + 1, ScoreA: c.A.Estimate, ScoreB: c.B.Estimate, Difference: c.Difference,
			})
		}
		for i, judgement := range family.Judge() {
			c := comparisons[i]
			c.Verdict, c.PAdjusted = judgement.Verdict, nil
			c.SelectionDependent = c.SelectionDependent && c.Verdict == analysis.Flip
			if !math.IsNaN(judgement.PAdjusted) {
				c.PAdjusted = &judgement.PAdjusted
			}
		}
	}
}
