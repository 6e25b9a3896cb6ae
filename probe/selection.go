package probe

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// predictions are held-out class probabilities.
type predictions struct {
	hits    []bool    // by row: whether the predicted class was its label
	p       []float64 // rows × classes
	classes int
}

func newPredictions(labels []int) *predictions {
	classes := slices.Max(labels) + 1
	return &predictions{make([]bool, len(labels)), make([]float64, len(labels)*classes), classes}
}

func (f *predictions) at(row int) []float64 { return f.p[row*f.classes:][:f.classes] }

func (f *predictions) take(from *predictions, rows []int) {
	for _, row := range rows {
		f.hits[row] = from.hits[row]
		copy(f.at(row), from.at(row))
	}
}

// grade records whether a row's probabilities hit its label, and returns their
// score. A label that training never saw is a miss for every candidate alike.
func (f *predictions) grade(row, label int) validationScore {
	p := f.at(row)
	f.hits[row] = floats.MaxIdx(p) == label
	if p[label] == 0 {
		return validationScore{}
	}
	return validationScore{hits: int(indicator(f.hits[row])), loss: -math.Log(p[label])}
}

// A config is the layer and the form that a trial read. A baseline has none.
type config struct {
	layer int
	form  *form
}

// A trial is the outcome of nested cross-validation on one set of features and
// one form.
type trial struct {
	config
	scores       []validationScore   // by fold: of the best penalty, on the inner splits
	penalties    [][]validationScore // by fold: of every penalty, where there are any
	inner        []*predictions      // by fold: of its training rows, each from the inner split that held it out
	*predictions                     // of each row by its fold, under the best penalty
}

func newTrial(folds int, labels []int) trial {
	return trial{
		scores: make([]validationScore, folds), penalties: make([][]validationScore, folds),
		inner: make([]*predictions, folds), predictions: newPredictions(labels),
	}
}

// ruleTrial cross-validates a rule that has no penalty to choose.
func ruleTrial(folds []fold, labels []int, score func(on split, out *predictions) validationScore) trial {
	t := newTrial(len(folds), labels)
	for f, fold := range folds {
		t.inner[f] = newPredictions(labels)
		for _, inner := range fold.inner {
			t.scores[f].add(score(inner, t.inner[f]))
		}
		score(fold.split, t.predictions)
	}
	return t
}

// A selector does model selection: each fold takes the trial that did best on its
// inner splits. It keeps no others, so its memory does not grow with their number.
type selector struct {
	trial
	folds      []fold
	better     func(a, b validationScore) bool
	considered int
	chosen     []config // by fold

	// These did best on the inner splits of all folds together.
	overall        config
	overallPenalty int
	overallScore   validationScore
}

func newSelector(folds []fold, labels []int, better func(a, b validationScore) bool) *selector {
	trial := newTrial(len(folds), labels)
	return &selector{trial: trial, folds: folds, better: better, chosen: make([]config, len(folds))}
}

func (c *selector) consider(t trial) {
	var total validationScore
	byPenalty := make([]validationScore, len(t.penalties[0]))
	for f, fold := range c.folds {
		if c.considered == 0 || c.better(t.scores[f], c.scores[f]) {
			c.chosen[f], c.scores[f] = t.config, t.scores[f]
			c.penalties[f], c.inner[f] = t.penalties[f], t.inner[f]
			c.take(t.predictions, fold.test)
		}
		total.add(t.scores[f])
		for p, m := range t.penalties[f] {
			byPenalty[p].add(m)
		}
	}
	if c.considered == 0 || c.better(total, c.overallScore) {
		c.overall, c.overallPenalty, c.overallScore = t.config, best(byPenalty), total
	}
	c.considered++
}

// layers returns, in order, those that any fold chose.
func (c *selector) layers() []int {
	var layers []int
	for _, chosen := range c.chosen {
		layers = append(layers, chosen.layer)
	}
	slices.Sort(layers)
	return slices.Compact(layers)
}

// choices lists what each fold chose, given the grid's regularisation strengths.
func (c *selector) choices(penalties []float64) []Choice {
	var choices []Choice
	for f, chosen := range c.chosen {
		choices = append(choices, Choice{chosen.layer, chosen.form.name, penalties[best(c.penalties[f])]})
	}
	return choices
}
