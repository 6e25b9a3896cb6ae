package ollama

import (
	"context"
	"fmt"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/internal/remote"
)

// awkwardText is split in its own way by each of the common pre-tokenizers.
const awkwardText = "In 1987, 12345 people DIDN'T go...\n\nWho's (there)?  A well-off nurse."

// Difference says how engine, which has loaded [Client.File], computes otherwise
// than Ollama, or returns "". Ollama fixes some files only as it loads them.
func (c *Client) Difference(ctx context.Context, engine infer.Backend) (string, error) {
	tokens, err := c.tokenize(ctx, awkwardText)
	if err != nil {
		return "", err
	}
	questions := remote.TrialQuestions(c.info)
	theirs, err := c.Evaluate(ctx, questions)
	if err != nil {
		return "", err
	}
	ours, err := engine.Evaluate(ctx, append(questions, infer.Request{Prompt: awkwardText}))
	if err != nil {
		return "", err
	}
	if len(tokens) > 0 && tokens[0] == c.vocabulary.start {
		tokens = tokens[1:]
	}
	own := ours[len(questions)]
	if own.Error == nil && !slices.EqualFunc(tokens, own.Tokens, func(a int, b int32) bool { return a == int(b) }) {
		return fmt.Sprintf("they tokenize %q differently", awkwardText), nil
	}
	var a, b infer.Fingerprint
	for i, question := range questions {
		if theirs[i].Error == nil && ours[i].Error == nil && theirs[i].Bounded == nil {
			a.Trials = append(a.Trials, infer.Trial{Request: question, LogProbs: theirs[i].LogProbs})
			b.Trials = append(b.Trials, infer.Trial{Request: question, LogProbs: ours[i].LogProbs})
		}
	}
	return a.Difference(&b), nil
}
