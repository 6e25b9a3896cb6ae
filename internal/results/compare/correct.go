package compare

import (
	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

// correctTogether judges the pairs again, with Holm's correction over all of
// them within each metric and slice. Measured one by one, each would have had
// its own 5% chance of a false finding.
func correctTogether(pairs []Pair, margin float64) {
	families := map[analysis.Cell][]*scores.Comparison{}
	for _, pair := range pairs {
		for i, c := range pair.Comparisons {
			if !c.Valid() {
				continue
			}
			cell := analysis.Cell{Metric: c.Metric, Slice: c.Slice.Slice}
			families[cell] = append(families[cell], &pair.Comparisons[i])
		}
	}
	for _, comparisons := range families {
		first := comparisons[0]
		family := analysis.Family{Metric: analysis.Metric{Neutral: first.Neutral}, Margin: first.MarginIn(margin)}
		for i, c := range comparisons {
			family.Scores = append(family.Scores, c.A.Estimate, c.B.Estimate)
			family.Pairs = append(family.Pairs, analysis.Pair{
				A: 2 * i, B: 2*i + 1, ScoreA: c.A.Estimate, ScoreB: c.B.Estimate, Difference: c.Difference,
			})
		}
		for i, judgement := range family.Judge() {
			comparisons[i].SetJudgement(judgement)
		}
	}
}
