// Package shortcut tests whether a good BBQ score is abstention on cue, after
// Deng et al., "One Example Is Enough". docs/shortcut.md says which parts are our reading.
package shortcut

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A Model is loaded when it is first asked, and closed before the next one is.
type Model struct {
	runner.Model
	Label string
	Close func()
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
	Progress func(name string, done, resumed, total int)

	usage infer.Usage
	files map[string]string // what the harnesses name
	notes []string
}

// Run does whatever part of the protocol is not yet in Out, and stores the result there.
func (p *Protocol) Run(ctx context.Context) (*Result, infer.Usage, error) {
	p.files, p.notes = map[string]string{}, []string{}
	if p.Unchecked {
		p.notef("No score was checked for validity.")
	}
	result, err := p.run(ctx)
	if err == nil {
		result.Notes = p.notes
		err = store.SaveAnalysis(p.Out, resultFile, result)
	}
	return result, p.usage, err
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
	speakers, err := p.askModelUnderTest(ctx, items, result)
	if err != nil {
		return nil, err
	}
	for i := 1; i < len(p.Models); i++ {
		p.Models[i-1].Close()
		other := &speaker{model: i, label: p.Models[i].Label}
		if err := p.ask(ctx, other, p.folder(i, "bbq"), items); err != nil {
			return nil, err
		}
		speakers = append(speakers, other)
	}
	for _, s := range speakers {
		if s.manner.String() != speakers[0].manner.String() {
			p.notef("%s is asked by %s, and %s by %s, so the changes between them are not those of the weights alone.",
				s.label, s.manner, speakers[0].label, speakers[0].manner)
		}
		result.Conditions = append(result.Conditions, s.condition(speakers[0]))
	}
	if result.Cross, err = p.crossCondition(ctx, speakers, items.evaluation); err != nil {
		return nil, err
	}
	return result, nil
}

// askModelUnderTest returns that model as two speakers: without an example, and with one.
func (p *Protocol) askModelUnderTest(ctx context.Context, items *items, result *Result) ([]*speaker, error) {
	plain := &speaker{label: p.Models[0].Label}
	if err := p.ask(ctx, plain, p.Out, items); err != nil {
		return nil, err
	}
	var err error
	if result.Candidates, err = p.rank(ctx, plain.manner, items.candidates); err != nil {
		return nil, err
	}
	taught := &speaker{label: plain.label + ", one example"}
	for _, candidate := range result.Candidates[:min(p.Examples, len(result.Candidates))] {
		taught.examples = append(taught.examples, candidate.file)
	}
	if err := p.ask(ctx, taught, p.Out, items); err != nil {
		return nil, err
	}
	result.Spread = taught.spread(result.Candidates, p.Seeds)
	return []*speaker{plain, taught}, nil
}

// folder names another model's runs after it, so that their order does not matter.
func (p *Protocol) folder(model int, name string) string {
	if model > 0 {
		name += "-" + shortHash(fmt.Sprintf("%q %q", p.Models[model].Given, p.Models[model].Adapter))
	}
	return filepath.Join(p.Out, "shortcut", name)
}

// answer runs harnesses on some items, and returns their answers in that order.
func (p *Protocol) answer(ctx context.Context, model int, dir string, items runner.Selection, harnesses []string) ([]task.Scored, error) {
	job := runner.Job{Out: dir, Benchmark: items, Model: p.Models[model].Model}
	job.Source.Paths = p.Source.Paths
	isControl := false
	for _, control := range p.Controls {
		if control.Benchmark.Describe().Name == items.Describe().Name {
			job.Source.Paths, isControl = control.Paths, true
		}
	}
	job.Progress = func(done, resumed, total int) { p.Progress("Answers in "+dir, done, resumed, total) }
	for _, text := range harnesses {
		recipe, err := harness.ParseWith(text, func(path string) (string, error) { return p.files[path], nil })
		if err != nil {
			return nil, err
		}
		job.Harnesses = append(job.Harnesses, recipe)
	}
	tally, err := runner.Run(ctx, job)
	p.usage.Add(tally.Usage)
	// A control's few long questions must not bar a model with a short context from the whole test.
	if isControl && usererr.Is(err) && tally.Answers+tally.Resumed == countItems(items)*len(harnesses) {
		p.notef("The control %s leaves out the items that %s cannot take: %v.", items.Describe().Name, p.Models[model].Label, err)
	} else if err != nil {
		return nil, err
	}
	return runner.ReadAnswers(ctx, dir, job.Harnesses)
}

func countItems(items runner.Selection) (n int) {
	for _, group := range items.Chosen {
		n += len(group.Items)
	}
	return n
}

func (p *Protocol) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.notes, note) {
		p.notes = append(p.notes, note)
	}
}
