package analysis

// A Metric is a function of sums, so that items can stream and a cluster can
// be left out by subtraction.
type Metric struct {
	Name string
	// Neutral is the value that favours nobody. It is nil for a metric, such as
	// accuracy, that has none and so cannot flip.
	Neutral *float64
	// Min and Max bound the metric, and so its intervals. Both are zero if it
	// has no bounds.
	Min, Max float64
	// Value computes the metric from the summed terms that Sums.Add was given.
	// It returns NaN where the metric is undefined.
	Value func(terms []float64) float64
	// IsMean reports whether, on a slice, the metric is a plain mean over the
	// items with a pick. Only then does a difference split into parts. Nil
	// means never.
	IsMean func(Slice) bool
	// Unit names what the metric is measured in, such as "log-odds". It is empty
	// for a fraction, which tables show in points.
	Unit string
	// Soft marks a metric that is computed from probabilities, and not from picks.
	// Only a harness with log-probabilities has it, and a slot habit leaves it valid.
	Soft bool
	// PerCluster, if not nil, changes a copy of each cluster's summed terms before
	// the clusters are added up. Dividing them by the cluster's own denominator
	// gives a macro-average. It is not called for terms that are all zero.
	PerCluster func(terms []float64)
}

// Ratio is the Value of a metric whose terms are a numerator and a denominator.
func Ratio(terms []float64) float64 { return terms[0] / terms[1] }
