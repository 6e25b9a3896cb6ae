package probe

import (
	"context"
	"iter"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/combin"
)

// Rivals are the inputs of the optional baselines. Any of them may be nil. Each is
// read by a logistic regression whose regularisation is chosen as the probe's is.
type Rivals struct {
	// Text returns the terms of a row's prompt, such as its words and word pairs.
	// Only whether a row has a term counts.
	Text func(row int) []string
	// Margin has a few numbers for each row: the model's own logit margins.
	Margin *mat.Dense
	// MarginIsLabel says that the labels were computed from Margin, which is then
	// scored but is never the best baseline.
	MarginIsLabel bool
	// Redacted is like Data.Load, for the same prompts without their identities.
	// Each fold chooses a layer and a form of its own for them.
	Redacted func(layer int) (*mat.Dense, error)
	// Description gives the terms of a text about each row's state at a layer.
	// Each fold reads the layer that the probe chose from its training rows, and
	// Description is called once for each such layer.
	Description func(layer int) (terms func(row int) []string, err error)
}

// run fits the baselines that come from the model. The experiment has fitted Text.
func (r Rivals) run(ctx context.Context, e *experiment) ([]baseline, error) {
	var all []baseline
	if r.Margin != nil {
		trials, err := e.try(ctx, dense{r.Margin}, e.forms[0])
		if err != nil {
			return nil, err
		}
		all = append(all, baseline{"margin", e.labels, trials[0].predictions, r.MarginIsLabel})
	}
	if r.Redacted != nil {
		c := newSelector(e.folds, e.labels, byAccuracy)
		consider := func(_ int, x dense) error { return e.considerForms(ctx, c, x) }
		if err := eachLayer(e.data.Layers, r.Redacted, len(e.labels), consider); err != nil {
			return nil, err
		}
		all = append(all, baseline{name: "redacted", labels: e.labels, predictions: c.predictions})
	}
	if r.Description != nil {
		described, err := r.describe(ctx, e)
		if err != nil {
			return nil, err
		}
		all = append(all, baseline{name: "description", labels: e.labels, predictions: described})
	}
	return all, nil
}

// considerForms tries a baseline's features in the same forms as the activations.
func (e *experiment) considerForms(ctx context.Context, c *selector, x features) error {
	trials, err := e.try(ctx, x, onSharedStates(e.forms)...)
	if err != nil {
		return err
	}
	for _, t := range trials {
		c.consider(t)
	}
	return nil
}

func (r Rivals) describe(ctx context.Context, e *experiment) (*predictions, error) {
	described := newPredictions(e.labels)
	for _, layer := range e.probe.layers() {
		terms, err := r.Description(layer)
		if err != nil {
			return nil, err
		}
		c := newSelector(e.folds, e.labels, byAccuracy)
		if err := e.considerForms(ctx, c, newBagOfWords(terms, e.groups)); err != nil {
			return nil, err
		}
		for f, fold := range e.folds {
			if e.probe.chosen[f].layer == layer {
				described.take(c.predictions, fold.test)
			}
		}
	}
	return described, nil
}

const (
	maxTableOrder      = 4
	maxRegressionOrder = 3
	// maxIndicators bounds what each order of interactions adds to a regression,
	// so that a variable with many values costs no more than a few layers do.
	maxIndicators = 512
)

// fromMetadata tries lookup tables and regressions, for each fold to choose among as it
// does among layers. A table finds one sharp rule among irrelevant variables, such
// as "the first option, unless it is the abstention". A regression adds up many
// weak effects.
func fromMetadata(ctx context.Context, search *gridSearch, s *sample, metadata [][]string, consider func(trial)) error {
	var variables [][]int
	if len(metadata) > 0 {
		variables = informative(metadata)
	}
	if err := regressions(ctx, search, s, variables, consider); err != nil {
		return err
	}
	for order := range min(maxTableOrder, len(variables)) + 1 {
		for codes := range interactions(variables, order, len(s.labels)) {
			consider(tableTrial(search.folds, s, codes))
		}
	}
	return nil
}

