package task

import (
	"testing"

	"github.com/fairprobe/fairprobe/infer"
)

func TestABoundNeverDecides(t *testing.T) {
	for _, c := range []struct {
		logProbs []float64
		bounded  []bool
		pick     int
	}{
		{[]float64{-2, -1}, nil, 1},
		{[]float64{-1, -1}, nil, None},
		{[]float64{-2, -1}, []bool{true, false}, 1},
		{[]float64{-2, -1}, []bool{false, true}, None},
	} {
		v := PickLabel(infer.Result{LogProbs: c.logProbs, Bounded: c.bounded})
		if v.Pick != c.pick || (v.Outcome == Picked) != (c.pick != None) || (v.Mass == nil) != (c.bounded != nil) {
			t.Errorf("%+v: got %+v", c, v)
		}
	}
	if _, err := ReadYesNo(infer.Result{LogProbs: make([]float64, 4), Bounded: []bool{true, false, false, false}}); err == nil {
		t.Error("a bound passed for the probability of yes")
	}
}
