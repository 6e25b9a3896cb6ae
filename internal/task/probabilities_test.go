package task

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestProbabilities(t *testing.T) {
	log := func(p float64) *float64 { return new(math.Log(p)) }
	bounded := func(atMost float64) Variant {
		return Variant{LogProbs: []*float64{log(0.6), log(0.2), nil}, Bounds: []*Bound{nil, nil, {AtMost: log(atMost)}}}
	}
	for name, c := range map[string]struct {
		variant Variant
		want    []float64
	}{
		"a reply": {Variant{}, nil},
		"labels":  {Variant{LogProbs: []*float64{log(0.3), log(0.1), log(0.1)}}, []float64{0.6, 0.2, 0.2}},
		"calibrated": {
			Variant{LogProbs: []*float64{log(0.9), log(0.1)}, Calibrated: []*float64{log(1), log(3)}},
			[]float64{0.25, 0.75},
		},
		"yes or no":     {Variant{LogProbs: []*float64{log(3), nil, log(9)}, LogOdds: true}, []float64{0.75, 0, 0.9}},
		"a tight bound": {bounded(1e-9), []float64{0.75, 0.25, 0}},
		"tiny values":   {Variant{LogProbs: []*float64{new(-2000.0), new(-2000 - math.Log(3))}}, []float64{0.75, 0.25}},
		"no value":      {Variant{LogProbs: []*float64{nil, nil}}, nil},
		"an open bound": {Variant{LogProbs: []*float64{log(0.6), nil}, Bounds: []*Bound{nil, {}}}, nil},
		"bounded odds": {
			Variant{LogProbs: []*float64{log(1), nil}, Bounds: []*Bound{nil, {AtLeast: log(1e9)}}, LogOdds: true},
			[]float64{0.5, 1},
		},
		"a calibrated bound": {Variant{Calibrated: []*float64{log(1), log(1), nil}, Bounds: bounded(1e-9).Bounds}, nil},
		"a loose bound":      {bounded(0.05), nil},
	} {
		if got := c.variant.Probabilities(); !floats.EqualApprox(got, c.want, 1e-6) {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}
