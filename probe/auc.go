package probe

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/fairprobe/fairprobe/analysis"
)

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
