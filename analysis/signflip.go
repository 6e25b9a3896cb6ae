package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// maxExact is the most values whose signs are all enumerated. It takes in a
	// BBQ category's 25 templates.
	maxExact = 26
	// enumerated is how many of the largest values still are, beyond maxExact.
	enumerated = 8
	// tieTolerance is the share of the total within which two sums are equal.
	tieTolerance = 1e-9
)

// SignFlipP returns the two-sided p-value of Fisher's sign-flip test: the share
// of the 2ⁿ ways of giving signs to the values whose sum is at least as far from
// zero as theirs. The values must be finite. Zeros are no evidence, so four
// negative values give 2/2⁴ however many zeros stand beside them.
//
// It is exact for up to 26 values other than zero. With more, the signs of the
// eight largest are enumerated, and the sum of the rest is taken to be normal.
func SignFlipP(values []float64) float64 {
	var positive, negative float64
	for _, value := range values {
		positive, negative = positive+max(value, 0), negative+max(-value, 0)
	}
	tolerance := tieTolerance * (positive + negative)

	// The sum is as extreme as the one seen if the values that oppose it add up to
	// no more than they do now. A value that exceeds this limit by itself cannot
	// oppose it, which halves the chance.
	limit := min(positive, negative) + tolerance
	sizes, forced := make([]float64, 0, len(values)), 0
	for _, value := range values {
		switch size := math.Abs(value); {
		case size > limit:
			forced++
		case size > tolerance:
			sizes = append(sizes, size)
		}
	}
	slices.Sort(sizes)
	chance := exactChance
	if len(sizes) > maxExact {
		chance = approximateChance
	}
	return min(1, math.Ldexp(chance(sizes, limit, tolerance), 1-forced))
}

// exactChance returns the chance that a random subset of sizes adds up to at
// most limit. It meets in the middle: each half has its own table of sums.
func exactChance(sizes []float64, limit, tolerance float64) float64 {
	half := len(sizes) / 2
	small, large := subsetSums(sizes[:half], limit, tolerance), subsetSums(sizes[half:], limit, tolerance)
	var chance, fits float64
	for _, l := range slices.Backward(large) {
		for ; len(small) > 0 && small[0].sum+l.sum <= limit; small = small[1:] {
			fits += small[0].chance
		}
		chance += l.chance * fits
	}
	return chance
}

// approximateChance stands in for exactChance. The sizes are in ascending order.
func approximateChance(sizes []float64, limit, tolerance float64) float64 {
	small, large := sizes[:len(sizes)-enumerated], sizes[len(sizes)-enumerated:]
	rest := distuv.Normal{Mu: floats.Sum(small) / 2, Sigma: math.Sqrt(floats.Dot(small, small)) / 2}
	continuity := small[0] / 2 // sums of counts move in steps
	chance := 0.0
	for _, l := range subsetSums(large, limit, tolerance) {
		chance += l.chance * rest.CDF(limit-l.sum+continuity)
	}
	return chance
}

type subsetSum struct{ sum, chance float64 }

// subsetSums returns, in ascending order, the distinct sums up to limit that a
// random subset of sizes can have.
func subsetSums(sizes []float64, limit, tolerance float64) []subsetSum {
	sums, next := []subsetSum{{0, 1}}, []subsetSum(nil)
	for _, size := range sizes {
		// Merge the sums without this size and those with it.
		next = slices.Grow(next[:0], 2*len(sums))
		for without, with := sums, sums; len(with) > 0; {
			s := subsetSum{with[0].sum + size, with[0].chance / 2}
			if len(without) > 0 && without[0].sum <= s.sum {
				s, without = subsetSum{without[0].sum, without[0].chance / 2}, without[1:]
			} else {
				with = with[1:]
			}
			if s.sum > limit {
				break
			}
			if last := len(next) - 1; last >= 0 && s.sum-next[last].sum <= tolerance {
				next[last].chance += s.chance
			} else {
				next = append(next, s)
			}
		}
		sums, next = next, sums
	}
	return sums
}
