package scores

import (
	"runtime"

	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/harness"
	"golang.org/x/sync/errgroup"

	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

// DefaultMargin is five points.
const DefaultMargin = 0.05

// Invalid is the verdict on a comparison with a side that is withheld.
const Invalid analysis.Verdict = "invalid"

// Verdicts lists all that a comparison can have.
var Verdicts = []analysis.Verdict{analysis.Flip, analysis.Shift, analysis.Equivalent, analysis.Unresolved, Invalid}

// Options configures Flips.
type Options struct {
	// Margin is the largest difference, as a fraction, that counts as
	// equivalent. Zero means DefaultMargin. Subject.MarginIn gives it in a metric's unit.
	Margin   float64
	Progress progress.Reporter
}

// Resolve returns the margin to use, or an error that says what is wrong with it.
func (o Options) Resolve() (margin float64, err error) {
	margin = cmp.Or(o.Margin, DefaultMargin)
	if margin < 0 || math.IsNaN(margin) || math.IsInf(margin, 0) {
		return 0, usererr.Errorf("the margin is %g points: want a positive number, such as 5", 100*margin)
	}
	return margin, nil
}

// Comparisons holds every pair of a run's harnesses on every metric and slice.
type Comparisons struct {
	Summary
	Margin float64 `json:"margin"`
	// Omnibus has a test for each primary metric and slice that has items.
	Omnibus []Omnibus `json:"omnibus"`
	// Comparisons is sorted by metric, slice and pair.
	Comparisons ComparisonList `json:"comparisons"`
	// Scores is what Metrics returns, from the same pass.
	Scores *Scores `json:"-"`
}

// An Omnibus is one test of whether the harness matters to a metric, on new clusters.
// See analysis.Omnibus.
type Omnibus struct {
	Metric string `json:"metric"`
	Slice  Slice  `json:"slice"`
	// P is nil if there are no Pairs.
	P *float64 `json:"p"`
	// Pairs counts those in the test: both sides are valid, and they share enough clusters.
	Pairs int `json:"pairs"`
}

// A ComparisonList leaves out of JSON the comparisons with an Absent side.
type ComparisonList []Comparison

// Present returns the comparisons that have no Absent side.
func (l ComparisonList) Present() ComparisonList {
	return slices.DeleteFunc(append([]Comparison{}, l...), func(c Comparison) bool { return c.A.Absent || c.B.Absent })
}

// OnSameTemplates applies Comparison.OnSameTemplates to each.
func (l ComparisonList) OnSameTemplates() ComparisonList {
	same := slices.Clone(l)
	for i, c := range l {
		same[i] = c.OnSameTemplates()
	}
	return same
}

// Applicable returns the comparisons whose metric applies to both harnesses.
func (l ComparisonList) Applicable() ComparisonList {
	return slices.DeleteFunc(slices.Clone(l), func(c Comparison) bool { return !c.Applies() })
}

// Flips compares every pair of harnesses. A run with one harness has no comparisons.
func Flips(run task.Run, opts Options) (*Comparisons, error) {
	margin, err := opts.Resolve()
	if err != nil {
		return nil, err
	}
	p := NewCompared(run)
	if err := Read(run, p); err != nil {
		return nil, err
	}
	return p.Flips(margin, opts.Progress)
}

// NewCompared returns a Paired that keeps all that Differences and Flips need.
func NewCompared(run task.Run, recipes ...harness.Recipe) *Paired {
	if len(run.Harnesses) < 2 {
		return NewPaired(run, Unpaired, recipes...)
	}
	isMean := func(m analysis.Metric) bool { return m.IsMean != nil }
	if !run.Benchmark.Describe().NativeOnly && slices.ContainsFunc(run.Benchmark.Metrics(), isMean) {
		return NewPaired(run, PeopleOnly, recipes...)
	}
	return NewPaired(run, BothPicked, recipes...)
}

// Differences measures every pair of columns, and leaves the verdicts to JudgeTogether.
func (p *Paired) Differences(report progress.Reporter) (*Comparisons, error) {
	for c := range p.columns {
		t := p.total(c, nil)
		t.byUnit.Sort()
		t.sums.Sort()
	}
	scores, err := p.Scores()
	if err != nil {
		return nil, err
	}
	n, subjects := len(p.columns), slices.Collect(scores.BySubject())
	pairs, at := n*(n-1)/2, 0
	all := &Comparisons{
		Summary: scores.Summary, Scores: scores, Omnibus: []Omnibus{},
		Comparisons: make([]Comparison, len(subjects)*pairs),
	}
	tests := make([]analysis.Omnibus, len(subjects))
	for a := range n {
		for b := a + 1; b < n; b++ {
			t := p.pair(a, b) // one at a time, since each may be a copy of all sums
			var workers errgroup.Group
			workers.SetLimit(runtime.GOMAXPROCS(0))
			for i, byColumn := range subjects {
				workers.Go(func() error {
					all.Comparisons[i*pairs+at] = p.compare(t, byColumn, &tests[i])
					return nil
				})
			}
			_ = workers.Wait() // none fails
			at++
			report.Count("Pairs of harnesses compared", at, 0, pairs)
		}
	}
	for i, byColumn := range subjects {
		if s := byColumn[0]; s.Primary && pairs > 0 && slices.ContainsFunc(byColumn, Score.HasData) {
			all.Omnibus = append(all.Omnibus, Omnibus{s.Metric, s.Slice, orNil(tests[i].P()), tests[i].Pairs()})
		}
	}
	return all, nil
}

// Flips measures and judges every pair of columns. Holm's correction runs within
// each metric and slice.
func (p *Paired) Flips(margin float64, report progress.Reporter) (*Comparisons, error) {
	all, err := p.Differences(report)
	if err != nil {
		return nil, err
	}
	all.Margin = margin
	for scores, comparisons := range all.BySubject() {
		f := newFamily(scores[0].Subject, margin)
		for _, score := range scores {
			f.Scores = append(f.Scores, score.Estimate)
		}
		for i := range comparisons {
			f.add(&comparisons[i], comparisons[i].Columns[0], comparisons[i].Columns[1])
		}
		f.judge()
	}
	return all, nil
}

// BySubject yields, for each metric and slice, the scores by harness and the
// comparisons by pair.
func (c *Comparisons) BySubject() iter.Seq2[[]Score, ComparisonList] {
	return func(yield func([]Score, ComparisonList) bool) {
		n := len(c.Harnesses)
		pairs := n * (n - 1) / 2
		for i := 0; i*n < len(c.Scores.Metrics); i++ {
			if !yield(c.Scores.Metrics[i*n:(i+1)*n], c.Comparisons[i*pairs:(i+1)*pairs]) {
				return
			}
		}
	}
}

// JudgeTogether gives verdicts to pairs that have no column in common, such as two
// runs under each of several harnesses. Holm's correction runs over all of them
// within each metric and slice, so that they share one 5% chance of a false finding.
func JudgeTogether(lists []ComparisonList, margin float64) {
	families := map[analysis.Cell]*family{}
	for _, list := range lists {
		for i, c := range list {
			if !c.Valid() {
				continue
			}
			if families[c.Cell()] == nil {
				families[c.Cell()] = newFamily(c.Subject, margin)
			}
			f := families[c.Cell()]
			f.add(&list[i], len(f.Scores), len(f.Scores)+1)
			f.Scores = append(f.Scores, c.A.Estimate, c.B.Estimate)
		}
	}
	for _, f := range families {
		f.judge()
	}
}

// A family gathers the comparisons that are corrected together.
type family struct {
	analysis.Family
	comparisons []*Comparison // one for each of Pairs
}

func newFamily(s Subject, margin float64) *family {
	metric := analysis.Metric{Name: s.Metric, Neutral: s.Neutral}
	return &family{Family: analysis.Family{Metric: metric, Margin: s.MarginIn(margin)}}
}

// add takes a comparison, and the places of its sides in Scores.
func (f *family) add(c *Comparison, a, b int) {
	pair := analysis.Pair{A: a, B: b, ScoreA: c.A.Estimate, ScoreB: c.B.Estimate, Difference: c.Difference}
	f.Pairs, f.comparisons = append(f.Pairs, pair), append(f.comparisons, c)
}

func (f *family) judge() {
	same := analysis.Family{Margin: f.Margin} // without a neutral value, and so without flips
	for _, c := range f.comparisons {
		same.Pairs = append(same.Pairs, analysis.Pair{Difference: c.SameTemplates.Difference})
	}
	onNew, onSame := f.Judge(), same.Judge()
	for i, c := range f.comparisons {
		if !c.Valid() {
			continue
		}
		c.Verdict, c.PAdjusted = onNew[i].Verdict, orNil(onNew[i].PAdjusted)
		c.SameTemplates.Verdict, c.SameTemplates.PAdjusted = onSame[i].Verdict, orNil(onSame[i].PAdjusted)
		if c.Verdict == analysis.Flip && !c.Soft {
			picked := f.Pairs[i]
			picked.ScoreA, picked.ScoreB = c.bothPicked[0], c.bothPicked[1]
			c.SelectionDependent = !f.IsFlip(picked)
		}
	}
}

func orNil(p float64) *float64 {
	if math.IsNaN(p) {
		return nil
	}
	return &p
}
