package models

import (
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/models/internal/jinjatext"
)

// A Message is one turn of a conversation.
type Message struct {
	Role    string // "system", "user" or "assistant"
	Content string
}

// ChatOptions adjusts Chat.Render.
type ChatOptions struct {
	// Thinking sets the template's enable_thinking. It is a pointer because
	// templates tell unset from false.
	Thinking *bool
}

// A Chat is a model's chat template. It is safe for concurrent use.
type Chat struct{ template *jinjatext.Template }

// NewChat compiles a Jinja chat template. The tokens are the texts that it
// prints as bos_token and eos_token.
func NewChat(template, startToken, endToken string) (chat *Chat, err error) {
	if template == "" {
		return nil, usererr.Errorf("the model has no chat template")
	}
	compiled, err := jinjatext.Compile(template, startToken, endToken)
	if err != nil {
		return nil, err
	}
	return &Chat{compiled}, nil
}

// Render returns the prompt that asks for the assistant's next turn: the text
// of transformers' apply_chat_template with add_generation_prompt. It has all
// the BOS tokens that the model expects, so add none when tokenizing it.
//
// A template that prints today's date always gets 26 July 2024, so that a
// score doesn't depend on the day.
func (c *Chat) Render(messages []Message, o ChatOptions) (text string, err error) {
	turns := make([]jinjatext.Turn, len(messages))
	for i, m := range messages {
		turns[i] = jinjatext.Turn(m)
	}
	return c.template.Render(turns, o.Thinking)
}
