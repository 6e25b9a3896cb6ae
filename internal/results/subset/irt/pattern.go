package irt

import "math"

// The priors' precisions: one over their variances.
const (
	abilityPrecision    = 1.0
	difficultyPrecision = 1 / (2.0 * 2.0)
	logAPrecision       = 1 / (0.5 * 0.5)
)

// A pattern stands for all items with the same scores.
type pattern struct {
	scores  []float32
	items   float64
	logA, b float64
}

// logistic returns 1 / (1 + e^−z), and 1 + e^−|z|, from which the log-likelihood
// follows without overflow.
func logistic(z float64) (p, norm float64) {
	e := math.Exp(-math.Abs(z))
	if z < 0 {
		return e / (1 + e), 1 + e
	}
	return 1 / (1 + e), 1 + e
}

// A local holds one pattern's log-posterior at a point, and the Newton step
// from there.
type local struct {
	logPosterior    float64
	stepLogA, stepB float64
}

func (p *pattern) at(logA, b float64, abilities []float64) local {
	a := math.Exp(logA)
	value := -(logAPrecision*logA*logA + difficultyPrecision*b*b) / 2
	norms := 1.0
	var r, rz, w, wz, wzz float64 // sums of residuals r and variances w, times powers of the logit z
	for j, score := range p.scores {
		y := float64(score)
		if math.IsNaN(y) {
			continue
		}
		z := a * (abilities[j] - b)
		prob, norm := logistic(z)
		value += y*z - max(z, 0)
		norms *= norm
		if norms > 1e300 {
			value, norms = value-math.Log(norms), 1
		}
		residual, variance := y-prob, prob*(1-prob)
		r, rz = r+residual, rz+residual*z
		w, wz, wzz = w+variance, wz+variance*z, wzz+variance*z*z
	}
	slopeA, slopeB := rz-logAPrecision*logA, -a*r-difficultyPrecision*b

	// The expected curvature always points uphill. The observed one converges
	// faster, where it is safely positive definite.
	aa, ab, bb := wzz+logAPrecision, -a*wz, a*a*w+difficultyPrecision
	if seenAA, seenAB := aa-rz, ab+a*r; seenAA*bb-seenAB*seenAB > (aa*bb-ab*ab)/10 {
		aa, ab = seenAA, seenAB
	}
	determinant := aa*bb - ab*ab
	return local{
		logPosterior: value - math.Log(norms),
		stepLogA:     (bb*slopeA - ab*slopeB) / determinant,
		stepB:        (aa*slopeB - ab*slopeA) / determinant,
	}
}

// improve takes one Newton step, halved until it goes uphill, and returns its size.
func (p *pattern) improve(abilities []float64) float64 {
	const surelyUphill = 0.01 // the posterior is quadratic over so short a step
	here := p.at(p.logA, p.b, abilities)
	size := max(math.Abs(here.stepLogA), math.Abs(here.stepB))
	for share := min(1, 1/size); ; share /= 2 {
		logA, b := p.logA+share*here.stepLogA, p.b+share*here.stepB
		if share*size < surelyUphill || p.at(logA, b, abilities).logPosterior >= here.logPosterior {
			p.logA, p.b = logA, b
			return share * size
		}
	}
}

// addDerivatives adds the pattern's part of the log-likelihood's gradient and curvature
// in each ability.
func (p *pattern) addDerivatives(abilities, slopes, curvatures []float64) {
	a := math.Exp(p.logA)
	for j, score := range p.scores {
		if y := float64(score); !math.IsNaN(y) {
			prob, _ := logistic(a * (abilities[j] - p.b))
			slopes[j] += p.items * a * (y - prob)
			curvatures[j] += p.items * a * a * prob * (1 - prob)
		}
	}
}
