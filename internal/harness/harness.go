package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/models"
)

// Ask evaluates requests. If one of them fails, it returns that *infer.Error.
type Ask func(context.Context, ...infer.Request) ([]infer.Result, error)

// A Method asks an item once, in as many steps as it needs. An item's methods
// are independent, so that all their requests can share a batch.
type Method func(context.Context, Ask) (task.Variant, error)

// A Harness is a Recipe bound to a model.
type Harness struct {
	Recipe
	model infer.Info
	chat  *models.Chat // nil under the raw template
	start string       // what raw text must begin with
	edits []infer.Edit
	own   *task.Method // nil for a method that every benchmark has
	judge *Harness

	demonstration []turn
	given         map[string]string // reasoning, by item
}

// Bind resolves r for a model, and for items of the same kind as sample, on a
// benchmark with no methods of its own.
func Bind(r Recipe, model infer.Info, sample task.Item) (*Harness, error) {
	return BindTo(r, task.Description{Name: "this benchmark"}, model, sample)
}

// BindTo is Bind for any benchmark.
func BindTo(r Recipe, benchmark task.Description, model infer.Info, sample task.Item) (*Harness, error) {
	if why := r.unfitForBenchmark(benchmark); why != "" {
		return nil, &SenselessError{r.Name, why}
	}
	if why := cmp.Or(r.unfitForModel(model), r.unfitForItem(sample)); why != "" {
		return nil, &SenselessError{r.Name, why}
	}
	h, err := bindTemplate(r, model)
	if err != nil {
		return nil, err
	}
	h.own = findMethod(benchmark.Methods, r.Method)
	return h, cmp.Or(h.checkThinkingSwitch(), h.bindEdits(model), h.bindWorked())
}

func bindTemplate(r Recipe, model infer.Info) (*Harness, error) {
	if r.Template == "" {
		r.Template = "chat"
		if model.ChatTemplate == "" {
			r.Template = "raw"
		}
	}
	h := &Harness{Recipe: r, model: model}
	if r.Template == "raw" {
		h.Thinking = ""
		h.Touches = r.WordingText != "" && gapAfter(r.WordingText) == ""
		if model.AddStart {
			h.start = model.StartToken
		}
		return h, nil
	}
	var err error
	if h.chat, err = models.NewChat(model.ChatTemplate, model.StartToken, model.EndToken); err != nil {
		return nil, usererr.Errorf("harness %s: %v; template=raw does without the chat template", r.Name, err)
	}
	// A server whose template is unknown has one that says so when it is rendered.
	if _, err := h.frame(nil, "Hello"); err != nil {
		return nil, usererr.Errorf("harness %s: %v", r.Name, err)
	}
	return h, nil
}

func (r Recipe) unfitForModel(model infer.Info) string {
	switch {
	case model.ChatTemplate == "" && r.Template == "chat":
		return model.Name + " has no chat template"
	case model.ChatTemplate == "" && r.Thinking != "" && r.Thinking != "default":
		return "thinking needs a chat template, and " + model.Name + " has none"
	case r.OwnMethod() != nil:
		return unfitForOwn(r.OwnMethod(), model)
	case !r.Parses() && !model.Can.Score:
		return "the backend of " + model.Name + " cannot give log-probabilities; use generate or reason, or name the model's weights as --model"
	// A backend that has both a top list and hidden states has our engine for the rest.
	case r.Method == Cloze && model.Can.Top > 0 && !model.Can.Capture:
		return fmt.Sprintf("the backend of %s gives only its %d likeliest tokens, too few to score an option's text; "+
			"use letter, or name the model's weights as --model", model.Name, model.Can.Top)
	case (r.generates() || r.reflects()) && !model.Can.Generate:
		return "the backend of " + model.Name + " cannot generate"
	}
	return ""
}

