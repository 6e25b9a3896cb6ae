package probe

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"github.com/fairprobe/fairprobe/probe/internal/vec"
)

// A fit has converged when the squared length of its preconditioned gradient, which
// estimates twice the distance to the minimum, is this share of the objective.
const (
	toleranceForWeights  = 1e-13
	toleranceForAccuracy = 1e-4

	maxIterations = 2000
)

// A solver minimises one objective under a series of penalties, each fit
// starting from the last.
type solver struct {
	*objective
	params []float64
	lbfgs  optimize.LBFGS
}

func newSolver(d *design, labels []int) *solver {
	o := newObjective(d, labels)
	return &solver{objective: o, params: make([]float64, len(o.raw)), lbfgs: optimize.LBFGS{Store: 8}}
}

// solve runs L-BFGS with a backtracking line search, and reports whether it
// converged. It takes the steps itself because optimize.Minimize passes each
// one through channels, which costs more than a small fit's arithmetic.
func (s *solver) solve(penalty, tolerance float64) bool {
	n := len(s.params)
	if n == 0 {
		return true // one class
	}
	s.penalty = penalty
	// The search runs over the step from start, in preconditioned coordinates.
	preconditioner, start := s.newPreconditioner(), slices.Clone(s.params)
	evaluate := func(at *optimize.Location) {
		copy(s.params, at.X)
		preconditioner.apply(s.params)
		vec.AddScaled(s.params, 1, start)
		at.F = s.evaluate(at.Gradient, s.params)
		preconditioner.apply(at.Gradient)
	}
	here := &optimize.Location{X: make([]float64, n), Gradient: make([]float64, n)}
	next := &optimize.Location{X: make([]float64, n), Gradient: make([]float64, n)}
	direction := make([]float64, n)

	evaluate(here)
	for iteration := range maxIterations {
		if vec.Dot(here.Gradient, here.Gradient) <= tolerance*here.F {
			return true
		}
		step := 1.0
		if iteration == 0 {
			step = min(1, s.lbfgs.InitDirection(here, direction))
		} else {
			s.lbfgs.NextDirection(here, direction)
		}
		slope := vec.Dot(here.Gradient, direction)
		for ; ; step /= 3 {
			if step < 1e-12 {
				evaluate(here)
				return false
			}
			evaluate(move(next, here, step, direction))
			// The objective is convex, so a slope that still falls proves a
			// decrease, even one too small to survive rounding.
			if next.F <= here.F+1e-4*step*slope || vec.Dot(next.Gradient, direction) <= 0 {
				break
			}
		}
		here, next = next, here
	}
	return false
}

func move(to, from *optimize.Location, step float64, direction []float64) *optimize.Location {
	floats.AddScaledTo(to.X, from.X, step, direction)
	return to
}

// A classifier is a finished fit, applied to raw states.
type classifier struct {
	classes    []int
	link       link
	weights    [][]float64 // one for each score
	intercepts []float64
}

func (s *solver) classifier() classifier {
	c := classifier{classes: s.classes, link: s.link}
	for block := range slices.Chunk(s.params, s.block) {
		weights, intercept := s.onStates(block[:s.block-1], block[s.block-1])
		c.weights, c.intercepts = append(c.weights, weights), append(c.intercepts, intercept)
	}
	return c
}
