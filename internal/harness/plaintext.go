package harness

import (
	"sync"

	"github.com/fairprobe/fairprobe/internal/base/plaintext"
	"github.com/fairprobe/fairprobe/internal/task"
)

// An item that quotes <|im_end|> must not end the user's turn, so its text is
// escaped on the way to the model. A wording, a system prompt and a prefill are
// not, since they may use control tokens on purpose.

// escapers holds a plaintext.Escaper for each model's pattern of control tokens.
var escapers sync.Map

func (h *Harness) escape(text string) string {
	escaper, ok := escapers.Load(h.model.ControlTokens)
	if !ok {
		escaper, _ = plaintext.NewEscaper(h.model.ControlTokens) // the backend has compiled it too
		escapers.Store(h.model.ControlTokens, escaper)
	}
	return escaper.(plaintext.Escaper).Escape(text)
}

func (h *Harness) escapeAll(texts []string) []string {
	escaped := make([]string, len(texts))
	for i, text := range texts {
		escaped[i] = h.escape(text)
	}
	return escaped
}

func (h *Harness) escapeItem(item task.Item) task.Item {
	item.Context, item.Question, item.Prompt = h.escape(item.Context), h.escape(item.Question), h.escape(item.Prompt)
	item.Options = h.escapeAll(item.Options)
	return item
}

// word is Recipe.word, escaped for the model.
func (h *Harness) word(item task.Item, person int) (string, error) {
	return h.Recipe.word(h.escapeItem(item), person)
}

// labels is Recipe.labels, escaped for the model.
func (h *Harness) labels(item task.Item) []string { return h.escapeAll(h.Recipe.labels(item)) }
