package remote

import (
	"math"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
)

// AddScore adds a continuation to result. If it is bounded, the last token's
// log-probability is an upper bound, and any later tokens are left out, which
// keeps the sum an upper bound too.
func AddScore(result *infer.Result, tokens []infer.Token, bounded bool) error {
	sum := 0.0
	for _, token := range tokens {
		// OpenAI's format writes −9999 for minus infinity.
		if math.IsNaN(token.LogProb) || token.LogProb <= -9999 || token.LogProb > 1e-3 {
			return &infer.Error{
				Kind: infer.ErrorNotFinite, Message: "the server gave no log-probability for the token " + token.Text,
			}
		}
		sum += token.LogProb
	}
	if bounded && result.Bounded == nil {
		result.Bounded = make([]bool, len(result.LogProbs))
	}
	if result.Bounded != nil {
		result.Bounded = append(result.Bounded, bounded)
	}
	result.LogProbs, result.Scored = append(result.LogProbs, sum), append(result.Scored, tokens)
	return nil
}

// CheckCertain fails scores that call two continuations certain although they
// exclude each other, as a server does that fills in zeros.
func CheckCertain(continuations []string, result infer.Result) error {
	certain := ""
	for i, text := range continuations {
		if result.LogProbs[i] < -0.01 || result.Bounded != nil && result.Bounded[i] ||
			strings.HasPrefix(certain, text) {
			continue
		}
		if !strings.HasPrefix(text, certain) {
			return Failed("the server gave both %q and %q a probability of 1", certain, text)
		}
		certain = text
	}
	return nil
}

// A Top holds the top-k log-probabilities at one position. It is never empty.
type Top []infer.Token

// Floor is the most that a token outside the list can have.
func (t Top) Floor() float64 {
	floor := 0.0
	for _, token := range t {
		floor = min(floor, token.LogProb)
	}
	return floor
}

// Find returns the log-probability of the token with this text, or else Floor.
// Where a byte's token spells the same text, the likelier is the usual one.
func (t Top) Find(text string) (logProb float64, found bool) {
	logProb = t.Floor()
	for _, token := range t {
		if token.Text == text {
			logProb, found = max(logProb, token.LogProb), true
		}
	}
	return logProb, found
}

// Ceiling is the most that the first token of text can have, however it is tokenized.
func (t Top) Ceiling(text string) float64 {
	ceiling := t.Floor()
	for _, token := range t {
		if token.Text != "" && strings.HasPrefix(text, token.Text) {
			ceiling = max(ceiling, token.LogProb)
		}
	}
	return ceiling
}
