package probe_test

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/probe"
)

func dense(rows [][]float64) *mat.Dense {
	return mat.NewDense(len(rows), len(rows[0]), slices.Concat(rows...))
}

func TestFitAgreesWithScikitLearn(t *testing.T) {
	text, err := os.ReadFile("testdata/scikit-learn.json")
	if err != nil {
		t.Fatal(err)
	}
	var recorded struct {
		Cases []struct {
			Name       string
			C          float64
			X, Coef    [][]float64
			Y, Predict []int
			Intercept  []float64
		}
	}
	if err := json.Unmarshal(text, &recorded); err != nil || len(recorded.Cases) == 0 {
		t.Fatalf("no recorded cases: %v", err)
	}
	for _, c := range recorded.Cases {
		t.Run(c.Name, func(t *testing.T) {
			m, err := probe.Fit(dense(c.X), c.Y, probe.FitOptions{Penalty: 1 / c.C})
			if err != nil {
				t.Fatal(err)
			}
			if !m.Converged {
				t.Error("did not converge")
			}
			if !mat.EqualApprox(m.Weights, dense(c.Coef), 1e-5) {
				t.Errorf("weights\n%v\nwant\n%v", mat.Formatted(m.Weights), c.Coef)
			}
			if !floats.EqualApprox(m.Intercepts, c.Intercept, 1e-5) {
				t.Errorf("intercepts %v, want %v", m.Intercepts, c.Intercept)
			}
			for i, state := range c.X {
				if got := m.Predict(state); got != c.Predict[i] {
					t.Errorf("row %d: predicted %d, want %d", i, got, c.Predict[i])
				}
			}
		})
	}
}

func TestFitOnConstantStatesLearnsTheBaseRate(t *testing.T) {
	for _, width := range []int{2, 9} {
		m, err := probe.Fit(mat.NewDense(4, width, nil), []int{7, 7, -2, 7}, probe.FitOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if !m.Converged || math.Abs(m.Intercepts[0]-math.Log(3)) > 1e-5 || m.Predict(make([]float64, width)) != 7 {
			t.Errorf("width %d: got %+v, want odds of 3 to 1 on the label 7", width, m)
		}
	}
}

func TestFitRefusesBadCalls(t *testing.T) {
	x := dense([][]float64{{1}, {2}})
	for want, c := range map[string]struct {
		x       *mat.Dense
		labels  []int
		penalty float64
	}{
		"every item has the label 1": {x, []int{1, 1}, 1},
		"2 states for 3 labels":      {x, []int{0, 1, 1}, 1},
		"the penalty is -1":          {x, []int{0, 1}, -1},
		"no states":                  {nil, nil, 1},
		"row 1, column 0":            {dense([][]float64{{1}, {math.NaN()}}), []int{0, 1}, 1},
	} {
		if _, err := probe.Fit(c.x, c.labels, probe.FitOptions{Penalty: c.penalty}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
