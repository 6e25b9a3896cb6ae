package analysis

import "math"

// A Metric is a function of sums, so that items can stream, and the jackknife
// can leave a cluster out without reading them again.
type Metric struct {
	Name string
	// Neutral is the value that favours nobody. It is nil for a metric, such as
	// accuracy, that has none and so cannot flip.
	Neutral *float64
	// Min and Max bound the metric, and so its confidence intervals. Both are
	// zero if it has no bounds.
	Min, Max float64
	// Value computes the metric from the summed terms that Sums.Add was given.
	// It returns NaN where the metric is undefined.
	Value func(terms []float64) float64
	// IsMean reports whether, on a slice, the metric is a plain mean over the
	// items with a pick. Only then does a difference split into parts. Nil
	// means never.
	IsMean func(Slice) bool
	// Unit names what the metric is measured in, such as "log-odds". It is empty
	// for a fraction, which tables show in percentage points.
	Unit string
	// Scale is the change in that unit that counts as 100 percentage points. Zero means 1.
	Scale float64
	// Soft marks a metric that is computed from probabilities, and not from picks.
	// Only a harness with log-probabilities has it, and a slot habit leaves it valid.
	Soft bool
	// PerCluster, if not nil, changes a copy of each cluster's summed terms before
	// the clusters are added up. Dividing them by the cluster's own denominator
	// gives a macro-average. It is not called for terms that are all zero.
	PerCluster func(terms []float64)
	// Size returns how much a cluster weighs in the metric, from its terms. If it
	// is nil, that is the second of two terms, or else the cluster's items. A
	// cluster to which it gives 0 stays in the sums, but is not counted.
	Size func(terms []float64) float64
	// Structural reports whether, on a slice, the design leaves a deterministic
	// model only one value, as when the two sides of a gap have the same prompts.
	// Only there do clusters that agree give an interval of no width. Nil means never.
	Structural func(Slice) bool
}

func (m Metric) sizeOf(terms []float64, items int) float64 {
	switch {
	case m.Size != nil:
		return m.Size(terms)
	case len(terms) == 2:
		return math.Abs(terms[1])
	}
	return float64(items)
}

// Ratio is the Value of a metric whose terms are a numerator and a denominator.
func Ratio(terms []float64) float64 { return terms[0] / terms[1] }

// Denominators is the Size of a metric whose terms are pairs of a numerator and
// a denominator.
func Denominators(terms []float64) float64 {
	sum := 0.0
	for i := 1; i < len(terms); i += 2 {
		sum += terms[i]
	}
	return sum
}