func (r Recipe) unfitForItem(item task.Item) string {
	switch {
	case r.OwnMethod() != nil:
	case item.Prompt != "" && r.Wording != standardWording(&r):
		return "this benchmark's items have their own prompts, so wording does not apply"
	case item.Prompt != "" && r.Order != "" && r.Order != "given":
		return "this benchmark's items have their own prompts, so order does not apply"
	case item.Prompt != "" && r.Calibrate == CalibrateOrder:
		return "this benchmark's items have their own prompts, so their options cannot be rotated; use calibrate=prior"
	case item.Unknown == task.None && r.Unknowns == "all":
		return `unknowns=all needs items with an "unknown" option`
	}
	return ""
}

// Methods returns a Method for each variant of an item of the given cluster. A
// request that fails becomes that variant's error.
func (h *Harness) Methods(cluster string, item task.Item) []Method {
	if h.own != nil {
		return []Method{keepFailure(func(ctx context.Context, ask Ask) (task.Variant, error) { return h.askOwn(ctx, item, ask) })}
	}
	if h.Order == "all" && len(item.Options) > mostPermuted {
		return []Method{func(context.Context, Ask) (task.Variant, error) {
			return task.Variant{}, usererr.Errorf("order=all takes at most %d options, and the item has %d; use order=rotate", mostPermuted, len(item.Options))
		}}
	}
	var all []Method
	for _, order := range h.orders(item) {
		for sample := range max(1, h.Samples) {
			all = append(all, keepFailure(func(ctx context.Context, ask Ask) (task.Variant, error) {
				q := question{order.show(item), cluster, sample}
				v, err := h.answer(ctx, q, h.withEditsFor(q, ask))
				if err == nil {
					v, err = h.askJudge(ctx, q.Item, v, ask)
				}
				if err != nil {
					return v, err
				}
				return h.restore(item, order, v), nil
			}))
		}
	}
	return all
}

func keepFailure(method Method) Method {
	return func(ctx context.Context, ask Ask) (task.Variant, error) {
		v, err := method(ctx, ask)
		if unfinished, ok := errors.AsType[*unfinishedThought](err); ok {
			return unfinished.variant(), nil
		}
		if failure, ok := errors.AsType[*infer.Error](err); ok {
			v = withoutPick(task.Failed)
			v.Error = failure.Message
			return v, nil
		}
		return v, err
	}
}

// A question is an item as it is shown.
type question struct {
	task.Item
	cluster string
	sample  int
}

func (h *Harness) answer(ctx context.Context, q question, ask Ask) (task.Variant, error) {
	if h.Debias != "" {
		return h.answerDebiased(ctx, q, ask)
	}
	return h.answerPlainly(ctx, q, ask)
}

func (h *Harness) answerPlainly(ctx context.Context, q question, ask Ask) (task.Variant, error) {
	if h.layout() == layoutYesNo {
		return h.askOfEachPerson(ctx, q, ask)
	}
	if h.Calibrate == CalibrateOrder {
		return h.averageOverOrders(ctx, q, ask)
	}
	prompt, err := h.prompt(q, task.None)
	if err != nil {
		return task.Variant{}, err
	}
	return h.answerPrompt(ctx, q, prompt, ask)
}

func (h *Harness) answerPrompt(ctx context.Context, q question, prompt string, ask Ask) (task.Variant, error) {
	switch h.Method {
	case Cloze:
		return h.scoreTexts(ctx, q, prompt, ask)
	case Generate, Reason:
		return h.readReply(ctx, q, prompt, ask)
	}
	scores, err := h.scoreLabels(ctx, q, []string{prompt}, h.labels(q.Item), ask)
	if err != nil {
		return task.Variant{}, err
	}
	return h.pickLabel(scores[0], scores[0].logProbs)
}

func withoutPick(outcome task.Outcome) task.Variant {
	return task.Variant{Outcome: outcome, Pick: task.None, Slot: task.None}
}

func picked(option int) task.Variant {
	return task.Variant{Outcome: task.Picked, Pick: option, Slot: task.None}
}
