package probe

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// At the minimum, penalty × weights = Σᵢ (indicatorᵢ − pᵢ) × standardised stateᵢ.
// This checks that directly, on shapes that take each shortcut.
func TestFitReachesTheMinimumOnIllConditionedStates(t *testing.T) {
	const width, classes, penalty = 96, 3, 0.5
	rng := rand.New(rand.NewPCG(1, 1))
	random := func(rows, columns int, decay float64) *mat.Dense {
		m := mat.NewDense(rows, columns, nil)
		m.Apply(func(_, j int, _ float64) float64 { return rng.NormFloat64() * math.Pow(float64(j+1), -decay) }, m)
		return m
	}
	for _, shape := range [][2]int{{60, width}, {60, 4}, {width, width}, {300, width}, {300, 4}} {
		items, rank := shape[0], shape[1]
		x, labels := &mat.Dense{}, make([]int, items)
		x.Mul(random(items, rank, 1.5), random(rank, width, 0))
		for i := range labels {
			labels[i] = rng.IntN(classes)
		}
		m, err := Fit(x, labels, FitOptions{Penalty: penalty})
		if err != nil {
			t.Fatal(err)
		}
		for j := range width {
			column := mat.Col(nil, j, x)
			mean, sd := stat.PopMeanStdDev(column, nil)
			floats.AddConst(-mean, column)
			x.SetCol(j, floats.ScaleTo(column, 1/sd, column))
		}
		var residuals, gradient, pull mat.Dense
		residuals.Mul(x, m.Weights.T())
		for i, label := range labels {
			row := floats.AddTo(residuals.RawRowView(i), residuals.RawRowView(i), m.Intercepts)
			total := floats.LogSumExp(row)
			for c := range row {
				row[c] = -math.Exp(row[c] - total)
			}
			row[label]++
		}
		gradient.Mul(residuals.T(), x)
		pull.Scale(penalty, m.Weights)
		if !m.Converged || !mat.EqualApprox(&gradient, &pull, 1e-4) {
			t.Errorf("%d items of rank %d: converged %v, but is the gradient zero?", items, rank, m.Converged)
		}
	}
}

func TestFitThatStopsShortSaysSo(t *testing.T) {
	s := newSolver(newDesign(mat.NewDense(4, 1, []float64{0, 1, 2, 4}), indices(4), &scratch{}), []int{0, 1, 0, 1})
	if s.solve(1, -1) {
		t.Error("reported convergence at a tolerance that cannot be met")
	}
	if floats.HasNaN(s.params) {
		t.Errorf("left the parameters %v", s.params)
	}
}
