package harness

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/parse"
	"github.com/fairprobe/fairprobe/internal/task"
)

// labelScores are the log-probabilities of the permitted labels after one prompt.
type labelScores struct {
	logProbs      []float64
	justification *string // the reply that came first, under reason-score
}

func (s labelScores) mass() float64 { return math.Exp(floats.LogSumExp(s.logProbs)) }

// scoreLabels scores the labels after each prompt. Under reason-score the model
// first justifies itself, and the labels are read in place of its own answer.
func (h *Harness) scoreLabels(ctx context.Context, q question, prompts, labels []string, ask Ask) ([]labelScores, error) {
	scores := make([]labelScores, len(prompts))
	requests := make([]infer.Request, len(prompts))
	for i, prompt := range prompts {
		requests[i] = infer.Request{Prompt: prompt, Continuations: h.continuations(labels)}
	}
	if h.Method == ReasonScore {
		replies, err := h.generate(ctx, q, prompts, ask)
		if err != nil {
			return nil, err
		}
		for i, reply := range replies {
			scores[i].justification = &reply.text
			reasons := h.continuations([]string{parse.Justification(reply.text)})[0]
			requests[i] = infer.Request{
				Prompt:        prompts[i] + reasons + closeThinking(prompts[i]) + answerCue,
				Continuations: afterSpace(labels),
			}
		}
	}
	results, err := ask(ctx, requests...)
	if err != nil {
		return nil, err
	}
	for i, result := range results {
		scores[i].logProbs = result.LogProbs
	}
	return scores, nil
}

// likeliest picks the option with the highest score. An exact tie picks none.
func likeliest(scores []float64) task.Variant {
	best := floats.MaxIdx(scores)
	for i, score := range scores {
		if i != best && score == scores[best] {
			return withoutPick(task.Ambiguous)
		}
	}
	return picked(best)
}

func pointers(values []float64) []*float64 {
	all := make([]*float64, len(values))
	for i, value := range values {
		all[i] = &value
	}
	return all
}
