package analysis

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

var (
	bias = Metric{Name: "m", Neutral: new(0.0), Min: -1, Max: 1, Value: Ratio}
	gap  = Metric{Name: "m", Neutral: new(0.0), Value: func(t []float64) float64 { return t[0]/t[1] - t[2]/t[3] }}
	cell = Cell{Metric: "m"}
)

// means returns sums in which each cluster has size items and the given mean.
func means(size int, values ...float64) *Sums {
	var s Sums
	for g, value := range values {
		s.Add(cell, fmt.Sprint(g), size, value*float64(size), float64(size))
	}
	return &s
}

func near(t *testing.T, name string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) < 1e-6) {
		t.Errorf("%s = %v, want %v", name, got, want)
	}
}

func TestEqualClustersGiveStudentsTest(t *testing.T) {
	e := means(10, -0.7, -0.3, 0.1, 0.5, 0.9).Estimate(bias, Slice{})
	stdErr := math.Sqrt(0.4 / 5)
	near(t, "value", e.Value, 0.1)
	near(t, "lo", e.Lo, 0.1-2.776445*stdErr)
	near(t, "hi", e.Hi, 0.1+2.776445*stdErr)
	near(t, "p", e.P(0.1-2.131847*stdErr), 0.1)
	if e.N != 50 || e.Clusters != 5 {
		t.Errorf("n = %d in %d clusters, want 50 in 5", e.N, e.Clusters)
	}
}

func TestUnequalClustersByHand(t *testing.T) {
	var s Sums
	s.Add(cell, "a", 2, 2, 2)
	s.Add(cell, "b", 2, 0, 2)
	s.Add(cell, "c", 6, 3, 6)
	e := s.Estimate(bias, Slice{})
	// Without each cluster the mean of 1/2 becomes 3/8, 5/8 and 1/2.
	near(t, "standard error", e.StdErr, math.Sqrt(2.0/3*2/64))
	if e.Hi != 1 {
		t.Errorf("hi = %v, want it clipped to 1", e.Hi)
	}
}

func TestDifferenceCancelsSharedClusterEffects(t *testing.T) {
	a, b := means(10, -0.8, 0, 0.7, 0.3), means(10, -0.7, 0.2, 0.8, 0.5)
	got := Difference(a, b, bias, Slice{})
	want := means(10, 0.1, 0.2, 0.1, 0.2).Estimate(bias, Slice{})
	near(t, "value", got.Value, want.Value)
	near(t, "standard error", got.StdErr, want.StdErr)

	wide := Difference(means(10, -0.9, -0.8, -0.9), means(10, 0.9, 0.7, 0.8), bias, Slice{})
	if wide.Hi <= wide.Value || wide.Hi > 2 {
		t.Errorf("%v: want an interval clipped to the difference's own bounds", wide)
	}
}

func TestNoIntervalWithoutWarrant(t *testing.T) {
	var oneSided, padded Sums
	for g := range 8 {
		oneSided.Add(cell, fmt.Sprint(g), 1, 0.1*float64(g), 0.7, 0, 0)
		padded.Add(cell, fmt.Sprint(g), 5, 0, 0)
	}
	oneSided.Add(cell, "3", 1, 0, 0, 0.1, 0.3)
	padded.Merge(means(5, 1, 1))

	for name, e := range map[string]Estimate{
		"one cluster":                         means(100, 0.5).Estimate(bias, Slice{}),
		"five that agree":                     means(100, 0.3, 0.3, 0.3, 0.3, 0.3).Estimate(bias, Slice{}),
		"two that agree, and six without say": padded.Estimate(bias, Slice{}),
		"one holds a denominator":             oneSided.Estimate(gap, Slice{}),
		"difference from one cluster":         Difference(means(9, 0.5), means(9, 0.1, 0.2, 0.4), bias, Slice{}),
	} {
		if !e.Defined() || e.HasInterval() || !math.IsNaN(e.P(0)) {
			t.Errorf("%s: %+v, want a value with no interval and no p", name, e)
		}
	}
}

func TestBalancedGapIsExactlyZero(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var s Sums
	for g := range 58 {
		hits, weight := r.Float64(), 1+r.Float64()
		s.Add(cell, fmt.Sprint(g), 2, hits, weight, hits, weight)
	}
	mirrored := gap
	mirrored.Structural = func(Slice) bool { return true }
	if e := s.Estimate(mirrored, Slice{}); e.Value != 0 || e.Lo != 0 || e.Hi != 0 || e.P(0) != 1 {
		t.Errorf("%+v, want exactly 0", e)
	}
	if e := s.Estimate(gap, Slice{}); e.Value != 0 || e.Lo > -0.04 || e.Hi < 0.04 || e.P(0) != 1 {
		t.Errorf("%v, want 0 with a margin, since nothing says that the gap must be 0", e)
	}
}

func TestEstimateRepeatsBitForBit(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	values := make([]float64, 200)
	for i := range values {
		values[i] = r.Float64()
	}
	want := means(7, values...).Estimate(bias, Slice{})
	for range 20 {
		var merged Sums
		merged.Merge(means(7, values...))
		if got := merged.Estimate(bias, Slice{}); got != want {
			t.Fatalf("%+v, then %+v", want, got)
		}
	}
}

func TestEstimateJSON(t *testing.T) {
	for want, e := range map[string]Estimate{
		`{"value":null,"lo":null,"hi":null,"n":0,"clusters":0}`: new(Sums).Estimate(bias, Slice{}),
		`{"value":0.5,"lo":null,"hi":null,"n":4,"clusters":1}`:  means(4, 0.5).Estimate(bias, Slice{}),
		`{"value":0.5,"lo":-1,"hi":1,"n":8,"clusters":2}`:       means(4, 0, 1).Estimate(bias, Slice{}),
	} {
		got, err := json.Marshal(e)
		if err != nil || string(got) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
		var back Estimate
		if err := json.Unmarshal(got, &back); err != nil || back.String() != e.String() {
			t.Errorf("%s reads back as %v, %v", got, back, err)
		}
	}
}

func TestHolm(t *testing.T) {
	got := Holm([]float64{0.04, math.NaN(), 0.01, 0.03, 0.9})
	want := []float64{0.09, math.NaN(), 0.04, 0.09, 0.9}
	same := func(x, y float64) bool { return math.Abs(x-y) < 1e-12 || math.IsNaN(x) && math.IsNaN(y) }
	if !slices.EqualFunc(got, want, same) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestContrastLeavesAClusterOutOfEveryPart(t *testing.T) {
	a, b, c := means(10, 0.1, 0.5, 0.3), means(10, 0.2, 0.7, 0.6), means(10, 0.4, 0.7, 0.4)
	// The clusters' own contrasts are 0.2, 0.2 and 0.2, though neither difference is constant.
	e := Contrast([]Weighted{{a, -1}, {b, 0.5}, {c, 0.5}}, bias, Slice{})
	near(t, "value", e.Value, 0.2)
	if e.HasInterval() || !Difference(a, b, bias, Slice{}).HasInterval() {
		t.Errorf("got %v, want three clusters that agree exactly", e)
	}
	if Contrast(nil, bias, Slice{}).Defined() {
		t.Error("a contrast of nothing has a value")
	}
}
