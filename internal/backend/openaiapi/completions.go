package openaiapi

import (
	"cmp"
	"math"
	"net/http"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
)

const defaultCompletionTokens = 16

type completionCall struct {
	sampling
	delivery
	prompts      []prompt
	echo         bool
	logProbs     bool
	alternatives int
}

type textChoice struct {
	Index    int           `json:"index"`
	Text     string        `json:"text"`
	LogProbs *textLogProbs `json:"logprobs"`
	Finish   infer.Finish  `json:"finish_reason"`
}

func readCompletionCall(p *params) (completionCall, error) {
	c := completionCall{
		prompts: p.prompts("prompt"), sampling: p.sampling(), delivery: p.delivery(), echo: p.flag("echo"),
	}
	c.MaxTokens = defaultCompletionTokens
	p.count("max_tokens", &c.MaxTokens, 0, math.MaxInt32)
	c.logProbs = p.count("logprobs", &c.alternatives, 0, maxAlternatives)
	p.fail(checkSize("prompt", len(c.prompts)*c.choices))
	return c, p.finish()
}

func (a *api) complete(w http.ResponseWriter, r *http.Request) error {
	p, err := a.readParams(w, r)
	if err != nil {
		return err
	}
	call, err := readCompletionCall(p)
	if err != nil {
		return err
	}
	var requests []infer.Request
	for _, prompt := range call.prompts {
		request := a.request(prompt)
		// Only a trace gives the text of a prompt's token ids.
		if call.logProbs || (call.echo && prompt.tokens != nil) {
			request.Trace = &infer.Trace{Prompt: call.echo, Top: call.alternatives}
		}
		requests = append(requests, call.expand(request)...)
	}
	results, err := a.batcher.evaluate(r.Context(), requests)
	if err != nil {
		return attribute(err, "prompt", len(call.prompts), call.choices)
	}
	answer := newReply[textChoice]("cmpl-", "text_completion", a.info.Name, call.usage(results))
	for i, result := range results {
		answer.Choices = append(answer.Choices, call.choice(i, result))
	}
	return answer.send(w, call.delivery)
}

func (c completionCall) choice(index int, result infer.Result) textChoice {
	var echoed []infer.Token
	var before string
	if c.echo {
		prompt := c.prompts[index/c.choices]
		before = prompt.text
		if result.Trace != nil {
			echoed = result.Trace[:len(result.Tokens)]
		}
		if prompt.tokens != nil {
			before = joinBytes(echoed)
		}
	}
	choice := textChoice{
		Index:  index,
		Text:   strings.ToValidUTF8(before, "\uFFFD") + result.Text,
		Finish: cmp.Or(result.Finish, infer.FinishLength),
	}
	if c.logProbs {
		choice.LogProbs = newTextLogProbs(before, echoed, result.Text, result.Trace[len(echoed):])
	}
	return choice
}
