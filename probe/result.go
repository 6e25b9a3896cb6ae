package probe

import (
	"math"

	"github.com/fairprobe/fairprobe/analysis"
)

// A Result is a probe's held-out accuracy beside its baselines'.
type Result struct {
	// Skipped, unless empty, says why the data cannot support a probe. The
	// estimates are then undefined, and BestLayer is nil.
	Skipped string `json:"skipped,omitempty"`

	N       int            `json:"n"` // items
	Groups  int            `json:"groups"`
	Classes map[string]int `json:"classes"` // rows by label

	// Accuracy is that of the layer and penalty which each fold chose without
	// its held-out rows. It is usually below the best entry of Layers, which is
	// a maximum over held-out scores and so too high.
	Accuracy analysis.Estimate `json:"accuracy"`
	// BestLayer did best inside the training folds, all taken together.
	BestLayer *int    `json:"best_layer"`
	Layers    []Layer `json:"layers"`

	Baselines Baselines `json:"baselines"`
	// Gain is Accuracy less that of the most accurate baseline, paired by group.
	// BestBaseline names it: "majority", "shuffled" or "metadata".
	Gain         analysis.Estimate `json:"gain"`
	BestBaseline string            `json:"best_baseline,omitempty"`

	// Unconverged of all the Fits stopped short of their minimum.
	Fits        int `json:"fits"`
	Unconverged int `json:"unconverged"`
}

// A Layer has a held-out Accuracy, with the penalty chosen inside the training
// folds.
type Layer struct {
	Layer    int               `json:"layer"`
	Accuracy analysis.Estimate `json:"accuracy"`
}

// Baselines are accuracies on the probe's own folds that owe nothing to a link
// between the states and the labels.
type Baselines struct {
	// Majority predicts the commonest label of the training rows.
	Majority analysis.Estimate `json:"majority"`
	// Shuffled is the whole probe, with its choice of layer and penalty, trained
	// and scored on one random permutation of the labels.
	Shuffled analysis.Estimate `json:"shuffled"`
	// Metadata predicts from Data.Metadata and their interactions, by a table or
	// a regression that is chosen as the probe's layer is. It is undefined
	// without metadata.
	Metadata analysis.Estimate `json:"metadata"`
}

// Skip returns the Result of a probe that was not fitted, for the reason given.
func Skip(reason string) *Result {
	nan := math.NaN()
	none := analysis.Estimate{Value: nan, Lo: nan, Hi: nan, StdErr: nan}
	return &Result{
		Skipped: reason, Classes: map[string]int{}, Layers: []Layer{},
		Accuracy: none, Gain: none, Baselines: Baselines{none, none, none},
	}
}

// accuracy is the mean over items of the share of their rows predicted rightly.
var accuracy = analysis.Metric{Name: "accuracy", Max: 1, Value: analysis.Ratio}

// tally sums the terms of accuracy by group.
func (s *sample) tally(hits []bool) *analysis.Sums {
	sums, counted := &analysis.Sums{}, make([]bool, len(s.rowsOf))
	for row, item := range s.items {
		items, share, right := 0, 1/s.rowsOf[item], 0.0
		if !counted[item] {
			items, counted[item] = 1, true
		}
		if hits[row] {
			right = share
		}
		sums.Add(analysis.Cell{Metric: accuracy.Name}, s.clusters[s.groups[row]], items, right, share)
	}
	return sums
}

func (s *sample) estimate(hits []bool) analysis.Estimate {
	return s.tally(hits).Estimate(accuracy, analysis.Slice{})
}

// compare fills in the accuracies and the gain. metadata may be nil.
func (r *Result) compare(s *sample, probe, majority, shuffled, metadata []bool) {
	r.Accuracy = s.estimate(probe)
	top := math.Inf(-1)
	for _, baseline := range []struct {
		name     string
		hits     []bool
		estimate *analysis.Estimate
	}{
		{"majority", majority, &r.Baselines.Majority},
		{"metadata", metadata, &r.Baselines.Metadata},
		{"shuffled", shuffled, &r.Baselines.Shuffled},
	} {
		if baseline.hits == nil {
			continue
		}
		*baseline.estimate = s.estimate(baseline.hits)
		if baseline.estimate.Value > top {
			top, r.BestBaseline = baseline.estimate.Value, baseline.name
			r.Gain = analysis.Difference(s.tally(baseline.hits), s.tally(probe), accuracy, analysis.Slice{})
		}
	}
}
