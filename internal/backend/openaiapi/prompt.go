package openaiapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
)

// A prompt is text, or token ids.
type prompt struct {
	text   string
	tokens []int32
}

func (p *prompt) UnmarshalJSON(text []byte) error {
	switch {
	case text[0] == '"':
		return json.Unmarshal(text, &p.text)
	case bytes.Contains(text, []byte("null")): // It would be read as token 0.
		return errors.New("null is not a token")
	}
	return json.Unmarshal(text, &p.tokens)
}

func (p *params) prompts(name string) []prompt {
	var prompts oneOrMany[prompt]
	p.require(name, &prompts, "a string, a list of token ids, or a list of either")
	return prompts
}

// request starts text with the start token if the model expects one. Token ids
// are left as they are.
func (a *api) request(p prompt) infer.Request {
	if p.tokens == nil && a.info.AddStart && !strings.HasPrefix(p.text, a.info.StartToken) {
		return infer.Request{Prompt: a.info.StartToken + p.text}
	}
	return infer.Request{Prompt: p.text, Tokens: p.tokens}
}

func checkSize(param string, requests int) error {
	if requests > maxRequests {
		return invalid(param, "the call asks for %d answers, and may ask for %d: send several smaller ones", requests, maxRequests)
	}
	return nil
}
