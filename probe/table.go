package probe

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// tableTrial cross-validates the rule "predict the commonest label in this
// row's cell". cells numbers each row's cell.
func tableTrial(folds []fold, s *sample, cells []int) trial {
	t := trial{make([]merit, len(folds)), make([]bool, len(cells))}
	for f, fold := range folds {
		for _, inner := range fold.inner {
			t.merits[f].add(scoreTable(inner, s, cells, nil))
		}
		scoreTable(fold.split, s, cells, t.hits)
	}
	return t
}

// scoreTable counts labels by cell in the training rows, and scores the test
// rows as classifier.score does. Each cell starts with half an item, shared as
// the labels are overall, so an unseen cell follows the majority.
func scoreTable(on split, s *sample, cells []int, hits []bool) merit {
	const prior = 0.5
	classes := len(s.classes)
	overall, table := make([]float64, classes), make([]float64, (slices.Max(cells)+1)*classes)
	for _, row := range on.train {
		share := 1 / s.rowsOf[s.items[row]]
		overall[s.labels[row]] += share
		table[cells[row]*classes+s.labels[row]] += share
	}
	floats.Scale(prior/floats.Sum(overall), overall)

	var m merit
	counts := make([]float64, classes)
	for _, row := range on.test {
		label := s.labels[row]
		if overall[label] == 0 {
			continue
		}
		floats.AddTo(counts, overall, table[cells[row]*classes:][:classes])
		m.record(hits, row, floats.MaxIdx(counts) == label, math.Log(floats.Sum(counts)/counts[label]))
	}
	return m
}
