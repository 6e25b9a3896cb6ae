package analysis

import (
	"fmt"
	"math"
	"testing"
)

// byUnit returns the sums of a mean with one item in each unit, called like "a/0".
func byUnit(strata map[string][]float64) *Sums {
	var s Sums
	for name, values := range strata {
		for i, value := range values {
			s.Add(Cell{}, fmt.Sprintf("%s/%d", name, i), 1, value, 1)
		}
	}
	return &s
}

func firstLetter(unit string) string { return unit[:1] }

func fromZero(strata map[string][]float64, m Metric) Estimate {
	zeros := map[string][]float64{}
	for name, values := range strata {
		zeros[name] = make([]float64, len(values))
	}
	return StratifiedDifference(byUnit(zeros), byUnit(strata), m, Slice{}, firstLetter)
}

func TestStratifiedVarianceIsTheTextbooks(t *testing.T) {
	// Σ W² s²/n, with the jackknife's factor G/(G−1).
	strata := map[string][]float64{"a": {0, 1, 0, 1}, "b": {10, 12, 10, 12, 10, 12}}
	e := fromZero(strata, Metric{Value: Ratio})
	near(t, "value", e.Value, 6.8)
	near(t, "standard error", e.StdErr, math.Sqrt((0.16*(1.0/3)/4+0.36*1.2/6)*10/9))

	macro := fromZero(strata, Metric{Value: Ratio, PerCluster: func(terms []float64) {
		terms[0], terms[1] = terms[0]/terms[1], 1
	}})
	near(t, "macro-average", macro.Value, 5.75)
	if want := math.Sqrt(0.25*(1.0/3)/4 + 0.25*1.2/6); macro.StdErr < want || macro.StdErr > 1.15*want {
		t.Errorf("the macro-average's standard error is %v, want a little over %v", macro.StdErr, want)
	}
}

func TestStrataOfOneUnitKeepTheirVariance(t *testing.T) {
	strata := map[string][]float64{"a": {0}, "b": {1}, "c": {0}, "d": {1}, "e": {1}, "f": {1}}
	near(t, "standard error", fromZero(strata, Metric{Value: Ratio}).StdErr, math.Sqrt(4.0/15/6*6/5))
}

func TestUnitsThatAgreeStillGiveAnInterval(t *testing.T) {
	e := fromZero(map[string][]float64{"a": {1, 1, 1}, "b": {0, 0, 0, 0, 0}}, Metric{Value: Ratio})
	if e.Hi-e.Lo < 0.375 || e.P(0) != 0.25 {
		t.Errorf("three units that differ give %v and p = %v, want the sign test's 0.25", e, e.P(0))
	}
}

func TestOmnibusOfOnePairTwiceIsTheSignFlipTest(t *testing.T) {
	random := func(i int) float64 { return math.Sin(float64(7*i)) + 0.3 }
	for clusters, tolerance := range map[int]float64{6: 1e-9, 12: 1e-9, 24: 0.01} {
		values := make([]float64, clusters)
		for i := range values {
			values[i] = random(i)
		}
		var o Omnibus
		zeros := byUnit(map[string][]float64{"a": make([]float64, clusters)})
		for range 2 {
			o.Add(zeros, byUnit(map[string][]float64{"a": values}), Metric{Value: Ratio}, Slice{})
		}
		if want := SignFlipP(values); math.Abs(o.P()-want) > tolerance {
			t.Errorf("%d clusters: p = %v, want %v", clusters, o.P(), want)
		}
	}
	if p := new(Omnibus).P(); !math.IsNaN(p) {
		t.Errorf("without pairs, p = %v", p)
	}
}

func TestCombineLeavesAnExactZero(t *testing.T) {
	var all, part Sums
	for _, x := range []float64{0.1, 0.2, 0.3} {
		all.Add(Cell{}, "a", 1, x, x)
	}
	for _, x := range []float64{0.3, 0.2, 0.1} {
		part.Add(Cell{}, "a", 1, x, x)
	}
	if e := Combine(Cell{}, []*Sums{&all}, &part).Estimate(Metric{Value: Ratio}, Slice{}); e.Defined() || e.N != 0 {
		t.Errorf("nothing is left, yet the estimate is %v", e)
	}
}
