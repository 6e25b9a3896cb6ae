package probe

import (
	"cmp"
	"math"
	"slices"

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

// pairs weighs the pairs of a row in a class with one outside it.
type pairs struct{ right, all float64 }

// auc returns sums whose mean is Quality.AUC, and whose jackknife is its jackknife.
func (s *sample) auc(f *predictions, labels []int, folds []fold) *analysis.Sums {
	return s.byGroup(s.pseudoAUCs(f, labels, folds))
}

func (s *sample) byGroup(values []float64) *analysis.Sums {
	sums, items := &analysis.Sums{}, distinct(s.groups, s.items)
	for g, value := range values {
		sums.Add(analysis.Cell{Metric: mean.Name}, s.clusters[g], items[g], value, 1)
	}
	return sums
}

// pseudoAUCs returns each group's jackknife pseudo-value, recentred on the AUC,
// or nil if there is no pair. Pairs are formed within each fold, since two fits'
// probabilities are not on one scale.
func (s *sample) pseudoAUCs(f *predictions, labels []int, folds []fold) []float64 {
	groups := len(s.clusters)
	value, without, classes := 0.0, make([]float64, groups), 0.0
	for class := range f.classes {
		total, lost := s.countPairs(f, labels, folds, class)
		if total.all == 0 {
			continue
		}
		classes++
		value += total.right / total.all
		for g, own := range lost {
			if rest := total.all - own.all; rest > 1e-9*total.all {
				without[g] += (total.right - own.right) / rest
			} else {
				without[g] += 0.5 // without this group nothing is known of the class
			}
		}
	}
	if classes == 0 {
		return nil
	}
	centre, pseudo := floats.Sum(without)/float64(groups), make([]float64, groups)
	for g := range pseudo {
		pseudo[g] = (value + float64(groups-1)*(centre-without[g])) / classes
	}
	return pseudo
}

// countPairs returns all the pairs for one class, and those that each group is part of.
func (s *sample) countPairs(f *predictions, labels []int, folds []fold, class int) (total pairs, byGroup []pairs) {
	byGroup = make([]pairs, len(s.clusters))
	for _, fold := range folds {
		members := map[int][]int{}
		s.rankPairs(f, labels, fold.test, class, func(row int, own pairs) {
			g := s.groups[row]
			members[g] = append(members[g], row)
			total.right, total.all = total.right+own.right/2, total.all+own.all/2
			byGroup[g].right, byGroup[g].all = byGroup[g].right+own.right, byGroup[g].all+own.all
		})
		for g, inside := range members { // a pair within a group was counted twice
			s.rankPairs(f, labels, inside, class, func(_ int, own pairs) {
				byGroup[g].right, byGroup[g].all = byGroup[g].right-own.right/2, byGroup[g].all-own.all/2
			})
		}
	}
	return total, byGroup
}

// rankPairs gives each of rows the pairs that it forms with the others.
func (s *sample) rankPairs(f *predictions, labels, rows []int, class int, use func(row int, own pairs)) {
	const in, out = 1, 0
	side := func(row int) int { return int(indicator(labels[row] == class)) }
	// The log-odds still rank rows whose probabilities have rounded to 1.
	odds := make(map[int]float64, len(rows))
	var all, below [2]float64
	for _, row := range rows {
		p := f.at(row)
		odds[row] = math.Log(p[class]) - math.Log(floats.Sum(p[:class])+floats.Sum(p[class+1:]))
		all[side(row)] += s.share(row)
	}
	rows = slices.SortedStableFunc(slices.Values(rows), func(a, b int) int { return cmp.Compare(odds[a], odds[b]) })
	for len(rows) > 0 {
		var tied [2]float64
		n := 0
		for ; n < len(rows) && cmp.Compare(odds[rows[n]], odds[rows[0]]) == 0; n++ {
			tied[side(rows[n])] += s.share(rows[n])
		}
		for _, row := range rows[:n] {
			if side(row) == in {
				use(row, pairs{s.share(row) * (below[out] + tied[out]/2), s.share(row) * all[out]})
			} else {
				use(row, pairs{s.share(row) * (all[in] - below[in] - tied[in]/2), s.share(row) * all[in]})
			}
		}
		below[in], below[out], rows = below[in]+tied[in], below[out]+tied[out], rows[n:]
	}
}