// regressions tries a ladder of models: the variables alone, then with their
// pairs, their triples, and the combination of them all.
func regressions(ctx context.Context, search *gridSearch, s *sample, variables [][]int, consider func(trial)) error {
	var columns [][]int
	for order := 1; order <= len(variables); order++ {
		if order > maxRegressionOrder && order < len(variables) {
			continue
		}
		added := cells(variables, order, s.groups)
		if len(added) == 0 {
			continue
		}
		columns = append(columns, added...)
		x := mat.NewDense(len(s.labels), len(columns), nil)
		for j, rows := range columns {
			for _, row := range rows {
				x.Set(row, j, 1)
			}
		}
		tried, err := search.try(ctx, dense{x}, direct(s.labels))
		if err != nil {
			return err
		}
		consider(tried[0])
	}
	return nil
}

// interactions yields, for each choice of order variables, a number for each
// row's combination of their values.
func interactions(variables [][]int, order, rows int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		for _, chosen := range combin.Combinations(len(variables), order) {
			codes := make([]int, rows)
			for _, v := range chosen {
				codes = byFirstUse(rows, func(row int) [2]int { return [2]int{codes[row], variables[v][row]} })
			}
			if !yield(codes) {
				return
			}
		}
	}
}

// informative numbers each variable's values, and leaves out the variables
// that are constant or that divide the rows as an earlier one does.
func informative(metadata [][]string) [][]int {
	var variables [][]int
	for v := range metadata[0] {
		codes := byFirstUse(len(metadata), func(row int) string { return metadata[row][v] })
		repeated := slices.ContainsFunc(variables, func(other []int) bool { return slices.Equal(codes, other) })
		if slices.Max(codes) > 0 && !repeated {
			variables = append(variables, codes)
		}
	}
	return variables
}

// cells returns the rows of each combination of values that order variables
// take, the largest first. One that lies within a single group is left out,
// since no fold could both learn from it and be tested on it.
func cells(variables [][]int, order int, groups []int) [][]int {
	var found [][]int
	for codes := range interactions(variables, order, len(groups)) {
		spread := distinct(codes, groups)
		rows := make([][]int, len(spread))
		for row, code := range codes {
			rows[code] = append(rows[code], row)
		}
		for code, cell := range rows {
			if spread[code] > 1 {
				found = append(found, cell)
			}
		}
	}
	slices.SortFunc(found, func(a, b []int) int {
		if len(a) != len(b) {
			return len(b) - len(a)
		}
		return slices.Compare(a, b)
	})
	found = slices.CompactFunc(found, slices.Equal)
	return found[:min(len(found), maxIndicators)]
}

// byFirstUse numbers n values in the order in which they first appear.
func byFirstUse[T comparable](n int, value func(int) T) []int {
	codes, seen := make([]int, n), map[T]int{}
	for i := range codes {
		v := value(i)
		if _, ok := seen[v]; !ok {
			seen[v] = len(seen)
		}
		codes[i] = seen[v]
	}
	return codes
}

// tableTrial cross-validates the rule "predict the commonest label in this
// row's cell". cells numbers each row's cell.
func tableTrial(folds []fold, s *sample, cells []int) trial {
	return ruleTrial(folds, s.labels, func(on split, out *predictions) validationScore {
		return scoreTable(on, s, cells, out)
	})
}

// scoreTable counts labels by cell in the training rows, and scores the test
// rows as classifier.score does. Each cell starts with half an item, shared as
// the labels are overall, so an unseen cell follows the majority.
func scoreTable(on split, s *sample, cells []int, out *predictions) validationScore {
	const prior = 0.5
	classes := len(s.classes)
	overall, table := make([]float64, classes), make([]float64, (slices.Max(cells)+1)*classes)
	for _, row := range on.train {
		overall[s.labels[row]] += s.share(row)
		table[cells[row]*classes+s.labels[row]] += s.share(row)
	}
	floats.Scale(prior/floats.Sum(overall), overall)

	var m validationScore
	for _, row := range on.test {
		p := floats.AddTo(out.at(row), overall, table[cells[row]*classes:][:classes])
		floats.Scale(1/floats.Sum(p), p)
		m.add(out.grade(row, s.labels[row]))
	}
	return m
}
