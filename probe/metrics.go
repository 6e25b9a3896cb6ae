package probe

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/fairprobe/fairprobe/analysis"
)

// Quality says how good held-out probabilities are, beyond their accuracy.
type Quality struct {
	// AUC is the chance that a row of a class is given a higher probability of it
	// than a row of another class is, ties counting half: 0.5 is chance. Only rows
	// scored by the same fit are compared. With more than two classes, it is the
	// mean over them of each against the rest.
	AUC analysis.Estimate `json:"auc"`
	// Brier is the mean of ½ Σₖ (pₖ − yₖ)², which for two classes is the usual
	// (p − y)² of Brier (1950). Lower is better.
	Brier analysis.Estimate `json:"brier"`
	// ECE is the expected calibration error of Guo et al. (2017): the mean over
	// Reliability of |Accuracy − Confidence|, weighted by Items. Noise raises it.
	ECE         *float64 `json:"ece"`
	Reliability []Bin    `json:"reliability,omitempty"`
}

// A Bin holds the predictions whose highest probability is in one tenth of the
// range. Their Accuracy equals their mean Confidence if they are calibrated.
type Bin struct {
	From       float64           `json:"from"`
	To         float64           `json:"to"`
	Items      float64           `json:"items"` // an item's rows may fall in several bins
	Confidence float64           `json:"confidence"`
	Accuracy   analysis.Estimate `json:"accuracy"`
}

// mean is the mean over items of a number between 0 and 1.
var mean = analysis.Metric{Name: "mean", Max: 1, Value: analysis.Ratio}

func meanOf(sums *analysis.Sums) analysis.Estimate { return sums.Estimate(mean, analysis.Slice{}) }

// gain returns b − a, paired by group.
func gain(a, b *analysis.Sums) analysis.Estimate {
	return analysis.Difference(a, b, mean, analysis.Slice{})
}

// share is a row's part of its item.
func (s *sample) share(row int) float64 { return 1 / s.rowsOf[s.items[row]] }

// sum gathers by group the terms of the mean of a value over some rows.
func (s *sample) sum(rows []int, value func(row int) float64) *analysis.Sums {
	sums, counted := &analysis.Sums{}, map[int]bool{}
	for _, row := range rows {
		items := 0
		if item := s.items[row]; !counted[item] {
			items, counted[item] = 1, true
		}
		cluster, share := s.clusters[s.groups[row]], s.share(row)
		sums.Add(analysis.Cell{Metric: mean.Name}, cluster, items, share*value(row), share)
	}
	return sums
}

func (s *sample) hitSumsOn(rows []int, hits []bool) *analysis.Sums {
	return s.sum(rows, func(row int) float64 { return indicator(hits[row]) })
}

func (s *sample) hitSums(hits []bool) *analysis.Sums { return s.hitSumsOn(indices(len(hits)), hits) }

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (s *sample) quality(f *predictions, labels []int, auc *analysis.Sums) Quality {
	q := Quality{AUC: meanOf(auc), ECE: new(0.0)}
	q.Brier = meanOf(s.sum(indices(len(labels)), func(row int) float64 {
		p := f.at(row)
		return (floats.Dot(p, p) - 2*p[labels[row]] + 1) / 2
	}))

	const bins = 10
	var rowsIn [bins][]int
	confidence := func(row int) float64 { return floats.Max(f.at(row)) }
	for row := range labels {
		bin := min(int(confidence(row)*bins), bins-1)
		rowsIn[bin] = append(rowsIn[bin], row)
	}
	for i, rows := range rowsIn {
		if rows == nil {
			continue
		}
		bin := Bin{From: float64(i) / bins, To: float64(i+1) / bins}
		bin.Confidence, bin.Accuracy = meanOf(s.sum(rows, confidence)).Value, meanOf(s.hitSumsOn(rows, f.hits))
		for _, row := range rows {
			bin.Items += s.share(row)
		}
		*q.ECE += bin.Items / float64(len(s.rowsOf)) * math.Abs(bin.Accuracy.Value-bin.Confidence)
		q.Reliability = append(q.Reliability, bin)
	}
	return q
}
