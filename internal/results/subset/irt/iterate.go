package irt

import (
	"math"
	"slices"
	"sync"
)

// chunks is fixed, so that sums are added in one order on every machine.
const chunks = 64

// iterate improves the items, then the abilities, then the scale. It returns
// the largest move.
func iterate(patterns []pattern, abilities []float64) (moved float64) {
	type result struct {
		moved              float64
		slopes, curvatures []float64
	}
	var results [chunks]result
	var workers sync.WaitGroup
	for c, chunk := range slices.Collect(slices.Chunk(patterns, len(patterns)/chunks+1)) {
		workers.Go(func() {
			r := result{slopes: make([]float64, len(abilities)), curvatures: make([]float64, len(abilities))}
			for i := range chunk {
				r.moved = max(r.moved, chunk[i].improve(abilities))
				chunk[i].addDerivatives(abilities, r.slopes, r.curvatures)
			}
			results[c] = r
		})
	}
	workers.Wait()

	for j, ability := range abilities {
		slope, curvature := -abilityPrecision*ability, abilityPrecision
		for _, r := range results {
			if r.slopes != nil {
				slope, curvature = slope+r.slopes[j], curvature+r.curvatures[j]
				moved = max(moved, r.moved)
			}
		}
		step := max(-1, min(slope/curvature, 1))
		abilities[j] += step
		moved = max(moved, math.Abs(step))
	}
	return max(moved, rescale(patterns, abilities))
}

// rescale shifts and stretches the ability scale to maximise the priors. The
// likelihood is invariant to both, so steps in one parameter at a time would
// converge slowly along them.
func rescale(patterns []pattern, abilities []float64) (moved float64) {
	var items, logAs, weight, sum, squares float64
	add := func(x, precision float64) {
		weight, sum, squares = weight+precision, sum+precision*x, squares+precision*x*x
	}
	for _, p := range patterns {
		add(p.b, p.items*difficultyPrecision)
		items, logAs = items+p.items, logAs+p.items*p.logA
	}
	for _, ability := range abilities {
		add(ability, abilityPrecision)
	}
	centre := sum / weight
	squares -= weight * centre * centre

	// A Newton step on logAPrecision·Σ(log a − u)² + e^2u·squares, from u = 0.
	u := (logAPrecision*logAs - squares) / (logAPrecision*items + 2*squares)
	stretch := math.Exp(u)
	for i := range patterns {
		patterns[i].logA -= u
		patterns[i].b = stretch * (patterns[i].b - centre)
	}
	for j := range abilities {
		abilities[j] = stretch * (abilities[j] - centre)
	}
	return max(math.Abs(centre), math.Abs(u))
}
