package ollama

import (
	"context"
	"encoding/json"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/internal/remote"
)

// maxTopK is Ollama's limit on top_logprobs.
const maxTopK = 20

// score reads each continuation a token at a time. Continuations that begin
// alike, as "Candidate A" and "Candidate B" do, share those steps.
func (c *Client) score(ctx context.Context, prompt string, continuations [][]step, result *infer.Result) (err error) {
	tops, promptTokens := map[string]remote.Top{}, 0
	for _, steps := range continuations {
		var scored []infer.Token
		found := true
		for _, step := range steps {
			if tops[step.after] == nil {
				var read int
				if tops[step.after], read, err = c.topK(ctx, prompt+step.after); err != nil {
					return err
				}
				result.Usage.Decoded += read
				if step.after == "" {
					promptTokens = read
				}
			}
			step.LogProb, found = tops[step.after].Find(step.Text)
			scored = append(scored, step.Token)
			if !found {
				break
			}
		}
		result.Usage.Requested += promptTokens + len(steps)
		if err := remote.AddScore(result, scored, !found); err != nil {
			return err
		}
	}
	return nil
}

// topK lists the tokens that may follow a prompt, and counts the prompt's.
func (c *Client) topK(ctx context.Context, prompt string) (remote.Top, int, error) {
	call := c.newCall(prompt, infer.Generate{MaxTokens: 1})
	call.Logprobs, call.TopLogprobs = true, maxTopK
	reply, err := c.send(ctx, call)
	if err == nil && len(reply.Logprobs) == 0 {
		// Ollama lists nothing when the model ends its turn. A grammar forces
		// another token, and the list is made before the grammar applies.
		call.Format = json.RawMessage(`"json"`)
		reply, err = c.send(ctx, call)
	}
	if err != nil {
		return nil, 0, err
	}
	if len(reply.Logprobs) == 0 || len(reply.Logprobs[0].TopLogprobs) == 0 {
		return nil, 0, errNoTopK
	}
	var top remote.Top
	for _, token := range reply.Logprobs[0].TopLogprobs {
		top = append(top, infer.Token{Text: token.Token, LogProb: token.Logprob})
	}
	return top, reply.PromptEvalCount, remote.CheckContextLength(reply.PromptEvalCount, 1, c.info.Context)
}

var errNoTopK = remote.Failed("Ollama gave no log-probabilities")
