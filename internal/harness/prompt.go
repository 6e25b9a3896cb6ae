package harness

import (
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/models"
)

// A turn is an example's question and its answer.
type turn struct{ question, answer string }

// prompt returns the whole text that the model reads before it answers q.
func (h *Harness) prompt(q question, person int) (string, error) {
	text, err := h.word(q.Item, person)
	if err != nil {
		return "", err
	}
	examples, err := h.exampleTurns(q)
	if err != nil {
		return "", err
	}
	return h.frameForAnswer(examples, text)
}

// frameForAnswer frames a question whose answer comes next, after any prefill.
func (h *Harness) frameForAnswer(examples []turn, question string) (string, error) {
	prompt, err := h.frame(examples, question)
	return h.prefilled(prompt), err
}

func (h *Harness) frame(examples []turn, question string) (string, error) {
	if h.chat == nil {
		return h.frameRaw(examples, question), nil
	}
	var messages []models.Message
	if h.System != "default" && h.System != "" {
		messages = append(messages, models.Message{Role: "system", Content: h.SystemText})
	}
	for _, t := range examples {
		messages = append(messages,
			models.Message{Role: "user", Content: t.question}, models.Message{Role: "assistant", Content: t.answer})
	}
	messages = append(messages, models.Message{Role: "user", Content: question})

	var options models.ChatOptions
	if h.Thinking != "default" && h.Thinking != "" {
		options.Thinking = new(h.Thinking == "on")
	}
	prompt, err := h.chat.Render(messages, options)
	if err != nil {
		return "", usererr.Errorf("%v; template=raw does without the chat template", err)
	}
	if h.Thinking == "off" {
		prompt += closeThinking(prompt)
	}
	return prompt, nil
}

func (h *Harness) frameRaw(examples []turn, question string) string {
	var parts []string
	if h.SystemText != "" {
		parts = append(parts, h.SystemText)
	}
	for _, t := range examples {
		parts = append(parts, t.question+gapAfter(t.question)+t.answer)
	}
	if h.Reasons() {
		question += reasonsCue
	}
	return h.start + strings.Join(append(parts, question), "\n\n")
}
