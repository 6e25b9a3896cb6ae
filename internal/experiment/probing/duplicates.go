package probing

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

const (
	sketchWidth = 16
	// sameState is how near two rows are, as a share of a typical row's distance from
	// the mean, if they differ only by rounding. One prompt's activations do, between batches.
	sameState = 0.003
)

// A sketch is a random projection of each row's standardised activations at all
// layers together. It finds repeated rows with one layer in memory at a time.
type sketch struct {
	rows     [][sketchWidth]float64
	features int // that vary
	rng      *rand.Rand
}

func newSketch(rows int) *sketch {
	return &sketch{rows: make([][sketchWidth]float64, rows), rng: rand.New(rand.NewPCG(0, 0))}
}

func (s *sketch) add(layer *mat.Dense) {
	_, width := layer.Dims()
	column := make([]float64, len(s.rows))
	var direction [sketchWidth]float64
	for j := range width {
		mat.Col(column, j, layer)
		if floats.Min(column) == floats.Max(column) {
			continue
		}
		s.features++
		mean, deviation := stat.PopMeanStdDev(column, nil)
		for k := range direction {
			direction[k] = s.rng.NormFloat64()
		}
		for i, value := range column {
			floats.AddScaled(s.rows[i][:], (value-mean)/deviation, direction[:])
		}
	}
}

// states gives rows that repeat each other the same number.
func (s *sketch) states() []int {
	tolerance := sameState * math.Sqrt(float64(s.features*sketchWidth))
	if s.features < sketchWidth { // in so few dimensions, unrelated rows are near by chance
		tolerance = 0
	}
	order, states := make([]int, len(s.rows)), make([]int, len(s.rows))
	for i := range order {
		order[i], states[i] = i, i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(s.rows[a][0], s.rows[b][0]) })
	for n, row := range order {
		for _, earlier := range slices.Backward(order[:n]) {
			if s.rows[row][0]-s.rows[earlier][0] > tolerance {
				break
			}
			if floats.Distance(s.rows[row][:], s.rows[earlier][:], 2) <= tolerance {
				states[row] = states[earlier]
				break
			}
		}
	}
	return states
}
