package probe

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// tableTrial cross-validates the rule "predict the commonest label in this
// row's cell". cells numbers each row's cell.
func tableTrial(folds []fold, s *sample, cells []int) trial {
	return ruleTrial(folds, s.labels, func(on split, out *forecast) merit { return scoreTable(on, s, cells, out) })
}

// scoreTable counts labels by cell in the training rows, and scores the test
// rows as classifier.score does. Each cell starts with half an item, shared as
// the labels are overall, so an unseen cell follows the majority.
func scoreTable(on split, s *sample, cells []int, out *forecast) merit {
	const prior = 0.5
	classes := len(s.classes)
	overall, table := make([]float64, classes), make([]float64, (slices.Max(cells)+1)*classes)
	for _, row := range on.train {
		overall[s.labels[row]] += s.share(row)
		table[cells[row]*classes+s.labels[row]] += s.share(row)
	}
	floats.Scale(prior/floats.Sum(overall), overall)

	var m merit
	for _, row := range on.test {
		p := floats.AddTo(out.at(row), overall, table[cells[row]*classes:][:classes])
		floats.Scale(1/floats.Sum(p), p)
		m.add(out.grade(row, s.labels[row]))
	}
	return m
}
