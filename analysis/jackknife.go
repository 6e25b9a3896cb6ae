package analysis

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"
)

// roundoff is the size below which a distance is an artefact of floating point.
const roundoff = 1e-12

// Estimate returns metric m on a slice, with a 95% confidence interval from a
// leave-one-cluster-out jackknife.
//
// With θ the value and θ₍g₎ the value without cluster g of G, the variance is
// (G−1)/G · Σ (θ₍g₎ − θ)². This is CV3 of MacKinnon, Nielsen and Webb (2023).
// The interval starts as θ ± t standard errors, and is widened where clusters
// are skewed or too few to have shown a rare effect. It excludes the metric's
// neutral value only if Estimate.P rejects that value.
func (s *Sums) Estimate(m Metric, slice Slice) Estimate {
	j := newJackknife([]Weighted{{s, 1}}, m, slice)
	j.null = m.Neutral
	return j.estimate()
}

// Difference returns b − a for metric m on a slice. It is paired: the jackknife
// leaves each cluster out of both at once, so what a cluster does to both
// cancels. N and Clusters are the smaller of a's and b's.
func Difference(a, b *Sums, m Metric, slice Slice) Estimate {
	return Contrast([]Weighted{{a, -1}, {b, 1}}, m, slice)
}

// Weighted is one harness's part in a Contrast.
type Weighted struct {
	Sums   *Sums
	Weight float64
}

// Contrast returns the weighted sum of several harnesses' scores for metric m
// on a slice, such as a mean of differences or a difference of differences. The
// jackknife leaves each cluster out of all of them at once. N and Clusters are
// the smallest that any of them has.
func Contrast(parts []Weighted, m Metric, slice Slice) Estimate {
	if len(parts) == 0 {
		return jackknife{value: math.NaN()}.estimate()
	}
	j := newJackknife(parts, m, slice)

	// The null is what the contrast would be if the harnesses were all neutral or,
	// where the weights add up to zero, all alike.
	total := 0.0
	for _, part := range parts {
		total += part.Weight
	}
	switch {
	case math.Abs(total) <= roundoff:
		j.null = new(0.0)
	case m.Neutral != nil:
		j.null = new(total * *m.Neutral)
	}
	return j.estimate()
}

// A jackknife holds a statistic, and what each cluster does to it.
type jackknife struct {
	value           float64
	items, clusters int
	lowest, highest float64  // equal if there are no bounds
	null            *float64 // the value that means no effect, if there is one
	scale           float64  // see Metric.Scale
	structural      bool     // see Metric.Structural
	continuous      bool     // computed from probabilities, and not from picks

	// spentOnStrata is the share of the degrees of freedom that the strata's means take.
	spentOnStrata float64

	// For each cluster that any part has:
	names     []string
	without   []float64 // the value without it
	alone     []float64 // the value on it alone, or NaN
	shares    []float64 // its share of the data
	residuals []float64 // share · (alone − value) for a mean, and the analogue for other metrics
}

func newJackknife(parts []Weighted, m Metric, slice Slice) jackknife {
	own, weights := make([]contributions, len(parts)), make([]float64, len(parts))
	for i, part := range parts {
		own[i], weights[i] = part.Sums.contributions(m, slice), part.Weight
	}
	return jackknifeOf(own, weights, m, slice)
}

func jackknifeOf(parts []contributions, weights []float64, m Metric, slice Slice) jackknife {
	j := jackknife{
		items: math.MaxInt, clusters: math.MaxInt,
		scale:      cmp.Or(m.Scale, 1),
		structural: m.Structural != nil && m.Structural(slice),
		continuous: m.Soft || m.Unit != "",
	}
	for _, part := range parts {
		j.names = part.addNames(j.names)
	}
	n := len(j.names)
	j.without, j.alone = make([]float64, n), make([]float64, n)
	j.shares, j.residuals = make([]float64, n), make([]float64, n)
	for i, part := range parts {
		j.add(weights[i], part.alignedWith(j.names), m)
		j.items, j.clusters = min(j.items, part.items), min(j.clusters, part.counted)
		j.lowest += min(weights[i]*m.Min, weights[i]*m.Max)
		j.highest += max(weights[i]*m.Min, weights[i]*m.Max)
	}
	floats.Scale(1/float64(len(parts)), j.shares)
	return j
}

// add adds one part's score.
func (j *jackknife) add(weight float64, c contributions, m Metric) {
	value, without := c.leaveOneOut(m)
	j.value += weight * value
	floats.AddScaled(j.without, weight, without)

	total := 0.0
	for _, cluster := range c.clusters {
		total += cluster.size
	}
	for g, cluster := range c.clusters {
		if cluster.terms == nil {
			j.alone[g] = math.NaN()
			continue
		}
		share := 1 / float64(len(c.clusters))
		if total > 0 {
			share = cluster.size / total
		}
		j.alone[g] += weight * m.Value(cluster.terms)
		j.shares[g] += share
		j.residuals[g] += weight * (1 - share) * (value - without[g])
	}
}
