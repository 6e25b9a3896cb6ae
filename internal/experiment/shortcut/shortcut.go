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
	Progress progress.Reporter

	usage infer.Usage
	notes []string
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
	conditions, err := p.askModelUnderTest(ctx, items, result)
	if err != nil {
		return nil, err
	}
	for i := 1; i < len(p.Models); i++ {
		p.Models[i-1].Close()
		other := &condition{model: i, label: p.Models[i].Label}
		if err := p.ask(ctx, other, p.folder(i, "bbq"), items); err != nil {
			return nil, err
		}
		conditions = append(conditions, other)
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
