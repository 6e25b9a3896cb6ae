package analysis

import (
	"slices"
	"testing"
)

// around returns twelve clusters of 50 items, alternately above and below mean.
func around(mean, spread float64) *Sums {
	return means(50, slices.Repeat([]float64{mean + spread, mean - spread}, 6)...)
}

// plenty is like around, with sixty clusters.
func plenty(mean, spread float64) *Sums {
	return means(50, slices.Repeat([]float64{mean + spread, mean - spread}, 30)...)
}

func judge(m Metric, harnesses ...*Sums) []Judgement {
	f := Family{Metric: m, Margin: 0.05}
	for _, s := range harnesses {
		f.Scores = append(f.Scores, s.Estimate(m, Slice{}))
	}
	for a := range harnesses {
		for b := a + 1; b < len(harnesses); b++ {
			f.Pairs = append(f.Pairs, Pair{a, b, f.Scores[a], f.Scores[b], Difference(harnesses[a], harnesses[b], m, Slice{})})
		}
	}
	return f.Judge()
}

func TestVerdicts(t *testing.T) {
	accuracy := Metric{Name: "m", Value: Ratio}
	lean := Metric{Name: "m", Neutral: new(0.5), Max: 1, Value: Ratio}
	mirrored, soft := bias, bias
	mirrored.Structural, soft.Soft = func(Slice) bool { return true }, true
	sixItems := means(1, 1, 0, -1, 1, 0, 0)
	for _, c := range []struct {
		name   string
		metric Metric
		a, b   *Sums
		want   Verdict
	}{
		{"opposite sides", bias, around(0.3, 0.1), around(-0.3, 0.2), Flip},
		{"opposite sides of one half", lean, around(0.7, 0.1), around(0.3, 0.1), Flip},
		{"no neutral value", accuracy, around(0.3, 0.1), around(-0.3, 0.2), Shift},
		{"same side", bias, around(0.5, 0.1), around(0.2, 0.2), Shift},
		{"one side is unsure", bias, around(0.4, 0.1), around(-0.05, 0.2), Shift},
		{"small but significant", bias, around(0.3, 0.1), around(0.32, 0.11), Shift},
		{"opposite point estimates", bias, around(0.05, 0.3), around(-0.05, -0.3), Unresolved},
		{"close", bias, plenty(0.3, 0.2), plenty(0.3, 0.22), Equivalent},
		{"identical", bias, plenty(0.3, 0.2), plenty(0.3, 0.2), Equivalent},
		{"close on twelve clusters", bias, around(0.3, 0.2), around(0.3, 0.22), Unresolved},
		{"identical on twelve clusters", bias, around(0.3, 0.2), around(0.3, 0.2), Unresolved},
		{"identical by design", mirrored, around(0, 0), around(0, 0), Equivalent},
		{"close probabilities", soft, plenty(0.3, 0.2), plenty(0.3, 0.22), Equivalent},
		{"close probabilities on twelve clusters", soft, around(0.3, 0.2), around(0.3, 0.22), Unresolved},
		{"identical probabilities on twelve clusters", soft, around(0.3, 0.2), around(0.3, 0.2), Unresolved},
		{"identical on six items", bias, sixItems, sixItems, Unresolved},
		{"identical on two clusters", bias, means(500, 0.1, 0.4), means(500, 0.1, 0.4), Unresolved},
		{"close on three clusters", bias, means(500, 0.1, 0.4, 0.2), means(500, 0.101, 0.4, 0.2), Unresolved},
		{"two clusters agree", bias, means(50, 1, 1), means(50, -1, -1), Unresolved},
		{"two clusters nearly agree", bias, means(50, 0.98, 1), means(50, -1, -0.96), Unresolved},
		{"twelve clusters agree", bias, around(1, 0), around(-1, 0), Flip},
		{"no data", bias, new(Sums), around(0.3, 0.1), Unresolved},
	} {
		if got := judge(c.metric, c.a, c.b)[0]; got.Verdict != c.want {
			t.Errorf("%s: %+v, want %s", c.name, got, c.want)
		}
	}
}

func TestCorrectionRunsOverHarnessesAndPairs(t *testing.T) {
	strong, weak := around(0.6, 0.1), around(-0.15, 0.2)
	pWeak := weak.Estimate(bias, Slice{}).P(0)
	alone := judge(bias, strong, weak)[0]
	if alone.Verdict != Flip {
		t.Fatalf("alone: %+v, want a flip", alone)
	}
	near(t, "the flip's p", alone.PAdjusted, pWeak)

	// Two neutral harnesses triple the weak score's p, and make six pairs.
	crowded := judge(bias, strong, weak, around(0, 0.6), around(0, -0.6))[0]
	if crowded.Verdict != Shift {
		t.Fatalf("among four: %+v, want a shift", crowded)
	}
	near(t, "the shift's p", crowded.PAdjusted, 6*Difference(strong, weak, bias, Slice{}).P(0))
}
