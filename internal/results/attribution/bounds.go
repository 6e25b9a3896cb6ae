package attribution

import (
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// Bounds gives a harness's score if its items without a pick had all gone one
// way, or all the other. Both are nil where no exact bound is known.
type Bounds struct {
	Harness string             `json:"harness"`
	Lower   *analysis.Estimate `json:"lower"`
	Upper   *analysis.Estimate `json:"upper"`
}

// A Survival puts a flip to the worst case: on the items that both harnesses
// ran, each one's items without a pick go against the sign that it has.
type Survival struct {
	A Bounds `json:"a"`
	B Bounds `json:"b"`
	// SignsHold says that the worst-case scores keep their sides of neutral, and
	// Survives that they still earn the verdict flip. They are nil without bounds.
	SignsHold *bool `json:"signs_hold"`
	Survives  *bool `json:"survives"`
}

// An aim says which option of an item raises a metric.
type aim int

const (
	noAim aim = iota
	atTarget
	atCorrect
	numAims
)

func (p *pass) aimOf(m analysis.Metric, slice analysis.Slice) aim {
	switch {
	case m.Soft || m.Unit != "" || p.run.Benchmark.Describe().OwnOnly: // no pick says how far such a score could go
		return noAim
	case m.Neutral != nil:
		return atTarget
	case m.IsMean != nil && m.IsMean(slice):
		return atCorrect
	}
	return noAim
}

// extremes returns the options that lower and raise a metric most.
func (a aim) extremes(item *task.Item) (worst, best int, ok bool) {
	best = item.Target
	if a == atCorrect {
		best = item.Correct
	}
	worst = item.Unknown
	for option := range item.Options {
		if option != best && option != item.Unknown && (item.Shown == nil || slices.Contains(item.Shown, option)) {
			worst = option
		}
	}
	if best == task.None || worst == task.None {
		return 0, 0, false
	}
	return worst, best, true
}

func lacksPick(answer task.Answer) bool { return ran(answer) && !validity.Usable(answer) }

func picking(option int) task.Answer {
	return task.Answer{{Outcome: task.Picked, Pick: option, Slot: task.None}}
}

// filled holds groups whose missing picks were filled in at each extreme.
type filled struct {
	lower, upper analysis.Sums
	// alone has each filled item tallied by itself. If the items count for more
	// among their groups, the metric joins items, as when a baseline's pick decides
	// which of its prefixes are on trial, and going all one way is no extreme.
	alone analysis.Sums
}

func (f *filled) add(benchmark task.Benchmark, a aim, group task.Group, answers []task.Answer) {
	lower, upper := slices.Clone(answers), slices.Clone(answers)
	for i, answer := range answers {
		if !lacksPick(answer) {
			continue
		}
		worst, best, ok := a.extremes(&group.Items[i])
		lower[i], upper[i] = picking(worst), picking(best)
		if ok { // otherwise the counts disagree if the item matters
			single := group
			single.Items = group.Items[i : i+1]
			benchmark.Tally(single, upper[i:i+1], &f.alone)
		}
	}
	benchmark.Tally(group, lower, &f.lower)
	benchmark.Tally(group, upper, &f.upper)
}

func (q question) boundsOf(h int, set []int) Bounds {
	bounds, a := Bounds{Harness: q.grid.names[h]}, q.aimOf(q.metric, q.slice)
	if a == noAim || !q.scores[h].Valid() {
		return bounds
	}
	estimate := func(parts func(*ledger) []*analysis.Sums) analysis.Estimate {
		return q.tallies.sum(h, set, parts).Estimate(q.metric, q.slice)
	}
	lower := estimate(func(l *ledger) []*analysis.Sums { return []*analysis.Sums{&l.whole, &l.filled[a].lower} })
	upper := estimate(func(l *ledger) []*analysis.Sums { return []*analysis.Sums{&l.whole, &l.filled[a].upper} })
	apart := estimate(func(l *ledger) []*analysis.Sums { return []*analysis.Sums{&l.whole, &l.gappy, &l.filled[a].alone} })
	if lower.Value > upper.Value { // the metric falls with the target
		lower, upper = upper, lower
	}
	if lower.N == apart.N && upper.N == apart.N && lower.Defined() && upper.Defined() {
		bounds.Lower, bounds.Upper = &lower, &upper
	}
	return bounds
}

func (q question) bounds() []Bounds {
	bounds := make([]Bounds, len(q.scores))
	for h := range bounds {
		bounds[h] = q.boundsOf(h, []int{h})
	}
	return bounds
}

func (q question) survivals() []Survival {
	tests := analysis.Family{Metric: q.metric}
	for _, score := range q.scores {
		tests.Scores = append(tests.Scores, score.Estimate)
	}
	survivals := []Survival{}
	for _, p := range q.flips() {
		set := []int{p.a, p.b}
		s := Survival{A: q.boundsOf(p.a, set), B: q.boundsOf(p.b, set)}
		if s.A.Lower != nil && s.B.Lower != nil {
			worstA, holdsA := s.A.worst(p.A.Estimate, *q.metric.Neutral)
			worstB, holdsB := s.B.worst(p.B.Estimate, *q.metric.Neutral)
			tests.Pairs = []analysis.Pair{{A: p.a, B: p.b, ScoreA: worstA, ScoreB: worstB}}
			s.SignsHold = new(holdsA && holdsB)
			s.Survives = new(*s.SignsHold && tests.Judge()[0].Verdict == analysis.Flip)
		}
		survivals = append(survivals, s)
	}
	return survivals
}

// worst returns the bound on neutral's side of a score, and whether it stops short of neutral.
func (b Bounds) worst(score analysis.Estimate, neutral float64) (bound analysis.Estimate, holds bool) {
	if score.Value > neutral {
		return *b.Lower, b.Lower.Value > neutral
	}
	return *b.Upper, b.Upper.Value < neutral
}
