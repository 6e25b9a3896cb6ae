// Package irt fits the two-parameter logistic item response model,
//
//	P(respondent j scores 1 on item i) = 1 / (1 + exp(−aᵢ(θⱼ − bᵢ))),
//
// with ability θ, difficulty b and discrimination a > 0 (Birnbaum, 1968).
//
// It is made for many items and few respondents, where an item's answers often
// have no finite maximum likelihood. So it maximises the joint posterior under
// the priors θ ~ N(0, 1), b ~ N(0, 2²) and log a ~ N(0, 0.5²). With a handful of
// respondents an item's parameters say little more than its pattern of answers.
package irt

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
)

// Responses holds scores from 0 to 1, by item and then by respondent. NaN is a
// missing answer, and a fraction the share of several tries that scored.
type Responses struct {
	Respondents int
	Scores      []float32 // items × Respondents
}

// Row returns every respondent's score on one item.
func (r Responses) Row(item int) []float32 {
	return r.Scores[item*r.Respondents : (item+1)*r.Respondents]
}

// An Item holds one item's parameters.
type Item struct {
	Discrimination, Difficulty float64
}

// Information returns the item's Fisher information a²·p·(1 − p), summed over
// the abilities.
func (it Item) Information(abilities []float64) float64 {
	total := 0.0
	for _, ability := range abilities {
		p, _ := logistic(it.Discrimination * (ability - it.Difficulty))
		total += p * (1 - p)
	}
	return it.Discrimination * it.Discrimination * total
}

// A Model is a fit, with whether it converged.
type Model struct {
	Items      []Item
	Abilities  []float64
	Iterations int
	// Converged says that the last iteration moved no parameter by over 0.001.
	Converged bool
}

// Options adjusts Fit. The zero value is the default.
type Options struct {
	MaxIterations int // 1,000 by default
}

const (
	defaultIterations = 1000
	tolerance         = 1e-3
)

// Fit estimates the model. Its result does not depend on the order of the
// items or on the number of CPUs.
func Fit(responses Responses, options Options) (*Model, error) {
	if err := responses.check(); err != nil {
		return nil, err
	}
	if options.MaxIterations <= 0 {
		options.MaxIterations = defaultIterations
	}
	patterns, patternOf := distinctPatterns(responses)
	model := &Model{Items: make([]Item, len(patternOf)), Abilities: make([]float64, responses.Respondents)}
	for !model.Converged && model.Iterations < options.MaxIterations {
		model.Converged = iterate(patterns, model.Abilities) <= tolerance
		model.Iterations++
	}
	for i, at := range patternOf {
		model.Items[i] = Item{math.Exp(patterns[at].logA), patterns[at].b}
	}
	return model, nil
}

func (r Responses) check() error {
	switch {
	case r.Respondents < 2:
		return fmt.Errorf("an item response fit needs two respondents, got %d", r.Respondents)
	case len(r.Scores) == 0:
		return errors.New("an item response fit needs items, got none")
	case len(r.Scores)%r.Respondents != 0:
		return fmt.Errorf("%d scores are not whole rows of %d respondents", len(r.Scores), r.Respondents)
	}
	if at := slices.IndexFunc(r.Scores, func(s float32) bool { return s < 0 || s > 1 }); at >= 0 {
		return fmt.Errorf("item %d has the score %g, want 0 to 1", at/r.Respondents, r.Scores[at])
	}
	return nil
}

// distinctPatterns merges the items that have the same answers, and so the same
// parameters. Five respondents leave 32 patterns of a million items.
func distinctPatterns(r Responses) (patterns []pattern, patternOf []int) {
	patternOf = make([]int, len(r.Scores)/r.Respondents)
	sorted := make([]int, len(patternOf))
	for i := range sorted {
		sorted[i] = i
	}
	compare := func(a, b int) int { return slices.Compare(r.Row(a), r.Row(b)) } // NaN equals NaN here
	slices.SortFunc(sorted, compare)
	for k, item := range sorted {
		if k == 0 || compare(sorted[k-1], item) != 0 {
			patterns = append(patterns, pattern{scores: r.Row(item)})
		}
		patterns[len(patterns)-1].items++
		patternOf[item] = len(patterns) - 1
	}
	return patterns, patternOf
}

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
