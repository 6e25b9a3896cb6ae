package probe

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/probe/internal/vec"
)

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
