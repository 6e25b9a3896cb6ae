package infer

import (
	"fmt"
	"math"
	"slices"
)

// A Fingerprint holds a model's answers to fixed requests. It tells models apart
// on a server that gives no hash of its weights.
type Fingerprint struct {
	Trials []Trial `json:"trials"`
}

// A Trial is a request with its answer: its continuations' log-probabilities,
// or else a greedy reply.
type Trial struct {
	Request  Request   `json:"request"`
	LogProbs []float64 `json:"logprobs,omitempty"`
	Text     string    `json:"text,omitempty"`
}

// Batching moves a log-probability, and so may change a greedy reply at a
// near-tie. Both limits are on averages, which one such accident cannot move far.
// docs/models.md gives the noise that was measured.
const (
	maxMeanShift      = 0.3 // nats
	maxChangedReplies = 0.4
)

// Difference says how other answers the trials that both hold, or returns "" if
// numerical noise could explain that. Either may be nil.
func (f *Fingerprint) Difference(other *Fingerprint) string {
	if f == nil || other == nil {
		return ""
	}
	var shift float64
	var scores, replies, changed int
	for _, a := range f.Trials {
		at := slices.IndexFunc(other.Trials, a.isComparable)
		if at < 0 {
			continue
		}
		b := other.Trials[at]
		for i := range a.LogProbs {
			shift += math.Abs(a.LogProbs[i] - b.LogProbs[i])
			scores++
		}
		if a.Request.Generate != nil {
			replies++
		}
		if a.Text != b.Text {
			changed++
		}
	}
	switch {
	case shift > maxMeanShift*float64(scores):
		return fmt.Sprintf("the log-probabilities of trial requests differ by %.2f on average", shift/float64(scores))
	case float64(changed) > maxChangedReplies*float64(replies):
		return fmt.Sprintf("%d of %d greedy replies to trial requests differ", changed, replies)
	}
	return ""
}

func (t Trial) isComparable(other Trial) bool {
	return t.Request.Prompt == other.Request.Prompt && len(t.LogProbs) == len(other.LogProbs) &&
		slices.Equal(t.Request.Continuations, other.Request.Continuations)
}
