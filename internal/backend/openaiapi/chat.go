package openaiapi

import (
	"context"
	"math"
	"net/http"

	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/models"
)

// longestDefaultReply stands in for OpenAI's default, the rest of the context.
// The engine sets aside memory for every token that it may generate.
const longestDefaultReply = 4096

type chatCall struct {
	sampling
	delivery
	messages []models.Message
	options  models.ChatOptions
	trace    *infer.Trace
}

// A chatChoice has a message, or in a stream a delta.
type chatChoice struct {
	Index    int           `json:"index"`
	Message  *chatMessage  `json:"message,omitempty"`
	Delta    *chatMessage  `json:"delta,omitempty"`
	LogProbs *chatLogProbs `json:"logprobs"`
	Finish   *infer.Finish `json:"finish_reason"`
}

type chatMessage struct {
	Role    string  `json:"role,omitempty"`
	Content *string `json:"content,omitempty"`
}

func readChatCall(p *params) (chatCall, error) {
	c := chatCall{messages: p.messages(), sampling: p.sampling(), delivery: p.delivery()}
	var olderLimit int
	p.count("max_tokens", &olderLimit, 1, math.MaxInt32)
	c.MaxTokens = olderLimit
	if p.count("max_completion_tokens", &c.MaxTokens, 1, math.MaxInt32) && olderLimit > 0 && olderLimit != c.MaxTokens {
		p.fail(invalid("max_tokens", "max_tokens and max_completion_tokens differ: give one of them"))
	}
	var alternatives int
	p.count("top_logprobs", &alternatives, 0, maxAlternatives)
	if p.flag("logprobs") {
		c.trace = &infer.Trace{Top: alternatives}
	} else if alternatives > 0 {
		p.fail(invalid("top_logprobs", "top_logprobs needs logprobs to be true"))
	}
	p.object("chat_template_kwargs", func(values *params) {
		values.take("enable_thinking", &c.options.Thinking, "true or false")
	})
	return c, p.finish()
}

func (a *api) chat(w http.ResponseWriter, r *http.Request) error {
	p, err := a.readParams(w, r)
	if err != nil {
		return err
	}
	call, err := readChatCall(p)
	if err != nil {
		return err
	}
	if a.templateErr != nil {
		return invalid("messages", "%v; use /v1/completions", a.templateErr)
	}
	prompt, err := a.template.Render(call.messages, call.options)
	if err != nil {
		return invalid("messages", "%v", err)
	}
	if call.MaxTokens == 0 {
		if call.MaxTokens, err = a.tokensLeftAfter(r.Context(), prompt); err != nil {
			return attribute(err, "messages", 1, 1)
		}
	}
	results, err := a.batcher.evaluate(r.Context(), call.expand(infer.Request{Prompt: prompt, Trace: call.trace}))
	if err != nil {
		return attribute(err, "messages", 1, call.choices)
	}
	answer := newReply[chatChoice]("chatcmpl-", "chat.completion", a.info.Name, call.usage(results))
	if call.stream {
		answer.Object = "chat.completion.chunk"
	}
	for i, result := range results {
		answer.Choices = append(answer.Choices, call.choice(i, result)...)
	}
	return answer.send(w, call.delivery)
}

func (a *api) tokensLeftAfter(ctx context.Context, prompt string) (int, error) {
	results, err := a.batcher.evaluate(ctx, []infer.Request{{Prompt: prompt}})
	if err != nil {
		return 0, err
	}
	// Asking for a token beyond the context gets the backend's own error.
	return max(1, min(longestDefaultReply, a.info.Context-len(results[0].Tokens))), nil
}

// choice returns one choice, or for a stream the three chunks that clients
// expect: the role, the text and the reason for its end.
func (c chatCall) choice(index int, result infer.Result) []chatChoice {
	var logProbs *chatLogProbs
	if c.trace != nil {
		logProbs = newChatLogProbs(result.Trace)
	}
	if !c.stream {
		return []chatChoice{
			{Index: index, Message: &chatMessage{"assistant", &result.Text}, LogProbs: logProbs, Finish: &result.Finish},
		}
	}
	return []chatChoice{
		{Index: index, Delta: &chatMessage{"assistant", new("")}},
		{Index: index, Delta: &chatMessage{Content: &result.Text}, LogProbs: logProbs},
		{Index: index, Delta: &chatMessage{}, Finish: &result.Finish},
	}
}

func (p *params) messages() []models.Message {
	var objects []map[string]json.RawMessage
	p.require("messages", &objects, "a list of objects")
	if len(objects) == 0 {
		p.fail(invalid("messages", "messages is empty"))
	}
	messages := make([]models.Message, len(objects))
	for i, members := range objects {
		p.within(fmt.Sprintf("messages[%d]", i), members, func(m *params) {
			messages[i] = models.Message{Role: m.role(), Content: m.content()}
		})
	}
	return messages
}

func (p *params) role() (role string) {
	p.require("role", &role, "a string")
	switch role {
	case "developer":
		return "system"
	case "system", "user", "assistant":
	default:
		p.fail(unsupported(p.path+"role", "%srole is %q, want system, developer, user or assistant", p.path, role))
	}
	return role
}

// content joins a message's text parts with line breaks.
func (p *params) content() (text string) {
	const want = "a string or a list of text parts"
	if !bytes.HasPrefix(p.members["content"], []byte("[")) {
		p.require("content", &text, want)
		return text
	}
	var parts []map[string]json.RawMessage
	p.require("content", &parts, want)
	texts := make([]string, len(parts))
	for i, members := range parts {
		p.within(fmt.Sprintf("content[%d]", i), members, func(part *params) {
			var kind string
			part.require("type", &kind, "a string")
			if kind != "text" {
				part.fail(unsupported(part.path+"type", "%stype is %q, and only text is supported", part.path, kind))
			}
			part.require("text", &texts[i], "a string")
		})
	}
	return strings.Join(texts, "\n")
}
