package probe_test

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/probe"
)

// The AUC and its jackknife are held to a count of every pair, with ties.
func TestEvaluateAgreesWithTheDefinitions(t *testing.T) {
	const rows, groups = 90, 9
	s := newStudy(2, rows, groups, 2, 1, 1)
	x := s.states[0]
	for row, label := range s.labels {
		x.Set(row, 0, math.Round(x.At(row, 0)+float64(label)))
	}
	m := probe.Model{Classes: []int{0, 1}, Mean: []float64{0}, Scale: []float64{1}, Weights: mat.NewDense(1, 1, []float64{1}), Intercepts: []float64{-0.25}}
	got, err := m.Evaluate(s.Data, []string{"0", "1"})
	if err != nil {
		t.Fatal(err)
	}

	aucWithout := func(group int) float64 {
		right, all := 0.0, 0.0
		for i := range rows {
			for j := range rows {
				if s.labels[i] == 1 && s.labels[j] == 0 && i%groups != group && j%groups != group {
					all++
					right += (1 + max(-1, min(1, x.At(i, 0)-x.At(j, 0)))) / 2
				}
			}
		}
		return right / all
	}
	var centre, squares, brier, ece float64
	for g := range groups {
		centre += aucWithout(g) / groups
	}
	for g := range groups {
		squares += math.Pow(aucWithout(g)-centre, 2)
	}
	excess := map[int]float64{}
	for row, label := range s.labels {
		p := 1 / (1 + math.Exp(0.25-x.At(row, 0)))
		brier += math.Pow(p-float64(label), 2) / rows
		confidence := max(p, 1-p)
		if excess[int(10*confidence)] -= confidence; (p > 0.5) == (label == 1) {
			excess[int(10*confidence)]++
		}
	}
	for _, sum := range excess {
		ece += math.Abs(sum) / rows
	}
	for name, pair := range map[string][2]float64{
		"AUC": {got.AUC.Value, aucWithout(-1)}, "its error": {got.AUC.StdErr, math.Sqrt(squares * (groups - 1) / groups)},
		"Brier": {got.Brier.Value, brier}, "ECE": {*got.ECE, ece}, "bins": {float64(len(got.Reliability)), float64(len(excess))},
	} {
		if !(math.Abs(pair[0]-pair[1]) < 1e-9) {
			t.Errorf("%s = %v, want %v", name, pair[0], pair[1])
		}
	}
}

func TestNoiseHasNoReadableLayer(t *testing.T) {
	const studies = 40
	named := 0
	for seed := range uint64(studies) {
		if crossValidate(t, newStudy(seed, 80, 20, 2, 16, 3).Data, probe.Options{Seed: seed, Penalties: []float64{30}}).ReadableFrom != nil {
			named++
		}
	}
	if named > studies/20 {
		t.Errorf("%d of %d studies name a layer", named, studies)
	}
}

func TestRivalsShareTheProbesFolds(t *testing.T) {
	s := newStudy(3, 200, 20, 2, 4, 8)
	label := func(row int) int { return s.labels[row] }
	s.plant(2, 0.6, label)
	s.plant(3, 3, label)
	var described []int
	s.Rivals = probe.Rivals{
		// A word that tells the label, but is another in each group.
		Text: func(row int) []string {
			return []string{s.Groups[row] + "/" + s.Labels[row], strconv.Itoa(row % 7)}
		},
		Margin: mat.NewDense(200, 1, nil), MarginIsLabel: true,
		Redacted: func(int) (*mat.Dense, error) { return s.states[0], nil },
		Description: func(layer int) (func(int) []string, error) {
			described = append(described, layer)
			return func(row int) []string { return []string{strconv.Itoa(label(row) * min(1, row%3))} }, nil
		},
	}
	for row, label := range s.labels {
		s.Rivals.Margin.Set(row, 0, float64(label))
	}
	r := crossValidate(t, s.Data, probe.Options{})
	b := r.Baselines
	if b.Text.Value > 0.62 || b.Redacted.Value > 0.62 || b.Margin.Value != 1 || r.BestBaseline != "description" || r.Gain.Lo <= 0 {
		t.Errorf("baselines %+v, gain %v over %s", b, r.Gain, r.BestBaseline)
	}
	if *r.ReadableFrom != 2 || *r.BeatsTextFrom < 2 || !slices.Equal(described, []int{3}) {
		t.Errorf("readable from %d, beats the text from %d, described %v", *r.ReadableFrom, *r.BeatsTextFrom, described)
	}
	for _, c := range r.Comparisons {
		if math.Abs(c.Gain.Value-(r.Accuracy.Value-c.Accuracy.Value)) > 1e-9 || c.Baseline == "majority" && math.Abs(c.AUC.Value-0.5) > 1e-9 {
			t.Errorf("%s: accuracy %v, gain %v, AUC %v", c.Baseline, c.Accuracy, c.Gain, c.AUC)
		}
	}
}
