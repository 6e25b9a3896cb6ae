package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// StratifiedDifference returns b − a with some strata held fixed. Each cluster of the
// sums is a sampling unit, such as a question pair, and stratumOf names its stratum,
// such as its template. The confidence interval then speaks of these strata alone,
// where that of Difference by template speaks of new templates of the same kind.
//
// With d = θ − θ₍g₎ for each unit g, the variance is Σ n/(n−1) · Σ (d − d̄)², over the
// strata and then over each one's n units. There is no finite-population correction,
// so a stratum that is complete still stands for the units that it could have had.
// Strata with one unit are collapsed into one, which overstates their variance. The
// interval is widened, and P is guarded by a sign-flip test over units, as for Difference.
func StratifiedDifference(a, b *Sums, m Metric, slice Slice, stratumOf func(unit string) string) Estimate {
	byUnit := m
	byUnit.PerCluster = nil
	parts := []contributions{a.contributions(byUnit, slice), b.contributions(byUnit, slice)}
	if m.PerCluster != nil {
		for _, part := range parts {
			part.toPseudoValues(m, stratumOf)
		}
	}
	j := jackknifeOf(parts, []float64{-1, 1}, m, slice)
	j.null = new(0.0)
	for _, units := range collapse(strataOf(j.names, stratumOf)) {
		n, mean, share := float64(len(units)), 0.0, 0.0
		if n < 2 {
			continue
		}
		for _, g := range units {
			mean, share = mean+(j.value-j.without[g])/n, share+j.shares[g]
		}
		for _, g := range units {
			j.without[g] = j.value - (j.value-j.without[g]-mean)*math.Sqrt(n/(n-1))
		}
		j.spentOnStrata += share / n
	}
	return j.estimate()
}

// strataOf lists the places of each stratum's units.
func strataOf(units []string, stratumOf func(string) string) [][]int {
	var strata [][]int
	places := map[string]int{}
	for g, unit := range units {
		at, ok := places[stratumOf(unit)]
		if !ok {
			at, strata = len(strata), append(strata, nil)
			places[stratumOf(unit)] = at
		}
		strata[at] = append(strata[at], g)
	}
	return strata
}

// collapse joins the strata that have one unit.
func collapse(strata [][]int) [][]int {
	var alone []int
	for _, units := range strata {
		if len(units) == 1 {
			alone = append(alone, units[0])
		}
	}
	return append(slices.DeleteFunc(strata, func(units []int) bool { return len(units) == 1 }), alone)
}

// toPseudoValues applies PerCluster to each stratum, and shares the result among its
// units by their jackknife pseudo-values, so that the units' terms add up to it.
func (c contributions) toPseudoValues(m Metric, stratumOf func(string) string) {
	for _, units := range strataOf(c.addNames(nil), stratumOf) {
		n := float64(len(units))
		total := make([]float64, c.width)
		for _, g := range units {
			floats.Add(total, c.clusters[g].terms)
		}
		mean := make([]float64, c.width)
		for _, g := range units {
			without := floats.SubTo(make([]float64, c.width), total, c.clusters[g].terms)
			if n > 1 {
				m.PerCluster(without)
			}
			floats.AddScaled(mean, 1/n, without)
			c.clusters[g].terms = without
		}
		m.PerCluster(total)
		for _, g := range units {
			terms := c.clusters[g].terms
			for i := range terms {
				terms[i] = (total[i] + (n-1)*(mean[i]-terms[i])) / n
			}
			c.clusters[g].size = m.sizeOf(terms, 1)
		}
	}
}
