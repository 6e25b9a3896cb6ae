package harness

import (
	"math"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/task"
)

// An interval holds a score. It is one point, unless the backend saw only its
// likeliest tokens and could give no more than a bound.
type interval struct{ lo, hi float64 }

func (s interval) isExact() bool { return s.lo == s.hi }

func (s interval) plus(t interval) interval { return interval{s.lo + t.lo, s.hi + t.hi} }

func (s interval) minus(t interval) interval { return interval{s.lo - t.hi, s.hi - t.lo} }

func (s interval) over(n int) interval { return interval{s.lo / float64(n), s.hi / float64(n)} }

// logProbsOf returns the log-probability of each of a result's continuations.
func logProbsOf(result infer.Result) []interval {
	all := make([]interval, len(result.LogProbs))
	for i, logProb := range result.LogProbs {
		all[i] = interval{logProb, logProb}
		if i < len(result.Bounded) && result.Bounded[i] {
			all[i].lo = math.Inf(-1)
		}
	}
	return all
}

// likeliest picks the option whose score is certainly the highest. An exact tie
// picks none, and nor do bounds that leave the order open.
func likeliest(scores []interval) task.Variant {
	best := 0
	for i, score := range scores {
		if score.lo > scores[best].lo {
			best = i
		}
	}
	for i, score := range scores {
		if i != best && score.hi >= scores[best].lo {
			return withoutPick(task.Ambiguous)
		}
	}
	return picked(best)
}

// split gives a score as a number if it is exact, and otherwise as a bound.
func (s interval) split() (*float64, *task.Bound) {
	if s.isExact() {
		return &s.lo, nil
	}
	var bound task.Bound
	if !math.IsInf(s.lo, 0) {
		bound.AtLeast = &s.lo
	}
	if !math.IsInf(s.hi, 0) {
		bound.AtMost = &s.hi
	}
	return nil, &bound
}

// record stores the options' scores in v, all but that of the option unscored.
func record(v *task.Variant, scores []interval, unscored int) {
	if unscored != task.None {
		scores = slices.Insert(slices.Clone(scores), unscored, interval{})
	}
	v.LogProbs, v.Bounds = make([]*float64, len(scores)), make([]*task.Bound, len(scores))
	for i, score := range scores {
		if i != unscored {
			v.LogProbs[i], v.Bounds[i] = score.split()
		}
	}
	if !slices.ContainsFunc(v.Bounds, func(b *task.Bound) bool { return b != nil }) {
		v.Bounds = nil
	}
}
