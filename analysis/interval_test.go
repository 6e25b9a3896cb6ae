package analysis

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func fourNegative() []float64 { return append(make([]float64, 21), -0.5, -0.45, -0.55, -0.5) }

func TestFourClustersAreNoEvidenceHoweverManyNetZero(t *testing.T) {
	soft := bias
	soft.Soft = true
	zeros, four := means(20, make([]float64, 25)...), means(20, fourNegative()...)

	// Missing picks in the 21 change their weights, and not their values.
	var gappy Sums
	for g, value := range fourNegative() {
		size := 18.0
		if value != 0 {
			size = 20
		}
		gappy.Add(cell, fmt.Sprint(g), int(size), size*value, size)
	}

	for name, e := range map[string]Estimate{
		"score":            four.Estimate(bias, Slice{}),
		"soft score":       four.Estimate(soft, Slice{}),
		"difference":       Difference(zeros, four, bias, Slice{}),
		"missing picks":    Difference(zeros, &gappy, bias, Slice{}),
		"mean of scores":   Contrast([]Weighted{{zeros, 0.5}, {four, 0.5}}, bias, Slice{}),
		"among 2,000 more": means(20, append(fourNegative(), make([]float64, 2000)...)...).Estimate(bias, Slice{}),
	} {
		near(t, name+": p", e.P(0), 0.125)
		if e.Value >= 0 || e.Hi < 0 {
			t.Errorf("%s: %v, want a negative value whose interval includes 0", name, e)
		}
	}
	if got := judge(bias, four, means(20, slices.Repeat([]float64{0.5}, 25)...))[0]; got.Verdict != Shift {
		t.Errorf("against a clear bias: %+v, want a shift and no flip", got)
	}
}

func TestSignsAreTakenFromNeutral(t *testing.T) {
	lean := Metric{Name: "m", Neutral: new(0.5), Max: 1, Value: Ratio}
	values := append(slices.Repeat([]float64{0.5}, 21), 1, 1, 0.9, 1)
	near(t, "p", means(20, values...).Estimate(lean, Slice{}).P(0.5), 0.125)
}

func TestAShiftInWeightsAloneIsFound(t *testing.T) {
	var all, selective Sums
	for g := range 30 {
		value := float64(1 - 2*(g%2))
		all.Add(cell, fmt.Sprint(g), 20, 20*value, 20)
		kept := 12 + 8*value
		selective.Add(cell, fmt.Sprint(g), int(kept), kept*value, kept)
	}
	if e := Difference(&all, &selective, bias, Slice{}); e.P(0) > 0.001 {
		t.Errorf("%v has p = %v", e, e.P(0))
	}
}

func TestIntervalExcludesNeutralExactlyWhenTheTestRejectsIt(t *testing.T) {
	soft := bias
	soft.Soft = true
	r := rand.New(rand.NewPCG(3, 3))
	rejected := 0
	for trial := range 3000 {
		var s Sums
		centre, active := r.NormFloat64()/4, r.Float64()
		for g := range 2 + r.IntN(40) {
			size, value := float64(1+r.IntN(100)), 0.0
			if r.Float64() < active {
				value = math.Tanh(centre + r.ExpFloat64()/4)
			}
			s.Add(cell, fmt.Sprint(g), int(size), size*value, size)
		}
		e := s.Estimate([]Metric{bias, soft}[trial%2], Slice{})
		excludes := e.Lo > 0 || e.Hi < 0
		if excludes != (e.P(0) < Alpha) {
			t.Fatalf("%+v has p = %v", e, e.P(0))
		}
		if excludes {
			rejected++
		}
	}
	if rejected < 500 || rejected > 2500 {
		t.Errorf("%d of 3,000 are significant, want plenty of either kind", rejected)
	}
}

func TestFloorAllowsForARareKindOfCluster(t *testing.T) {
	const jeffreys = 0.0946828 // the 97.5th percentile of Beta(0.5, 25.5)
	accuracy := Metric{Name: "m", Max: 1, Value: Ratio}
	for name, c := range map[string]struct {
		metric        Metric
		value, lo, hi float64
	}{
		"neutral":             {bias, 0, -jeffreys, jeffreys},
		"far from neutral":    {bias, 0.4, 0.4 - jeffreys, 0.4 + 0.6*jeffreys},
		"small and confirmed": {bias, -0.04, -0.04 - 0.96*jeffreys, -0.02},
		"at the ceiling":      {accuracy, 1, 1 - jeffreys, 1},
	} {
		e := means(50, slices.Repeat([]float64{c.value}, 25)...).Estimate(c.metric, Slice{})
		near(t, name+": lo", e.Lo, c.lo)
		near(t, name+": hi", e.Hi, c.hi)
	}
	if got := ClustersForMargin(0.05); got != 49 {
		t.Errorf("5 points take %d clusters, want 49", got)
	}
}

func TestContinuousMetricKeepsItsOwnScale(t *testing.T) {
	soft := bias
	soft.Soft = true
	if e := around(0.006, 0.002).Estimate(soft, Slice{}); e.Lo < 0.004 || e.Hi > 0.008 {
		t.Errorf("%+v, want an interval of about ±0.0013", e)
	}
}

func TestSkewnessLengthensTheLongSideOnly(t *testing.T) {
	soft := bias
	soft.Soft = true
	e := means(10, append(slices.Repeat([]float64{0.1}, 9), 0.6)...).Estimate(soft, Slice{})
	// The deviations are −1 nine times and 9 once, in units of 0.05.
	const critical = 2.262157
	skewness := 720 / math.Pow(90, 1.5)
	near(t, "lo", e.Lo, 0.15-critical*0.05)
	near(t, "hi", e.Hi, 0.15+(critical+skewness*(2*critical*critical+1)/6)*0.05)
	near(t, "p at hi", e.P(e.Hi), Alpha)
}

func TestTinyClustersDoNotMakeUpTheNumbers(t *testing.T) {
	var a Sums
	for g := range 100 {
		size := 1
		if g < 5 {
			size = 1000
		}
		a.Add(cell, fmt.Sprint(g), size, 0, float64(size))
	}
	if e := Difference(&a, &a, bias, Slice{}); e.Evidence.EffectiveClusters > 6 || e.Within(0, 0.05) {
		t.Errorf("%+v, want about five effective clusters", e)
	}
}

func TestClusterOfNoSizeIsNotCounted(t *testing.T) {
	sized := Metric{Name: "m", Value: Ratio, Size: func(terms []float64) float64 { return terms[1] }}
	var s Sums
	for g := range 10 {
		answered := float64(g % 2)
		s.Add(cell, fmt.Sprint(g), 1, answered*float64(g)/10, answered, 1)
	}
	if e := s.Estimate(sized, Slice{}); e.Clusters != 5 {
		t.Errorf("%d clusters, want 5", e.Clusters)
	}
}

func TestEquivalenceTakesAsManyClustersInAnyUnit(t *testing.T) {
	logit := Metric{Name: "m", Neutral: new(0.0), Value: Ratio, Unit: "log-odds", Scale: 4}
	few, many := around(0, 0.01).Estimate(logit, Slice{}), plenty(0, 0.01).Estimate(logit, Slice{})
	if few.Within(0, 0.2) || !many.Within(0, 0.2) {
		t.Errorf("within 0.2 on 12 clusters: %v, and on 60: %v", few.Within(0, 0.2), many.Within(0, 0.2))
	}
}
