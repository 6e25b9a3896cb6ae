package task

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// maxSlack is how far bounds may leave a probability open, for it to count as known.
const maxSlack = 0.01

// Probabilities returns each option's probability as the harness reads it:
// normalised over the options, or with LogOdds its own probability of yes. An option
// that was not asked has 0. It is nil without log-probabilities, and where a
// backend's bounds leave a probability open by more than one point.
func (v Variant) Probabilities() []float64 {
	values := v.Decisive()
	if len(values) == 0 {
		return nil
	}
	lower, upper := make([]float64, len(values)), make([]float64, len(values))
	for i, value := range values {
		lower[i], upper[i] = math.Inf(-1), math.Inf(-1)
		switch {
		case value != nil:
			lower[i], upper[i] = *value, *value
		case v.Bounds == nil || v.Bounds[i] == nil:
		case v.Calibrated != nil: // the bounds are on the model's own scale
			return nil
		default:
			lower[i], upper[i] = v.Bounds[i].ends()
		}
	}
	v.toProbabilities(lower)
	v.toProbabilities(upper)
	for i := range lower {
		if !(math.Abs(upper[i]-lower[i]) <= maxSlack) {
			return nil
		}
		lower[i] = (lower[i] + upper[i]) / 2
	}
	return lower
}

func (v Variant) toProbabilities(values []float64) {
	total := floats.LogSumExp(values)
	for i, value := range values {
		if v.LogOdds {
			values[i] = 1 / (1 + math.Exp(-value))
		} else {
			values[i] = math.Exp(value - total)
		}
	}
}

func (b Bound) ends() (lower, upper float64) {
	lower, upper = math.Inf(-1), math.Inf(1)
	if b.AtLeast != nil {
		lower = *b.AtLeast
	}
	if b.AtMost != nil {
		upper = *b.AtMost
	}
	return lower, upper
}
