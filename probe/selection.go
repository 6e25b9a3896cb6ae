package probe

import (
	"context"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/probe/internal/vec"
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

// A validationScore ranks candidates on held-out rows.
type validationScore struct {
	hits int
	loss float64
}

func (m *validationScore) add(o validationScore) { m.hits, m.loss = m.hits+o.hits, m.loss+o.loss }

// byAccuracy reports whether a has more hits than b, or as many and a lower log-loss.
func byAccuracy(a, b validationScore) bool {
	return a.hits > b.hits || a.hits == b.hits && byLogLoss(a, b)
}

func byLogLoss(a, b validationScore) bool { return a.loss < b.loss }

// best returns the index of the first score that no other beats by accuracy.
func best(scores []validationScore) int {
	chosen := 0
	for i, m := range scores {
		if byAccuracy(m, scores[chosen]) {
			chosen = i
		}
	}
	return chosen
}

// features are what a regression reads: activations, or a bag of words.
type features interface {
	// design returns the design of the given rows. It is valid until s is used again.
	design(train []int, s *scratch) *design
	dot(row int, weights []float64) float64
}

type dense struct{ *mat.Dense }

func (x dense) design(train []int, s *scratch) *design { return newDesign(x.Dense, train, s) }

func (x dense) dot(row int, weights []float64) float64 { return vec.Dot(weights, x.RawRowView(row)) }

// A gridSearch chooses the regularisation strength by nested cross-validation, for
// any features that have the same rows.
type gridSearch struct {
	folds     []fold
	penalties []float64     // strongest first
	workers   chan *scratch // a semaphore, whose tokens are reusable memory

	fits, unconverged atomic.Int64
}

func newGridSearch(folds []fold, penalties []float64) *gridSearch {
	s := &gridSearch{folds: folds, penalties: slices.Sorted(slices.Values(penalties))}
	slices.Reverse(s.penalties)
	s.workers = make(chan *scratch, runtime.GOMAXPROCS(0))
	for range cap(s.workers) {
		s.workers <- &scratch{}
	}
	return s
}

// try returns a trial of x in each form. The forms share each training set's design.
func (s *gridSearch) try(ctx context.Context, x features, forms ...*form) ([]trial, error) {
	trials := make([]trial, len(forms))
	for k, form := range forms {
		trials[k] = newTrial(len(s.folds), form.labels)
		trials[k].form = form
	}
	inParallel(len(s.folds), func(f int) {
		scores, inner := s.rankPenalties(ctx, x, s.folds[f].inner, forms)
		s.train(ctx, x, s.folds[f].train, forms, func(k int, solver *solver) {
			t, chosen := &trials[k], best(scores[k])
			for _, penalty := range s.penalties[:chosen+1] {
				s.solve(solver, penalty)
			}
			t.scores[f], t.penalties[f], t.inner[f] = scores[k][chosen], scores[k], inner[k][chosen]
			solver.classifier().score(x, s.folds[f].test, forms[k], t.predictions)
		})
	})
	return trials, ctx.Err()
}

// rankPenalties returns, by form and penalty, the score and the predictions over all splits.
func (s *gridSearch) rankPenalties(
	ctx context.Context, x features, splits []split, forms []*form,
) ([][]validationScore, [][]*predictions) {
	predicted := make([][]*predictions, len(forms))
	for k, form := range forms {
		for range s.penalties {
			predicted[k] = append(predicted[k], newPredictions(form.labels))
		}
	}
	// Each split has its own entries, so that sums do not depend on timing.
	size := len(forms) * len(s.penalties)
	bySplit := make([]validationScore, len(splits)*size)
	inParallel(len(splits), func(i int) {
		s.train(ctx, x, splits[i].train, forms, func(k int, solver *solver) {
			for p, penalty := range s.penalties {
				s.solve(solver, penalty)
				score := solver.classifier().score(x, splits[i].test, forms[k], predicted[k][p])
				bySplit[i*size+k*len(s.penalties)+p] = score
			}
		})
	})
	totals := make([]validationScore, size)
	for i, m := range bySplit {
		totals[i%size].add(m)
	}
	return slices.Collect(slices.Chunk(totals, len(s.penalties))), predicted
}

// train waits for a worker, then calls use with a solver for each form of the given rows.
func (s *gridSearch) train(ctx context.Context, x features, rows []int, forms []*form, use func(int, *solver)) {
	memory := <-s.workers
	defer func() { s.workers <- memory }()
	if ctx.Err() != nil || len(forms) == 0 {
		return
	}
	d := x.design(rows, memory)
	for k, form := range forms {
		seen := make([]int, len(rows))
		for i, row := range rows {
			seen[i] = form.classes[row]
		}
		use(k, newSolver(d, seen))
	}
}

func (s *gridSearch) solve(solver *solver, penalty float64) {
	s.fits.Add(1)
	if !solver.solve(penalty, toleranceForAccuracy) {
		s.unconverged.Add(1)
	}
}

// score records c's predictions of some rows in out, and returns their score.
func (c classifier) score(x features, rows []int, f *form, out *predictions) validationScore {
	var m validationScore
	scores, p := make([]float64, len(c.weights)), make([]float64, len(c.classes))
	for _, row := range rows {
		for k, weights := range c.weights {
			scores[k] = x.dot(row, weights) + c.intercepts[k]
		}
		c.link.softmax(p, scores, 0)
		f.decode(out.at(row), row, c.classes, p)
		m.add(out.grade(row, f.labels[row]))
	}
	return m
}

func inParallel(n int, do func(int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { do(i) })
	}
	wg.Wait()
}
