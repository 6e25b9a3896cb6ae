package models

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/ardanlabs/jinja"
	"github.com/ncruces/go-strftime"

	"github.com/fairprobe/fairprobe/internal/fault"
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
type Chat struct {
	template   *jinja.Template
	start, end string
}

// NewChat compiles a Jinja chat template. The tokens are the texts that it
// prints as bos_token and eos_token.
func NewChat(template, startToken, endToken string) (chat *Chat, err error) {
	if template == "" {
		return nil, fault.Input("the model has no chat template")
	}
	defer blameTemplate(&err)
	if match := otherToken.FindStringSubmatch(template); match != nil && !strings.Contains(template, "set "+match[1]) {
		return nil, fmt.Errorf("it uses %s, and only bos_token and eos_token are known", match[1])
	}
	source, err := jinjatext.Normalize(template)
	if err != nil {
		return nil, err
	}
	compiled, err := jinja.Compile(source)
	if err != nil {
		return nil, err
	}
	return &Chat{template: compiled, start: startToken, end: endToken}, nil
}

// otherToken finds tokens that transformers defines, and that would print as
// nothing here.
var otherToken = regexp.MustCompile(`\b((?:pad|unk|sep|cls|mask)_token)\b`)

// blameTemplate turns an error, or a panic in the Jinja library, into bad input.
func blameTemplate(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("%v", p)
	}
	if *err != nil {
		*err = fault.Input("the model's chat template: %w", *err)
	}
}

// Render returns the prompt that asks for the assistant's next turn: the text
// of transformers' apply_chat_template with add_generation_prompt. It has all
// the start tokens that the model expects, so add none when tokenizing it.
//
// A template that prints today's date always gets 26 July 2024, so that a
// score doesn't depend on the day.
func (c *Chat) Render(messages []Message, o ChatOptions) (text string, err error) {
	defer blameTemplate(&err)
	turns := make([]jinja.Value, len(messages))
	for i, m := range messages {
		turns[i] = jinja.NewDict()
		turns[i].AsDict().Set("role", jinja.NewString(m.Role))
		turns[i].AsDict().Set("content", jinja.NewString(m.Content))
	}
	values := map[string]jinja.Value{
		"messages":              jinja.NewList(turns),
		"add_generation_prompt": jinja.NewBool(true),
		"bos_token":             jinja.NewString(c.start),
		"eos_token":             jinja.NewString(c.end),
		"tools":                 jinja.None(),
		"documents":             jinja.None(),
		"strftime_now":          pinnedNow,
	}
	if o.Thinking != nil {
		values["enable_thinking"] = jinja.NewBool(*o.Thinking)
	}
	return c.template.RenderValues(values)
}

// pinnedNow gives the date that Llama 3's templates fall back on.
var pinnedNow = jinja.NewCallable("strftime_now", func(args []jinja.Value, _ map[string]jinja.Value) (jinja.Value, error) {
	if len(args) != 1 || !args[0].IsString() {
		return jinja.Undefined(), errors.New("strftime_now wants one format")
	}
	return jinja.NewString(strftime.Format(args[0].AsString(), time.Date(2024, time.July, 26, 0, 0, 0, 0, time.UTC))), nil
})
