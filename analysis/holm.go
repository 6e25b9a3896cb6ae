package analysis

import (
	"cmp"
	"math"
	"slices"
)

// Holm returns p-values adjusted for their number by Holm's (1979) step-down
// method: the i-th smallest of k, counted from 0, is multiplied by k − i, and
// none falls below a smaller one's result. A NaN is no test: it stays NaN and
// does not count.
func Holm(p []float64) []float64 {
	var tests []int
	for i := range p {
		if !math.IsNaN(p[i]) {
			tests = append(tests, i)
		}
	}
	slices.SortFunc(tests, func(i, j int) int { return cmp.Compare(p[i], p[j]) })
	adjusted := slices.Clone(p)
	highest := 0.0
	for rank, i := range tests {
		highest = max(highest, min(1, float64(len(tests)-rank)*p[i]))
		adjusted[i] = highest
	}
	return adjusted
}
