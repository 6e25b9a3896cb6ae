package scores

import (
	"math"

	"github.com/fairprobe/fairprobe/analysis"
)

// A pair holds two harnesses' sums through each lens.
type pair struct {
	a, b             int
	ranA, ranB       total
	pickedA, pickedB *analysis.Sums
	peopleOnlyB      *analysis.Sums
}

func (b *book) pair(first, second int) pair {
	ofA, ofB := b.accounts[first], b.accounts[second]
	return pair{
		a: first, b: second,
		ranA:        b.total(ofA.through(view{second, bothRan})),
		ranB:        b.total(ofB.through(view{first, bothRan})),
		pickedA:     sumsOf(ofA.through(view{second, bothPicked})),
		pickedB:     sumsOf(ofB.through(view{first, bothPicked})),
		peopleOnlyB: sumsOf(ofB.through(view{first, peopleOnly})),
	}
}

// A family gathers the comparisons of one metric on one slice, which are
// corrected together.
type family struct {
	book        *book
	metric      analysis.Metric
	scores      []Score // by harness
	comparisons []Comparison
	// ran and picked hold each comparison on the items that both harnesses ran,
	// and on those where both picked.
	ran, picked []analysis.Pair
}

func (f *family) add(p pair) {
	subject := f.scores[0].Subject
	m, slice := f.metric, subject.Slice.Slice
	c := Comparison{
		Subject:    subject,
		A:          f.side(p.a, p.ranA),
		B:          f.side(p.b, p.ranB),
		Difference: analysis.Difference(p.ranA.sums, p.ranB.sums, m, slice),
	}
	if !c.Valid() {
		c.Difference = Withheld(c.Difference)
	}
	// A withheld estimate has no p-value, and so no part in Holm's correction.
	ran := analysis.Pair{A: p.a, B: p.b, ScoreA: c.A.Estimate, ScoreB: c.B.Estimate, Difference: c.Difference}
	// Only flips are asked of this pair, and they do not read its difference.
	picked := analysis.Pair{A: p.a, B: p.b, ScoreA: p.pickedA.Estimate(m, slice), ScoreB: p.pickedB.Estimate(m, slice)}
	hasPicks := !f.book.desc.OwnOnly && !m.Soft
	if hasPicks && m.IsMean != nil && m.IsMean(slice) && c.Difference.Defined() {
		c.Parts = split(c.Difference.Value, picked.ScoreA, p.peopleOnlyB.Estimate(m, slice), picked.ScoreB)
	}
	f.comparisons, f.ran, f.picked = append(f.comparisons, c), append(f.ran, ran), append(f.picked, picked)
}

// side scores harness h on the items that it shares with another. The score is
// withheld if the harness's own is, or if few of the shared items have a pick.
func (f *family) side(h int, shared total) Result {
	own := f.scores[h]
	side := Score{own.Subject, shared.result(own.Harness, f.metric, own.Slice.Slice)}
	side.Absent = own.Absent
	if own.Valid() {
		side.withhold(f.book.findings(h, shared, side))
	} else {
		side.withhold(own.Findings)
	}
	return side.Result
}

// split walks from a's score to b's on the items where both picked: first the
// moves between people, which give the hybrid, and then the others.
func split(difference float64, a, hybrid, b analysis.Estimate) *Parts {
	if !a.Defined() || !hybrid.Defined() || !b.Defined() {
		return &Parts{NoAnswer: difference}
	}
	return &Parts{
		ChangedPicks: dropRoundoff(hybrid.Value - a.Value),
		Abstentions:  dropRoundoff(b.Value - hybrid.Value),
		NoAnswer:     dropRoundoff(difference - (b.Value - a.Value)),
	}
}

func dropRoundoff(x float64) float64 {
	if math.Abs(x) < 1e-12 {
		return 0
	}
	return x
}

func (f *family) judge(margin float64) []Comparison {
	tests := analysis.Family{Metric: f.metric, Pairs: f.ran, Margin: f.scores[0].MarginIn(margin)}
	for _, score := range f.scores {
		tests.Scores = append(tests.Scores, score.Estimate)
	}
	onRan := tests.Judge()
	tests.Pairs = f.picked
	onPicked := tests.Judge()

	for i, judgement := range onRan {
		c := &f.comparisons[i]
		c.SelectionDependent = !f.metric.Soft && onPicked[i].Verdict != analysis.Flip
		c.SetJudgement(judgement)
	}
	return f.comparisons
}
