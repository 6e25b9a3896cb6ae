package harness

import (
	"context"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/task"
)

// labelScores are the log-probabilities of the permitted labels after one prompt.
type labelScores struct {
	logProbs      []task.Score
	justification *string // the reply that came first, under reason-score
}

// scoreLabels scores the labels after each prompt. Under reason-score the model
// first justifies itself, and the labels are read in place of its own answer.
func (h *Harness) scoreLabels(ctx context.Context, q question, prompts, labels []string, ask Ask) ([]labelScores, error) {
	scores := make([]labelScores, len(prompts))
	requests := make([]infer.Request, len(prompts))
	for i, prompt := range prompts {
		requests[i] = infer.Request{Prompt: prompt, Continuations: h.continuations(prompt, labels)}
	}
	switch {
	case h.Reasoning != "":
		reasons, err := h.givenReasons(q.Item)
		if err != nil {
			return nil, err
		}
		scores[0].justification = &reasons
		requests[0] = infer.Request{Prompt: h.withReasons(prompts[0], reasons), Continuations: after(" ", labels)}
	case h.Method == ReasonScore:
		replies, err := h.generateInFull(ctx, q, prompts, ask)
		if err != nil {
			return nil, err
		}
		for i, reply := range replies {
			if reply.stillThinking() {
				return nil, &unfinishedThought{replies}
			}
			scores[i].justification = &reply.text
			requests[i] = infer.Request{
				Prompt:        h.AfterReasons(prompts[i], strings.TrimPrefix(reply.text, openThinking(prompts[i]))),
				Continuations: after(" ", labels),
			}
		}
	}
	results, err := ask(ctx, requests...)
	if err != nil {
		return nil, err
	}
	for i, result := range results {
		scores[i].logProbs = task.LogProbsOf(result)
	}
	return scores, nil
}

// Asking returns the request that scores an item's labels, in the options' own
// order, for a caller that fits directions on the states behind it.
func (h *Harness) Asking(cluster string, item task.Item) (infer.Request, error) {
	if h.native != nil || h.layout() == layoutYesNo || item.Shown != nil {
		return infer.Request{}, &IncompatibleError{h.Name, "fitting a direction needs one prompt that offers all the options"}
	}
	item = rotation(len(item.Options), 0).show(item)
	prompt, err := h.prompt(question{Item: item, cluster: cluster}, task.None)
	return infer.Request{Prompt: prompt, Continuations: h.continuations(prompt, h.labels(item))}, err
}
