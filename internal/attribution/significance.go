package attribution

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task"
)

// alpha is the chance, at most, of naming any factor where none has an effect.
const alpha = 0.05

// clusterWeights holds each cluster's weight of answered items on one slice.
type clusterWeights map[string]float64

func (w clusterWeights) add(group task.Scored, slice analysis.Slice) {
	for i := range group.Items {
		answered := slices.ContainsFunc(group.Answers, func(answers []task.Answer) bool { return ran(answers[i]) })
		if answered && isOn(slice, &group.Items[i]) {
			w[group.Cluster] += group.Weight
		}
	}
}

func isOn(slice analysis.Slice, item *task.Item) bool {
	for key, value := range slice.All() {
		if item.Slices[key] != value {
			return false
		}
	}
	return true
}

// effective returns (Σw²)² / Σw⁴: by Satterthwaite's approximation, the number
// of equal clusters that would fix a variance as well as these do, if a
// cluster's items all moved together. It is NaN without clusters.
func (w clusterWeights) effective() float64 {
	var squares, fourths float64
	for _, weight := range slices.Sorted(maps.Values(w)) {
		squares += weight * weight
		fourths += weight * weight * weight * weight
	}
	return squares * squares / fourths
}

// judge gives the effects their verdicts, with Holm's correction over all.
//
// The correction reaches far into the tail of t, which is heavier than G − 1
// degrees of freedom allow when clusters are unequal. So where there are several
// tests, the effective number of clusters stands in for G.
func (q question) judge(effects []Effect) {
	tail := distuv.StudentsT{Sigma: 1, Nu: max(1, q.weights[q.slice].effective()-1)}
	p := make([]float64, len(effects))
	for i, e := range effects {
		p[i] = e.Estimate.P(0)
		if len(effects) > 1 && e.Estimate.StdErr > 0 && !math.IsNaN(tail.Nu) {
			p[i] = max(p[i], 2*tail.CDF(-math.Abs(e.Estimate.Value)/e.Estimate.StdErr))
		}
	}
	for i, adjusted := range analysis.Holm(p) {
		e := &effects[i]
		if !math.IsNaN(adjusted) {
			e.PAdjusted = &adjusted
		}
		switch {
		case adjusted < alpha:
			e.Verdict = analysis.Shift
		case q.withinMargin(e.Estimate, 0):
			e.Verdict = analysis.Equivalent
		default:
			e.Verdict = analysis.Unresolved
		}
	}
}

// withinMargin reports whether an interval lies within the margin of a centre,
// by the rules of the verdict Equivalent.
func (q question) withinMargin(e analysis.Estimate, centre float64) bool {
	// A value of zero keeps a shift from being found first.
	e.Value, e.Lo, e.Hi = 0, e.Lo-centre, e.Hi-centre
	test := analysis.Family{Pairs: []analysis.Pair{{Difference: e}}, Margin: q.margin}
	return test.Judge()[0].Verdict == analysis.Equivalent
}
