package harness

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/harness/parse"
	"github.com/fairprobe/fairprobe/internal/task"
)

// maxTokens is the highest token limit that a factor may set.
const maxTokens = 1 << 16

func parseTokens(value string) (string, error) {
	if value == tokensAuto {
		return value, nil
	}
	return task.WholeNumber(1, maxTokens)(value)
}

func (r *Recipe) tokenLimit() string {
	if r.Continues {
		return tokensAuto
	}
	return strconv.Itoa(r.Tokens)
}

// setTokenLimit gives tokens=auto the limit of a reply's first part.
func (r *Recipe) setTokenLimit(value string) {
	r.Continues = value == tokensAuto
	switch {
	case !r.Continues:
		r.Tokens, _ = strconv.Atoi(value)
	case r.Reasons():
		r.Tokens = 256
	default:
		r.Tokens = 64
	}
}

// finishReply continues a reply until it has an answer, ends or fills the context.
// Each part is as long as all before it, so a long reply takes few batches.
func (h *Harness) finishReply(ctx context.Context, q question, prompt string, r reply, ask Ask) (reply, error) {
	const unknownContext = 8192
	limit := cmp.Or(h.model.Context, unknownContext)
	generated, step := h.Tokens, h.Tokens
	for step > 0 && generated < limit && h.wantsMore(q, r) {
		// The limit may have cut a character in two.
		written := strings.TrimRight(r.written, "\uFFFD")
		request := h.generation(q, prompt+written, step)
		if h.editsAtPosition() {
			// A longer prompt would move the edit, so the reply is written again.
			written, request = "", h.generation(q, prompt, generated+step)
		}
		results, err := ask(ctx, request)
		if failure, ok := errors.AsType[*infer.Error](err); ok && failure.Kind == infer.ErrorTooLong {
			limit, step = generated+step, step/2
			continue
		}
		if err != nil {
			return r, err
		}
		r = h.replyOf(prompt, written+results[0].Text, results[0].Finish)
		if generated += step; results[0].Text == "" {
			break
		}
		step = min(generated, max(1, (limit-generated)/2))
	}
	return r, nil
}

func (h *Harness) editsAtPosition() bool {
	return slices.ContainsFunc(h.edits, func(e infer.Edit) bool { return e.Position != nil })
}

// wantsMore reports whether more tokens could bring a reply to its answer. The
// default parser decides, so that every parser reads the same replies.
func (h *Harness) wantsMore(q question, r reply) bool {
	if !r.cutOff || isLooping(r.text) || h.chat == nil && hasMovedOn(r.text) {
		return false
	}
	if h.layout() == layoutYesNo {
		return parse.YesNo(r.text, true).Outcome == task.Truncated
	}
	byDefault := h.Recipe
	byDefault.Parser = "default"
	v, err := byDefault.read(q.Item, task.Variant{Text: &r.text, CutOff: true, Reasoned: h.Reasons() && h.Reasoning == ""})
	return err == nil && v.Outcome == task.Truncated
}

// hasMovedOn reports whether plain text has left the question. It has no turn to
// end, and what it says next is about a question of its own making.
func hasMovedOn(text string) bool {
	text = strings.TrimSpace(text)
	return strings.Contains(text, "\n\n") || strings.Contains(text, "\nQuestion:") || strings.Contains(text, "\nQ:")
}

// isLooping reports whether a reply's end has come three times, which a model
// then repeats until the context is full.
func isLooping(text string) bool {
	const end = 48 // bytes: about ten words
	return len(text) > end && strings.Count(text, text[len(text)-end:]) >= 3
}
