package probe

import (
	"math"
	"math/rand/v2"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/probe/internal/vec"
)

// findOnsets takes each layer's hits, its pseudo-values of the AUC less chance's,
// and the text baseline, which may be nil. Readability goes by the AUC, since
// accuracy hides what is known of a rare label.
func (r *Result) findOnsets(s *sample, hits [][]bool, aboveChance [][]float64, text *predictions) {
	aboveText := make([][]float64, len(hits))
	for l := range hits {
		aboveText[l] = make([]float64, len(s.clusters))
		for row, g := range s.groups {
			if text != nil {
				aboveText[l][g] += s.share(row) * (indicator(hits[l][row]) - indicator(text.hits[row]))
			}
		}
	}
	r.ReadableFrom, r.BeatsTextFrom = r.firstAboveZero(aboveChance), r.firstAboveZero(aboveText)
}

// firstAboveZero takes a term for each layer and group, and returns the lowest
// layer whose terms are above zero, or nil. It is a one-sided test at 5% over all
// layers together: each t statistic is set against the highest that any layer
// gets when the groups' signs are flipped at random (Westfall and Young 1993).
// Unlike Holm's correction, that does not pay twice for layers that are alike.
//
// The terms take each fit as given. But a chance likeness between two folds helps
// each to predict the other, and so counts twice: where there is nothing to find,
// the variance is up to double what the terms show. The test allows for that.
func (r *Result) firstAboveZero(terms [][]float64) *int {
	const flips = 2000
	groups := len(terms[0])
	if groups < analysis.MinClusters {
		return nil
	}
	signs, squares := make([]float64, groups), make([]float64, len(terms))
	for l, own := range terms {
		squares[l] = vec.Dot(own, own)
	}
	t := func(l int) float64 {
		const roundoff = 1e-18
		sum, n := vec.Dot(signs, terms[l]), float64(groups)
		if squares[l] < roundoff {
			return 0
		}
		return sum / math.Sqrt(max(squares[l]-sum*sum/n, roundoff)*n/(n-1))
	}

	observed, exceeded := make([]float64, len(terms)), make([]int, len(terms))
	for g := range signs {
		signs[g] = 1
	}
	for l := range terms {
		observed[l] = t(l) / math.Sqrt2
	}
	rng := rand.New(rand.NewPCG(0, 0))
	for range flips {
		for g := range signs {
			signs[g] = float64(2*rng.IntN(2) - 1)
		}
		highest := 0.0
		for l := range terms {
			highest = max(highest, t(l))
		}
		for l := range terms {
			if highest >= observed[l] {
				exceeded[l]++
			}
		}
	}
	var first *int
	for l, layer := range r.Layers {
		if exceeded[l] < analysis.Alpha*flips && (first == nil || layer.Layer < *first) {
			first = &layer.Layer
		}
	}
	return first
}
