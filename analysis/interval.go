package analysis

import (
	"math"
	"sort"
	"sync"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// estimate turns the leave-one-out values into a confidence interval and its evidence.
func (j jackknife) estimate() Estimate {
	e := Estimate{Value: j.value, Lo: math.NaN(), Hi: math.NaN(), StdErr: math.NaN(), N: j.items, Clusters: j.clusters}
	if !finite(e.Value) {
		e.Value = math.NaN()
		return e
	}
	if math.Abs(e.Value) <= roundoff {
		e.Value = 0
	}
	if e.Clusters < 2 {
		return e
	}
	stdErr, skewness := j.moments()
	if !finite(stdErr) { // one cluster holds the whole of a denominator
		return e
	}
	if stdErr == 0 && e.Clusters < MinClusters { // agreement by chance
		return e
	}
	e.StdErr = stdErr
	effective := EffectiveClusters(j.shares)
	e.Evidence = Evidence{
		EffectiveClusters: min(effective, 1+effective*(1-j.spentOnStrata), float64(e.Clusters)),
		Skewness:          skewness,
		Scale:             j.scale,
	}
	if j.null != nil {
		e.Evidence.Null, e.Evidence.SignFlipP = *j.null, j.signFlipP(*j.null)
	}

	e.Lo, e.Hi = e.Value-e.tMargin(-1), e.Value+e.tMargin(+1)
	significant := j.null != nil && e.P(*j.null) < Alpha
	e.Lo = min(e.Lo, e.Value-j.minMargin(e, -1, significant))
	e.Hi = max(e.Hi, e.Value+j.minMargin(e, +1, significant))
	if j.null != nil && !significant {
		e.Lo, e.Hi = min(e.Lo, *j.null), max(e.Hi, *j.null)
	}
	if j.lowest < j.highest {
		e.Lo, e.Hi = min(e.Value, max(e.Lo, j.lowest)), max(e.Value, min(e.Hi, j.highest))
	}
	return e
}

// moments returns the standard error and the skewness of the estimate.
func (j jackknife) moments() (stdErr, skewness float64) {
	var squares, cubes float64
	for _, without := range j.without {
		d := j.value - without
		squares, cubes = squares+d*d, cubes+d*d*d
	}
	g := float64(len(j.without))
	stdErr = math.Sqrt((g - 1) / g * squares)
	if stdErr <= roundoff {
		return 0, 0
	}
	return stdErr, cubes / (squares * math.Sqrt(squares))
}

// signFlipP flips the signs of the clusters' contributions to value − null.
func (j jackknife) signFlipP(null float64) float64 {
	if math.Abs(j.value-null) <= roundoff {
		return 1
	}
	return SignFlipP(j.signedContributions(null))
}

// signedContributions splits value − null among the clusters.
//
// A cluster whose own value is null still contributes a little if missing picks
// change its weight between the parts. That is no evidence of a sign, and so is
// set to zero, unless such changes make up most of the effect.
func (j jackknife) signedContributions(null float64) []float64 {
	effect, tied := j.value-null, 0.0
	all := make([]float64, len(j.shares))
	isTied := func(g int) bool { return math.Abs(j.alone[g]-null) <= roundoff }
	for g, share := range j.shares {
		all[g] = j.residuals[g] + share*effect
		if isTied(g) {
			tied += all[g]
		}
	}
	if tied/effect > 0.5 {
		return all
	}
	for g := range all {
		if isTied(g) {
			all[g] = 0
		}
	}
	return all
}

// minMargin is the floor under the interval's width below (side −1) or above
// (side +1) the value. Clusters that look alike give a small standard error, but
// a rare kind may not have come up. The floor is what that kind would do if it
// lay 100 points away, or at the metric's bound if that is nearer.
// Skewness, which is near 1 where one cluster stands out, shows that such a kind
// exists, and adds that share of the floor to the t interval.
//
// A significant effect keeps its sign: the floor goes at most halfway to the
// null. A continuous metric can live on a scale far below that, so it has a
// floor only where it shows no spread at all.
func (j jackknife) minMargin(e Estimate, side float64, significant bool) float64 {
	if e.StdErr == 0 && j.structural || e.StdErr > 0 && j.continuous {
		return 0
	}
	distance := j.scale
	if j.lowest < j.highest {
		distance = min(distance, max(side*(j.lowest-e.Value), side*(j.highest-e.Value)))
	}
	unseen := distance * UnseenShare(e.Evidence.EffectiveClusters)
	margin := max(unseen, e.tMargin(side)+unseen*max(0, side*e.Evidence.Skewness))
	if significant && side*(*j.null-e.Value) > 0 {
		return min(margin, math.Abs(*j.null-e.Value)/2)
	}
	return margin
}

// tMargin returns how far the t interval extends on one side.
func (e Estimate) tMargin(side float64) float64 {
	return (criticalT(e.degreesOfFreedom()) + e.skewCorrection(side)) * e.StdErr
}

// tTest returns a p-value that is below Alpha where tMargin falls short of null.
func (e Estimate) tTest(null float64) float64 {
	t := math.Abs(null-e.Value)/e.StdErr - e.skewCorrection(math.Copysign(1, null-e.Value))
	return 2 * studentsT(e.degreesOfFreedom()).CDF(-max(0, t))
}

// skewCorrection returns γ(2t² + 1)/6, with γ the skewness towards one side and t
// the critical value. It is the Cornish–Fisher term that Johnson (1978) adds to t.
// The other side, which the term would shorten, is left alone.
func (e Estimate) skewCorrection(side float64) float64 {
	t := criticalT(e.degreesOfFreedom())
	return max(0, side*e.Evidence.Skewness) * (2*t*t + 1) / 6
}

func (e Estimate) degreesOfFreedom() int {
	if e.Evidence.EffectiveClusters == 0 {
		return e.Clusters - 1
	}
	return max(1, int(math.Round(e.Evidence.EffectiveClusters))-1)
}

// EffectiveClusters returns the effective number of clusters that have these shares
// of the data: the perplexity exp(−Σ w log w). The shares add up to 1.
func EffectiveClusters(shares []float64) float64 { return math.Exp(stat.Entropy(shares)) }

// UnseenShare returns how common a kind of cluster can be if none of so many
// clusters was of that kind. It is the upper end of the 95% Jeffreys interval for
// a proportion (Brown, Cai and DasGupta 2001), or about 2.5 / clusters.
func UnseenShare(clusters float64) float64 { return unseenShare(int(math.Round(clusters))) }

// ClustersForMargin returns the fewest equal clusters that can show a difference
// in a fraction to lie within margin: 49 for 0.05.
func ClustersForMargin(margin float64) int {
	const most = 1 << 24
	return MinClusters + sort.Search(most, func(extra int) bool { return unseenShare(MinClusters+extra) <= margin })
}

func studentsT(degrees int) distuv.StudentsT { return distuv.StudentsT{Sigma: 1, Nu: float64(degrees)} }

// Quantiles are cached, since they take longer to find than a jackknife does.
var (
	criticalT = cached(func(degrees int) float64 { return studentsT(degrees).Quantile(1 - Alpha/2) })

	unseenShare = cached(func(clusters int) float64 {
		return distuv.Beta{Alpha: 0.5, Beta: float64(clusters) + 0.5}.Quantile(1 - Alpha/2)
	})
)

func cached(f func(int) float64) func(int) float64 {
	var known sync.Map
	return func(n int) float64 {
		value, ok := known.Load(n)
		if !ok {
			value = f(n)
			known.Store(n, value)
		}
		return value.(float64)
	}
}
