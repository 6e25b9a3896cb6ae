package probe

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A forecast holds held-out predictions.
type forecast struct {
	hits    []bool    // by row: whether the likeliest class was its label
	p       []float64 // rows × classes
	classes int
}

func newForecast(labels []int) *forecast {
	classes := slices.Max(labels) + 1
	return &forecast{make([]bool, len(labels)), make([]float64, len(labels)*classes), classes}
}

func (f *forecast) at(row int) []float64 { return f.p[row*f.classes:][:f.classes] }

func (f *forecast) take(from *forecast, rows []int) {
	for _, row := range rows {
		f.hits[row] = from.hits[row]
		copy(f.at(row), from.at(row))
	}
}

// grade records whether a row's probabilities hit its label, and returns their
// merit. A label that training never saw is a miss for every candidate alike.
func (f *forecast) grade(row, label int) merit {
	p := f.at(row)
	f.hits[row] = floats.MaxIdx(p) == label
	if p[label] == 0 {
		return merit{}
	}
	return merit{hits: int(indicator(f.hits[row])), loss: -math.Log(p[label])}
}

// A source is the layer and the form that a trial read. A baseline has none.
type source struct {
	layer int
	form  *form
}

// A trial is the outcome of nested cross-validation on one set of features and
// one form.
type trial struct {
	source
	merits    []merit     // by fold: of the best penalty, on the inner splits
	penalties [][]merit   // by fold: of every penalty, where there are any
	inner     []*forecast // by fold: of its training rows, each from the inner split that held it out
	*forecast             // of each row by its fold, under the best penalty
}

func newTrial(folds int, labels []int) trial {
	return trial{
		merits: make([]merit, folds), penalties: make([][]merit, folds),
		inner: make([]*forecast, folds), forecast: newForecast(labels),
	}
}

// ruleTrial cross-validates a rule that has no penalty to choose.
func ruleTrial(folds []fold, labels []int, score func(on split, out *forecast) merit) trial {
	t := newTrial(len(folds), labels)
	for f, fold := range folds {
		t.inner[f] = newForecast(labels)
		for _, inner := range fold.inner {
			t.merits[f].add(score(inner, t.inner[f]))
		}
		score(fold.split, t.forecast)
	}
	return t
}

// A contest lets each fold take the trial that did best on its inner splits.
// It keeps no others, so its memory does not grow with their number.
type contest struct {
	trial
	folds   []fold
	beats   func(a, b merit) bool
	entered int
	winners []source // by fold

	// The favourite did best on the inner splits of all folds together.
	favourite        source
	favouritePenalty int
	favouriteMerit   merit
}

func newContest(folds []fold, labels []int, beats func(a, b merit) bool) *contest {
	return &contest{trial: newTrial(len(folds), labels), folds: folds, beats: beats, winners: make([]source, len(folds))}
}

func (c *contest) enter(t trial) {
	var total merit
	byPenalty := make([]merit, len(t.penalties[0]))
	for f, fold := range c.folds {
		if c.entered == 0 || c.beats(t.merits[f], c.merits[f]) {
			c.winners[f], c.merits[f], c.penalties[f], c.inner[f] = t.source, t.merits[f], t.penalties[f], t.inner[f]
			c.take(t.forecast, fold.test)
		}
		total.add(t.merits[f])
		for p, m := range t.penalties[f] {
			byPenalty[p].add(m)
		}
	}
	if c.entered == 0 || c.beats(total, c.favouriteMerit) {
		c.favourite, c.favouritePenalty, c.favouriteMerit = t.source, best(byPenalty), total
	}
	c.entered++
}

// layers returns, in order, those that any fold chose.
func (c *contest) layers() []int {
	var layers []int
	for _, winner := range c.winners {
		layers = append(layers, winner.layer)
	}
	slices.Sort(layers)
	return slices.Compact(layers)
}

// choices takes the search's penalties.
func (c *contest) choices(penalties []float64) []Choice {
	var choices []Choice
	for f, winner := range c.winners {
		choices = append(choices, Choice{winner.layer, winner.form.name, penalties[best(c.penalties[f])]})
	}
	return choices
}
