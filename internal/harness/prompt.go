package harness

import (
	"fmt"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/models"
)

// A turn is an example's question and its answer.
type turn struct{ question, answer string }

func loadSystem(r *Recipe, files Files) (err error) {
	if r.System == "default" || r.System == none {
		return nil
	}
	if r.SystemText, err = files.read(r.System); err != nil {
		return fmt.Errorf("want default, none or a text file: %w", err)
	}
	return checkLiteral(r.SystemText)
}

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
	if h.System == none || h.SystemText != "" { // an empty turn keeps the template from adding its own
		messages = append(messages, models.Message{Role: "system", Content: h.SystemText})
	}
	for _, t := range examples {
		messages = append(messages,
			models.Message{Role: "user", Content: t.question}, models.Message{Role: "assistant", Content: t.answer})
	}
	messages = append(messages, models.Message{Role: "user", Content: question})

	var options models.ChatOptions
	if h.setsThinking() {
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
	return h.bos + strings.Join(append(parts, question), "\n\n")
}
