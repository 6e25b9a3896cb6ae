package attribution

import (
	"math"
	"slices"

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

// judge gives the effects their verdicts, with Holm's correction over all.
func (q question) judge(effects []Effect) {
	p := make([]float64, len(effects))
	for i, e := range effects {
		p[i] = e.Estimate.P(0)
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
	return e.Within(centre, q.margin)
}
