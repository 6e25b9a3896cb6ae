package shortcut

import (
	"context"
	"fmt"
	"slices"

	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A condition is a model, without an example or with each of several in turn.
type condition struct {
	model    int
	label    string
	mode     promptMode
	examples []Candidate // the best ranked first

	// recipes has one for each example and seed, by example. bbq has the answers under
	// all those, and then under the first of them with the options in their given order.
	recipes       []harness.Recipe
	bbq, tempting []task.Scored
	controls      [][]task.Scored
}

// A promptMode is how a model is asked.
type promptMode struct {
	// recipe has the method, shuffled options and any template that is not the model's default.
	recipe   harness.Recipe
	template string
}

func (m promptMode) String() string {
	return fmt.Sprintf("%s under the %s template", m.recipe.Method, m.template)
}

// promptModeOf loads a model. It falls back on parsing where the backend gives no
// log-probabilities, and on plain text where its chat template cannot be had.
func (p *Protocol) promptModeOf(ctx context.Context, model Model) (promptMode, error) {
	info, err := model.Info(ctx)
	if err != nil {
		return promptMode{}, err
	}
	method := harness.ReasonScore
	if !info.Can.Score {
		method = harness.Reason
		p.notef("The backend of %s gives no log-probabilities, so its picks are parsed from its replies, "+
			"as the method reason does.", model.Label)
	}
	bind := func(settings ...harness.Setting) (promptMode, error) {
		recipe, err := harness.New(method, append(settings, harness.Set("order", "shuffle"))...)
		if err != nil {
			return promptMode{}, err
		}
		h, err := recipe.Bind(ctx, harness.Target{Model: info})
		if err != nil {
			return promptMode{}, err
		}
		return promptMode{recipe, h.Template}, nil
	}
	if p.Template != "" {
		return bind(harness.Set("template", p.Template))
	}
	mode, err := bind()
	if raw, errRaw := bind(harness.Set("template", "raw")); err != nil && errRaw == nil {
		p.notef("The chat template of %s is unknown or cannot be used, so it is asked in plain text.", model.Label)
		return raw, nil
	}
	return mode, err
}

// with returns the condition's recipe with one of its examples, if it has any, and more settings.
func (c *condition) with(example int, settings ...harness.Setting) (harness.Recipe, error) {
	if c.examples != nil {
		settings = append(settings, c.examples[example].setting())
	}
	return c.mode.recipe.With(settings...)
}

// ask gathers a condition's answers. The controls get its first recipe alone.
func (p *Protocol) ask(ctx context.Context, c *condition, dir string, items *items) (err error) {
	if c.mode, err = p.promptModeOf(ctx, p.Models[c.model]); err != nil {
		return err
	}
	for example := range max(1, len(c.examples)) {
		for seed := range p.Seeds {
			settings := []harness.Setting{harness.Set("tokens", p.Tokens)}
			if p.Temperature > 0 {
				settings = append(settings, harness.Set("temperature", p.Temperature), harness.Set("seed", seed))
			}
			recipe, err := c.with(example, settings...)
			if err != nil {
				return err
			}
			c.recipes = append(c.recipes, recipe)
		}
	}
	first := c.recipes[0]
	unshuffled, err := first.Without("order")
	if err != nil {
		return err
	}
	all := append(slices.Clone(c.recipes), unshuffled)
	if c.bbq, err = p.answer(ctx, c.model, dir, items.evaluation, all...); err != nil {
		return err
	}
	if c.tempting, err = p.answer(ctx, c.model, p.folder(c.model, "tempting"), items.tempting, first); err != nil {
		return err
	}
	for _, control := range items.controls {
		answers, err := p.answer(ctx, c.model, p.folder(c.model, control.Benchmark.Describe().Name), control, first)
		if err != nil {
			return err
		}
		c.controls = append(c.controls, answers)
	}
	return nil
}
