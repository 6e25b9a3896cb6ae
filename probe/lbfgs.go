package probe

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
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

// A preconditioner is the inverse square root of an approximate Hessian.
// Activations vary thousands of times more along some directions than along others,
// which slows L-BFGS unless it searches in rescaled coordinates. The minimum itself
// does not move.
type preconditioner struct {
	diagonal []float64 // for one block of parameters
	axes     []axis
	extra    []float64 // the factor along each axis, less one
}

func (o *objective) newPreconditioner() preconditioner {
	curvature := max(o.curvature, 1e-4)
	along := func(energy float64) float64 { return 1 / math.Sqrt(curvature*energy+o.penalty) }
	s := preconditioner{diagonal: make([]float64, 0, o.block), axes: o.axes}
	for _, energy := range o.energy {
		s.diagonal = append(s.diagonal, along(energy))
	}
	s.diagonal = append(s.diagonal, 1/math.Sqrt(curvature*float64(len(o.targets))))
	for _, a := range o.axes {
		s.extra = append(s.extra, along(a.energy)/s.diagonal[0]-1)
	}
	return s
}

// apply preconditions v in place. Where there are axes, every coordinate has the
// same energy, so the map is symmetric and serves for gradients too.
func (s preconditioner) apply(v []float64) {
	for block := range slices.Chunk(v, len(s.diagonal)) {
		floats.Mul(block, s.diagonal)
		for k, a := range s.axes {
			vec.AddScaled(block, s.extra[k]*vec.Dot(a.direction, block), a.direction)
		}
	}
}

// An axis is a unit vector, with the standardised states' sum of squares along it.
type axis struct {
	direction []float64
	energy    float64
}

// maxAxes is where more axes stop repaying the time taken to find them.
const maxAxes = 64

// findAxes approximates the leading principal axes by a Nyström sketch: with C
// the states' scatter matrix and Q a basis of a few states, C ≈ CQ (QᵀCQ)⁻¹ QᵀC.
// See Frangella, Tropp and Udell, "Randomized Nyström Preconditioning".
func (d *design) findAxes() {
	n, width := len(d.states), len(d.mean)
	d.energy = make([]float64, width)
	left := float64(n * width)
	if basis := d.sampleBasis(min(maxAxes, width/8)); len(basis) > 0 {
		d.axes = principalAxes(d.sketch(basis))
	}
	for _, a := range d.axes {
		left -= a.energy
	}
	floats.AddConst(max(left, 0)/float64(width-len(d.axes)), d.energy)
}

// sampleBasis returns an orthonormal basis of k evenly spaced states.
func (d *design) sampleBasis(k int) [][]float64 {
	var basis [][]float64
	for i := range k {
		v := d.standard(make([]float64, len(d.mean)), d.states[i*len(d.states)/k])
		before := floats.Norm(v, 2)
		for _, q := range basis {
			vec.AddScaled(v, -vec.Dot(q, v), q)
		}
		if length := floats.Norm(v, 2); length > 1e-4*before {
			floats.Scale(1/length, v)
			basis = append(basis, v)
		}
	}
	return basis
}

// sketch returns B, with BᵀB the Nyström approximation of the scatter matrix.
func (d *design) sketch(basis [][]float64) *mat.Dense {
	b, row := mat.NewDense(len(basis), len(d.mean), nil), make([]float64, len(d.mean))
	for _, state := range d.states {
		d.standard(row, state)
		for k, q := range basis {
			vec.AddScaled(b.RawRowView(k), vec.Dot(q, row), row)
		}
	}
	// Row k is now C q. Divide by the Cholesky factor of QᵀCQ, a row at a time.
	for k, q := range basis {
		row := b.RawRowView(k)
		for j := range k {
			earlier := b.RawRowView(j)
			vec.AddScaled(row, -vec.Dot(earlier, q), earlier)
		}
		if pivot := vec.Dot(row, q); pivot > 1e-8 {
			floats.Scale(1/math.Sqrt(pivot), row)
		} else {
			clear(row)
		}
	}
	return b
}

// principalAxes returns the eigenvectors of BᵀB, from those of the smaller BBᵀ.
func principalAxes(b *mat.Dense) []axis {
	k, width := b.Dims()
	gram := mat.NewSymDense(k, nil)
	vec.Gram(gram.RawSymmetric().Data, b.RawMatrix().Data, k, width)
	var eigen mat.EigenSym
	if !eigen.Factorize(gram, true) {
		return nil // the fit is slower without axes, but no less right
	}
	var mixtures mat.Dense
	eigen.VectorsTo(&mixtures)
	var axes []axis
	for i, energy := range eigen.Values(nil) {
		if energy < 1 {
			continue
		}
		direction := make([]float64, width)
		for j := range k {
			vec.AddScaled(direction, mixtures.At(j, i)/math.Sqrt(energy), b.RawRowView(j))
		}
		axes = append(axes, axis{direction, energy})
	}
	return axes
}
