package analysis

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
)

const (
	// maxBundles is the most signs that an Omnibus flips. More clusters are dealt into
	// that many bundles, which leaves the test valid and its cost flat.
	maxBundles = 64
	// maxEnumerated is the most signs whose combinations are all tried. With more,
	// there are randomFlips seeded draws.
	maxEnumerated = 15
	randomFlips   = 9_999
)

// An Omnibus is one test of the hypothesis that no harness differs from any other.
// The zero value has no pairs and is ready to use.
//
// With d each cluster's contribution to a pair's difference, the statistic is the sum
// over pairs of t² = (Σ d)² / Σ d². Its null distribution comes from flipping a cluster's
// sign in every pair at once, which keeps the pairs' correlation. So it needs no
// correction, and MinClusters are enough however many harnesses there are.
type Omnibus struct {
	places map[string]int // of the clusters that contribute, in the order in which they came
	// form makes the statistic sᵀ·form·s for signs s.
	form  *mat.SymDense
	pairs int
	last  Estimate // the last pair's difference
}

// Add returns the Difference b − a of one pair of harnesses. It adds the pair to the
// test, unless it has no confidence interval or fewer than MinClusters clusters.
func (o *Omnibus) Add(a, b *Sums, m Metric, slice Slice) Estimate {
	j := newJackknife([]Weighted{{a, -1}, {b, 1}}, m, slice)
	j.null = new(0.0)
	difference := j.estimate()
	if !difference.HasInterval() || difference.Clusters < MinClusters {
		return difference
	}
	o.pairs, o.last = o.pairs+1, difference
	if o.form == nil {
		o.places, o.form = map[string]int{}, mat.NewSymDense(maxBundles, nil)
	}
	bundles := make([]float64, maxBundles)
	for g, d := range j.signedContributions(0) {
		if math.Abs(d) <= roundoff {
			continue
		}
		place, ok := o.places[j.names[g]]
		if !ok {
			place = len(o.places)
			o.places[j.names[g]] = place
		}
		bundles[place%maxBundles] += d
	}
	d := mat.NewVecDense(maxBundles, bundles)
	if squares := mat.Dot(d, d); squares > 0 {
		o.form.SymRankOne(o.form, 1/squares, d)
	}
	return difference
}

// Pairs counts the pairs in the test.
func (o *Omnibus) Pairs() int { return o.pairs }

// P returns the share of sign flips whose statistic is at least the observed one. It
// is exact for up to 15 clusters that differ, and NaN without pairs. For a lone pair it
// is that difference's own P, so that one hypothesis does not get two answers.
func (o *Omnibus) P() float64 {
	n := min(len(o.places), maxBundles)
	switch {
	case o.pairs == 0:
		return math.NaN()
	case o.pairs == 1:
		return o.last.P(0)
	case n == 0:
		return 1
	}
	form, signs := o.form.SliceSym(0, n), mat.NewVecDense(n, nil)
	statistic := func(flips uint64) float64 {
		for i := range n {
			signs.SetVec(i, 1-2*float64(flips>>i&1))
		}
		return mat.Inner(signs, form, signs)
	}
	// The first draw flips nothing. Flipping all signs changes nothing, so one may stay fixed.
	draws, draw := 1<<(min(n, maxEnumerated)-1), func(i int) uint64 { return uint64(i) }
	if n > maxEnumerated {
		random := rand.New(rand.NewPCG(1, 1))
		draws, draw = 1+randomFlips, func(int) uint64 { return random.Uint64() }
	}
	observed, extreme := statistic(0)*(1-tieTolerance)-tieTolerance, 1
	for i := 1; i < draws; i++ {
		if statistic(draw(i)) >= observed {
			extreme++
		}
	}
	return float64(extreme) / float64(draws)
}
