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

// A merit ranks candidates on held-out rows: by hits, then by log-loss.
type merit struct {
	hits int
	loss float64
}

func (m *merit) add(o merit) { m.hits, m.loss = m.hits+o.hits, m.loss+o.loss }

func (m *merit) beats(o merit) bool { return m.hits > o.hits || m.hits == o.hits && m.loss < o.loss }

// record counts one row's prediction, and marks it in hits unless that is nil.
func (m *merit) record(hits []bool, row int, right bool, loss float64) {
	m.loss += loss
	if right {
		m.hits++
	}
	if hits != nil {
		hits[row] = right
	}
}

// best returns the index of the first merit that no other beats.
func best(merits []merit) int {
	winner := 0
	for i, m := range merits {
		if m.beats(merits[winner]) {
			winner = i
		}
	}
	return winner
}

// A trial is the outcome of nested cross-validation on one matrix and one
// labelling.
type trial struct {
	merits []merit // by fold: of the best penalty, on the inner splits
	hits   []bool  // by row: whether its fold, under that penalty, was right
}

// A search cross-validates matrices that have the same rows.
type search struct {
	folds     []fold
	penalties []float64     // strongest first
	workers   chan *scratch // taking one is the right to compute

	fits, unconverged atomic.Int64
}

func newSearch(folds []fold, penalties []float64) *search {
	s := &search{folds: folds, penalties: slices.Sorted(slices.Values(penalties))}
	slices.Reverse(s.penalties)
	s.workers = make(chan *scratch, runtime.GOMAXPROCS(0))
	for range cap(s.workers) {
		s.workers <- &scratch{}
	}
	return s
}

// try returns a trial of x for each labelling.
func (s *search) try(ctx context.Context, x *mat.Dense, labellings ...[]int) ([]trial, error) {
	trials := make([]trial, len(labellings))
	for l, labels := range labellings {
		trials[l] = trial{make([]merit, len(s.folds)), make([]bool, len(labels))}
	}
	inParallel(len(s.folds), func(f int) {
		merits := s.rankPenalties(ctx, x, s.folds[f].inner, labellings)
		s.train(ctx, x, s.folds[f].train, labellings, func(l int, solver *solver) {
			chosen := best(merits[l])
			for _, penalty := range s.penalties[:chosen+1] {
				s.solve(solver, penalty)
			}
			trials[l].merits[f] = merits[l][chosen]
			solver.classifier().score(x, s.folds[f].test, labellings[l], trials[l].hits)
		})
	})
	return trials, ctx.Err()
}

// rankPenalties returns, by labelling and penalty, the merit over all splits.
func (s *search) rankPenalties(ctx context.Context, x *mat.Dense, splits []split, labellings [][]int) [][]merit {
	// Each split has its own entries, so that sums do not depend on timing.
	size := len(labellings) * len(s.penalties)
	bySplit := make([]merit, len(splits)*size)
	inParallel(len(splits), func(i int) {
		s.train(ctx, x, splits[i].train, labellings, func(l int, solver *solver) {
			for p, penalty := range s.penalties {
				s.solve(solver, penalty)
				bySplit[i*size+l*len(s.penalties)+p] = solver.classifier().score(x, splits[i].test, labellings[l], nil)
			}
		})
	})
	totals := make([]merit, size)
	for i, m := range bySplit {
		totals[i%size].add(m)
	}
	return slices.Collect(slices.Chunk(totals, len(s.penalties)))
}

// train waits for a worker, then calls use with a solver for each labelling of
// the given rows.
func (s *search) train(ctx context.Context, x *mat.Dense, rows []int, labellings [][]int, use func(int, *solver)) {
	memory := <-s.workers
	defer func() { s.workers <- memory }()
	if ctx.Err() != nil {
		return
	}
	d := newDesign(x, rows, memory)
	for l, labels := range labellings {
		seen := make([]int, len(rows))
		for i, row := range rows {
			seen[i] = labels[row]
		}
		use(l, newSolver(d, seen))
	}
}

func (s *search) solve(solver *solver, penalty float64) {
	s.fits.Add(1)
	if !solver.solve(penalty, toleranceForAccuracy) {
		s.unconverged.Add(1)
	}
}

// score returns c's merit on some rows, and records them in hits. A label that
// training never saw is a miss for every candidate alike.
func (c classifier) score(x *mat.Dense, rows, labels []int, hits []bool) merit {
	var m merit
	scores, p := make([]float64, len(c.weights)), make([]float64, len(c.classes))
	for _, row := range rows {
		class, seen := slices.BinarySearch(c.classes, labels[row])
		if !seen {
			continue
		}
		for k, weights := range c.weights {
			scores[k] = vec.Dot(weights, x.RawRowView(row)) + c.intercepts[k]
		}
		likeliest, loss := c.link.softmax(p, scores, class)
		m.record(hits, row, likeliest == class, loss)
	}
	return m
}

// choose lets each fold take the trial that did best on its inner splits, and
// returns the held-out hits that result.
func (s *search) choose(trials []trial) []bool {
	hits := make([]bool, len(trials[0].hits))
	merits := make([]merit, len(trials))
	for f, fold := range s.folds {
		for t := range trials {
			merits[t] = trials[t].merits[f]
		}
		chosen := trials[best(merits)]
		for _, row := range fold.test {
			hits[row] = chosen.hits[row]
		}
	}
	return hits
}

// favourite returns the trial that did best on the inner splits of all folds.
func favourite(trials []trial) int {
	totals := make([]merit, len(trials))
	for t := range trials {
		for _, m := range trials[t].merits {
			totals[t].add(m)
		}
	}
	return best(totals)
}

func inParallel(n int, do func(int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { do(i) })
	}
	wg.Wait()
}
