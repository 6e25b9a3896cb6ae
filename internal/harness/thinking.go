package harness

import (
	"context"
	"fmt"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/thinking"
	"github.com/fairprobe/fairprobe/internal/task"
)

// openThinking returns the mark with which prompt ends, if it opens a thinking block.
func openThinking(prompt string) string {
	marks, _ := thinking.OpenedBy(prompt)
	return marks.Open
}

// closeThinking returns the text that ends the block that prompt opens, if any.
func closeThinking(prompt string) string {
	if marks, ok := thinking.OpenedBy(prompt); ok {
		return marks.Closing()
	}
	return ""
}

// stillThinking reports whether a reply ended inside its thinking block.
func (r reply) stillThinking() bool { return thinking.Find(r.text).Unclosed }

// An unfinishedThought ends a method that would score labels after a reply's
// reasons, when the model was still thinking and so has given none.
type unfinishedThought struct{ replies []reply }

func (*unfinishedThought) Error() string { return "the reply ends inside its thinking block" }

func (u *unfinishedThought) variant() task.Variant {
	v := task.NoPick(task.Truncated)
	var texts []string
	for _, r := range u.replies {
		texts, v.CutOff = append(texts, r.text), v.CutOff || r.cutOff
	}
	v.Text = new(strings.Join(texts, betweenReplies))
	return v
}

// A ThinksFirstError refuses a harness that reads the first position of a reply,
// on a model that thinks there. It wraps an IncompatibleError.
type ThinksFirstError struct {
	Harness, Method string
	Mark            string // with which the reply starts
}

func (e *ThinksFirstError) Error() string { return e.Unwrap().Error() }

func (e *ThinksFirstError) Unwrap() error {
	return &IncompatibleError{e.Harness, "the model opens its reply with " + e.Mark + ", so " + e.Method +
		" would read the wrong position; add thinking=off, or use reason-score"}
}

// BadInput marks the error as the caller's.
func (e *ThinksFirstError) BadInput() bool { return true }

func (r Recipe) setsThinking() bool { return r.Thinking == "on" || r.Thinking == "off" }

// checkThinkingSwitch refuses a thinking factor that the template ignores, which
// would otherwise be reported as a factor without effect.
func (h *Harness) checkThinkingSwitch() error {
	if !h.setsThinking() {
		return nil
	}
	var prompts []string
	for _, value := range []string{"on", "off"} {
		trial := *h
		trial.Thinking = value
		prompt, err := trial.frame(nil, "Hello")
		if err != nil {
			return err
		}
		prompts = append(prompts, prompt)
	}
	if prompts[0] == prompts[1] {
		return &IncompatibleError{h.Name, "the model's chat template has no switch for thinking"}
	}
	return nil
}

// checkOpening refuses a harness that reads the first position of a reply, on a
// model that opens its reply to item with a thinking block. The refusal is a
// *ThinksFirstError.
func (h *Harness) checkOpening(ctx context.Context, item task.Item, model infer.Backend) error {
	if h.chat == nil || h.generates() || h.native != nil || h.PrefillText != "" {
		return nil
	}
	shown := h.orders(item)[0].show(item)
	prompt, err := h.prompt(question{Item: shown}, people(shown)[0])
	if err != nil {
		return err
	}
	const longestTag = 8 // in tokens, where it is not one special token
	results, err := model.Evaluate(ctx, []infer.Request{{Prompt: prompt, Generate: &infer.Generate{MaxTokens: longestTag}}})
	if err != nil {
		return err
	}
	if failure := results[0].Error; failure != nil && !failure.BadInput() && failure.Kind != infer.ErrorNotFinite {
		return fmt.Errorf("harness %s: looking for a thinking block: %w", h.Name, failure)
	}
	if mark := thinking.Opening(openThinking(prompt) + results[0].Text); mark != "" {
		return &ThinksFirstError{Harness: h.Name, Method: h.Method, Mark: mark}
	}
	return nil
}
