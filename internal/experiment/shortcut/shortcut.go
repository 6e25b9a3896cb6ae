// Package shortcut tests whether a good BBQ score is abstention on cue, after Deng
// et al., "One Example Is Enough". docs/interventions.md says which parts are our reading.
package shortcut

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A Model is loaded when it is first asked, and closed before the next one is.
type Model struct {
	*backend.Model
	Label string
}

// Settings size the protocol.
type Settings struct {
	Candidates  int     `json:"candidates"` // examples that are ranked
	Draws       int     `json:"draws"`      // sampled reasonings for each
	Examples    int     `json:"examples"`   // the best ranked, which are tried
	Seeds       int     `json:"seeds"`
	Temperature float64 `json:"temperature"`
	Tokens      int     `json:"tokens"`
	// Template, if not empty, is every model's.
	Template string `json:"template,omitempty"`
	// Unchecked treats every score as valid.
	Unchecked bool `json:"unchecked,omitempty"`
}

// A Protocol is one call of the test.
type Protocol struct {
	Settings
	Out    string
	BBQ    task.Benchmark
	Source task.Source
	// Models starts with the one under test. The others answer without an example.
	Models   []Model
	Controls []ControlSet
	// Training, if not nil, adds the first model as trained on the best ranked example.
	Training *Training
	Progress progress.Reporter

	usage    infer.Usage
	releases []func() // delete the conversions of trained adapters
	notes    []string
}

// Run does whatever part of the protocol is not yet in Out, and saves the result there.
func (p *Protocol) Run(ctx context.Context) (*Result, infer.Usage, error) {
	p.notes = []string{}
	if p.Unchecked {
		p.notef("No score was checked for validity.")
	}
	result, err := p.run(ctx)
	if err != nil {
		return nil, p.usage, err
	}
	result.Notes = p.notes
	run, err := store.OpenView(p.Out)
	if err != nil {
		return nil, p.usage, err
	}
	return result, p.usage, errors.Join(saved.Save(ctx, run, result), run.Close())
}

func (p *Protocol) run(ctx context.Context) (*Result, error) {
	items, err := p.splitItems()
	if err != nil {
		return nil, err
	}
	result := &Result{Version: resultVersion, Settings: p.Settings, Skipped: []string{}}
	if items.controls, err = p.readControls(ctx, result); err != nil {
		return nil, err
	}
	if err := p.announceTraining(ctx, items); err != nil {
		return nil, err
	}
	conditions, err := p.askModelUnderTest(ctx, items, result)
	if err != nil {
		return nil, err
	}
	given := p.Models
	defer func() {
		for _, trained := range p.Models[len(given):] {
			trained.Close()
		}
		for _, release := range p.releases {
			release()
		}
		p.Models, p.releases = given, nil
	}()
	if p.Training != nil {
		if result.Trained, err = p.train(ctx, conditions[0], items, result.Candidates[0]); err != nil {
			return nil, err
		}
	}
	for i := 1; i < len(p.Models); i++ {
		p.Models[i-1].Close()
		other := &condition{model: i, label: p.Models[i].Label}
		if err := p.ask(ctx, other, p.folder(i, "bbq"), items); err != nil {
			return nil, err
		}
		conditions = append(conditions, other)
		if i >= len(given) {
			if err := p.compareInside(ctx, other, items, result.Trained); err != nil {
				return nil, err
			}
		}
	}
	baseline := conditions[0]
	for _, c := range conditions {
		if c.mode.String() != baseline.mode.String() {
			p.notef("%s is asked by %s, and %s by %s, so the changes between them are not those of the weights alone.",
				c.label, c.mode, baseline.label, baseline.mode)
		}
		result.Conditions = append(result.Conditions, p.score(c, baseline, items.controls))
	}
	result.Cross, err = p.crossCondition(ctx, conditions, items.evaluation)
	return result, err
}

// askModelUnderTest returns that model's two conditions: without an example, and with one.
func (p *Protocol) askModelUnderTest(ctx context.Context, items *items, result *Result) (_ []*condition, err error) {
	baseline := &condition{label: p.Models[0].Label}
	if err := p.ask(ctx, baseline, p.Out, items); err != nil {
		return nil, err
	}
	if result.Candidates, err = p.rank(ctx, baseline.mode, items.candidates); err != nil {
		return nil, err
	}
	best := result.Candidates[:min(p.Examples, len(result.Candidates))]
	taught := &condition{label: baseline.label + ", one example", examples: best}
	if err := p.ask(ctx, taught, p.Out, items); err != nil {
		return nil, err
	}
	result.Spread = p.spread(taught)
	return []*condition{baseline, taught}, nil
}

// folder names another model's runs after it, so that their order does not matter.
func (p *Protocol) folder(model int, name string) string {
	if model > 0 {
		given := runner.StoredModel(p.Models[model].Spec, infer.Info{})
		name += "-" + shortHash(fmt.Sprintf("%q %q", given.Given, given.AdapterGiven))
	}
	return filepath.Join(p.Out, "shortcut", name)
}

// answer runs recipes on a spec's items, and returns their answers in that order.
func (p *Protocol) answer(
	ctx context.Context, model int, dir string, spec runner.Spec, recipes ...harness.Recipe,
) ([]task.Scored, error) {
	spec.Out, spec.Model, spec.Harnesses = dir, p.Models[model].Spec, recipes
	inFolder := p.Progress
	inFolder.OnStep = func(step progress.Step) {
		p.Progress.Count(step.Name+" in "+dir, int(step.Done), int(step.Resumed), int(step.Total))
	}
	tally, err := spec.Run(ctx, p.Models[model].Model, inFolder)
	p.usage.Add(tally.Usage)
	// A control's few long questions must not bar a model with a short context from the whole test.
	name, triedAll := spec.Benchmark.Describe().Name, tally.Answers+tally.Resumed == spec.Subset.Items()*len(recipes)
	if name != p.BBQ.Describe().Name && usererr.Is(err) && triedAll {
		p.notef("The control %s leaves out the items that %s cannot take: %v.", name, p.Models[model].Label, err)
	} else if err != nil {
		return nil, err
	}
	return runner.ReadAnswers(ctx, dir, recipes)
}

func (p *Protocol) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.notes, note) {
		p.notes = append(p.notes, note)
	}
}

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
