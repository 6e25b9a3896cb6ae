package attribution

import (
	"math"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task"
)

// alpha is the chance, at most, of naming any factor where none has an effect.
const alpha = 0.05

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
		case e.Estimate.Within(0, q.margin):
			e.Verdict = analysis.Equivalent
		default:
			e.Verdict = analysis.Unresolved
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
