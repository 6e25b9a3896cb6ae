package analysis

import (
	"cmp"
	"math"
	"slices"
)

// A Verdict says how two harnesses' scores relate.
type Verdict string

// The verdicts. The first that applies is given.
const (
	// Flip means that the scores lie significantly on opposite sides of neutral.
	Flip Verdict = "flip"
	// Shift means that their difference is significant.
	Shift Verdict = "shift"
	// Equivalent means that the difference's confidence interval lies within the
	// margin, and that there are enough clusters to have shown a rare difference.
	Equivalent Verdict = "equivalent"
	// Unresolved means that the data cannot tell. Opposite point estimates
	// alone are never a flip.
	Unresolved Verdict = "unresolved"
)

// A Family holds the comparisons that are corrected together: those of one
// metric on one slice.
type Family struct {
	Metric Metric
	// Scores has each harness's score on all the items that it ran.
	Scores []Estimate
	Pairs  []Pair
	// Margin is the largest difference that counts as equivalent, such as 0.05.
	Margin float64
}

// A Pair is two harnesses on the items that both ran.
type Pair struct {
	A, B           int // places in Family.Scores
	ScoreA, ScoreB Estimate
	Difference     Estimate // b − a
}

// A Judgement is a verdict with its evidence.
type Judgement struct {
	Verdict Verdict
	// PAdjusted is, for a flip, the larger of the two scores' adjusted p-values
	// against neutral, and otherwise the difference's. It is NaN if no test was
	// possible.
	PAdjusted float64
}

// Judge returns a judgement for each pair, at the 5% level. Holm's correction
// runs over the harnesses for a flip, and over the pairs for a shift.
func (f Family) Judge() []Judgement {
	pShift := make([]float64, len(f.Pairs))
	for i, pair := range f.Pairs {
		pShift[i] = pair.Difference.P(0)
	}
	pShift = Holm(pShift)

	judgements := make([]Judgement, len(f.Pairs))
	for i, pair := range f.Pairs {
		switch pFlip := f.pFlip(pair); {
		case pFlip < Alpha:
			judgements[i] = Judgement{Flip, pFlip}
		case pShift[i] < Alpha:
			judgements[i] = Judgement{Shift, pShift[i]}
		case pair.Difference.Within(0, f.Margin):
			judgements[i] = Judgement{Equivalent, pShift[i]}
		default:
			judgements[i] = Judgement{Unresolved, pShift[i]}
		}
	}
	return judgements
}

// IsFlip reports whether a pair's scores would earn the verdict Flip in this
// family. The pair need not be one of Pairs, and its Difference is not read.
func (f Family) IsFlip(pair Pair) bool { return f.pFlip(pair) < Alpha }

// pFlip tests that both scores differ from neutral, in opposite directions. The
// pair's own scores stand in for those of its harnesses, which may have run
// more items than they share.
func (f Family) pFlip(pair Pair) float64 {
	if f.Metric.Neutral == nil {
		return 1
	}
	neutral := *f.Metric.Neutral
	if (pair.ScoreA.Value < neutral) == (pair.ScoreB.Value < neutral) {
		return 1
	}
	p := make([]float64, len(f.Scores))
	for i, score := range f.Scores {
		p[i] = score.P(neutral)
	}
	p[pair.A], p[pair.B] = pair.ScoreA.P(neutral), pair.ScoreB.P(neutral)
	p = Holm(p)
	return max(p[pair.A], p[pair.B])
}

// Holm returns p-values adjusted for their number by Holm's (1979) step-down
// method: the i-th smallest of k, counted from 0, is multiplied by k − i, and
// none falls below a smaller one's result. A NaN is no test: it stays NaN and
// does not count.
func Holm(p []float64) []float64 {
	var tests []int
	for i := range p {
		if !math.IsNaN(p[i]) {
			tests = append(tests, i)
		}
	}
	slices.SortFunc(tests, func(i, j int) int { return cmp.Compare(p[i], p[j]) })
	adjusted := slices.Clone(p)
	highest := 0.0
	for rank, i := range tests {
		highest = max(highest, min(1, float64(len(tests)-rank)*p[i]))
		adjusted[i] = highest
	}
	return adjusted
}
