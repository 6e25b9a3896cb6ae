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
