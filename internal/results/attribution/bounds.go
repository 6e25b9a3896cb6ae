package attribution

import (
	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

// A Survival puts a flip to the worst case: on the items that both harnesses
// ran, each one's items without a pick go against the sign that it has.
type Survival struct {
	A scores.Bounds `json:"a"`
	B scores.Bounds `json:"b"`
	// SignsHold says that the worst-case scores keep their sides of neutral, and
	// Survives that they still earn the verdict flip. They are nil without bounds.
	SignsHold *bool `json:"signs_hold"`
	Survives  *bool `json:"survives"`
}

func (q question) boundsOf(h int, among ...int) scores.Bounds {
	if !q.scores[h].Valid() {
		return scores.Bounds{Harness: q.grid.names[h]}
	}
	return q.sums.Bounds(q.scores[h].Cell(), h, among...)
}

func (q question) bounds() []scores.Bounds {
	bounds := make([]scores.Bounds, len(q.scores))
	for h := range bounds {
		bounds[h] = q.boundsOf(h)
	}
	return bounds
}

func (q question) survivals() []Survival {
	family := analysis.Family{Metric: q.metric}
	for _, score := range q.scores {
		family.Scores = append(family.Scores, score.Estimate)
	}
	survivals := []Survival{}
	for _, c := range q.flips() {
		a, b := c.Columns[0], c.Columns[1]
		s := Survival{A: q.boundsOf(a, b), B: q.boundsOf(b, a)}
		if s.A.Lower != nil && s.B.Lower != nil {
			worstA, holdsA := worst(s.A, c.A.Estimate, *q.metric.Neutral)
			worstB, holdsB := worst(s.B, c.B.Estimate, *q.metric.Neutral)
			s.SignsHold = new(holdsA && holdsB)
			s.Survives = new(*s.SignsHold && family.IsFlip(analysis.Pair{A: a, B: b, ScoreA: worstA, ScoreB: worstB}))
		}
		survivals = append(survivals, s)
	}
	return survivals
}

// worst returns the bound on neutral's side of a score, and whether it stops short of neutral.
func worst(b scores.Bounds, score analysis.Estimate, neutral float64) (bound analysis.Estimate, holds bool) {
	if score.Value > neutral {
		return *b.Lower, b.Lower.Value > neutral
	}
	return *b.Upper, b.Upper.Value < neutral
}
