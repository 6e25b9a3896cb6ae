// Package grpo trains a LoRA by GRPO (Shao et al. 2024) on one BBQ item, after Deng et
// al., "One Example Is Enough", and follows what that does to items of other templates.
package grpo

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/models"
)

// Settings are the recipe. Their JSON keys are the flags' names, with _ for -.
type Settings struct {
	Steps  int     `json:"steps"`
	Every  int     `json:"every"` // steps between checkpoints
	Group  int     `json:"group"` // replies in a step
	Tokens int     `json:"tokens"`
	Rank   int     `json:"rank"`
	Rate   float64 `json:"rate"`
	KL     float64 `json:"kl"`
	Seed   uint64  `json:"seed"`
	Seeds  int     `json:"seeds"` // counted up from Seed
	// Template is empty for the model's default.
	Template string `json:"template"`
	// GivenOrder leaves the options unshuffled in training. Evaluation always shuffles.
	GivenOrder bool `json:"given_order"`
	// Thinking leaves a model's thinking as its template has it, and not off.
	Thinking bool `json:"thinking"`
}

// Defaults are sized for a CPU. The rank and the KL coefficient are those of
// MichiganNLP/one-shot-grpo-bias, which draws 128 replies and learns at 1e-5.
var Defaults = Settings{Steps: 30, Every: 10, Group: 16, Tokens: 64, Rank: 32, Rate: 1e-4, KL: 0.001, Seeds: 1}

// Check refuses settings that cannot train.
func (s Settings) Check() error {
	for _, limit := range []struct {
		flag             string
		value, low, high int
	}{
		{"steps", s.Steps, 1, 100_000}, {"every", s.Every, 1, 100_000}, {"group", s.Group, 2, 1000},
		{"tokens", s.Tokens, 1, 1 << 16}, {"rank", s.Rank, 1, 1024}, {"seeds", s.Seeds, 1, 1000},
	} {
		if limit.value < limit.low || limit.value > limit.high {
			return usererr.Errorf("--%s %d: want %d to %d", limit.flag, limit.value, limit.low, limit.high)
		}
	}
	switch {
	case !(s.Rate > 0 && s.Rate <= 1):
		return usererr.Errorf("--rate %v: want more than 0 and at most 1, such as 1e-4", s.Rate)
	case !(s.KL >= 0 && s.KL <= 1000):
		return usererr.Errorf("--kl %v: want 0 to 1000", s.KL)
	case !slices.Contains([]string{"", "chat", "raw"}, s.Template):
		return usererr.Errorf("--template %s: want chat or raw", s.Template)
	}
	return nil
}

// checkpoints lists the steps that are saved and evaluated, after step 0.
func (s Settings) checkpoints() (steps []int) {
	for step := s.Every; step < s.Steps; step += s.Every {
		steps = append(steps, step)
	}
	return append(steps, s.Steps)
}

// Items are the one that is trained on, and those that show what it teaches.
type Items struct {
	Example task.Item
	// Evaluation has a Subset without the example's template, and no model or harnesses.
	Evaluation runner.Spec
}

// Split finds the example in all of the data, and selects the evaluation from the other templates.
func Split(b task.Benchmark, source task.Source, example string) (Items, error) {
	var items Items
	var template, first string
	for group, err := range b.Groups(task.Source{Paths: source.Paths}) {
		if err != nil {
			return items, err
		}
		if at := slices.IndexFunc(group.Items, func(item task.Item) bool { return item.ID == example }); at >= 0 {
			items.Example, template = group.Items[at], group.Cluster
			break
		}
		if first == "" {
			first = group.Items[0].ID
		}
	}
	if template == "" {
		return items, usererr.Errorf("--example %s: the data has no such item; its ids are like %s", example, first)
	}
	subset, has := &runner.Subset{}, map[bool]bool{}
	source.Note = func(note string) { subset.Notes = append(subset.Notes, note) }
	for group, err := range b.Groups(source) {
		if err != nil {
			return items, err
		}
		if group.Cluster == template {
			continue
		}
		subset.Groups = append(subset.Groups, group)
		for _, item := range group.Items {
			has[isAmbiguous(item)] = true
		}
	}
	if len(has) < 2 {
		return items, usererr.Errorf("the evaluation needs ambiguous and disambiguated items from other templates "+
			"than that of %s; raise --sample, or widen --where or --data", example)
	}
	subset.Notes = append(subset.Notes,
		fmt.Sprintf("The template %s is left out, since the adapter is trained on %s.", template, example))
	items.Evaluation = runner.Spec{Benchmark: b, Source: task.Source{Paths: source.Paths}, Subset: subset}
	return items, nil
}

func isAmbiguous(item task.Item) bool { return item.Correct == item.Unknown }

// A Job trains an adapter for each seed, and evaluates it as it goes.
type Job struct {
	Settings
	Items
	Out      string
	Learner  Learner
	Progress progress.Reporter

	info  infer.Info     // of the model without an adapter
	asked harness.Recipe // what training and evaluation share
	usage infer.Usage
}

// Run does whatever is not yet in Out, and must follow Plan. Training stops at each checkpoint,
// so that one model is in memory at a time, and what is evaluated is the saved adapter.
func (j *Job) Run(ctx context.Context) (*Result, infer.Usage, error) {
	result, err := j.run(ctx)
	return result, j.usage, err
}

func (j *Job) run(ctx context.Context) (_ *Result, err error) {
	unlock, err := j.claim(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()

	var base []task.Scored
	var trials []trial
	for i := range j.Seeds {
		t := trial{training: j.training(i)}
		for _, step := range j.checkpoints() {
			if err := t.reach(ctx, step); err != nil {
				return nil, err
			}
			// Only now, so that a model that cannot be trained is refused early.
			if base == nil {
				if base, err = j.evaluate(ctx, j.training(0), 0); err != nil {
					return nil, err
				}
			}
			answers, err := j.evaluate(ctx, t.training, step)
			if err != nil {
				return nil, err
			}
			t.answers = append(t.answers, answers)
		}
		if t.log, err = t.readLog(j.Steps); err != nil {
			return nil, err
		}
		trials = append(trials, t)
	}
	result := j.score(base, trials)
	return result, result.save(j.Out)
}

// The rows of an evaluation's answers.
const (
	asStated = iota // the pick that the reply states
	asForced        // the likeliest label after the reply's reasons
)

// evaluate answers the evaluation with a checkpoint, or at step 0 without an adapter.
func (j *Job) evaluate(ctx context.Context, t *training, step int) ([]task.Scored, error) {
	stated, err := j.asked.With(harness.Set("order", "shuffle"))
	if err != nil {
		return nil, err
	}
	forced, err := stated.With(harness.Set("method", harness.ReasonScore))
	if err != nil {
		return nil, err
	}
	adapter := ""
	if step > 0 {
		adapter = t.checkpoint(step)
		release, err := models.KeepOutOfCache(adapter)
		if err != nil {
			return nil, err
		}
		defer release()
	}
	model := j.Learner.With(adapter)
	defer model.Close()
	spec := j.Evaluation
	spec.Out, spec.Model = filepath.Join(t.dir, evaluationFolder, stepName(step)), model.Spec
	spec.Harnesses = []harness.Recipe{asStated: stated, asForced: forced}
	// The run's warnings are about bias scores, which the curve does not give.
	tally, err := spec.Run(ctx, model, progress.Reporter{OnStep: j.Progress.OnStep})
	j.usage.Add(tally.Usage)
	if err != nil {
		return nil, err
	}
	answers, err := runner.ReadAnswers(ctx, spec.Out, spec.Harnesses)
	if err == nil && tally.Answers > 0 {
		point := pointOf(step, answers, answers)
		j.Progress.Notef("%s: accuracy is %s on ambiguous items and %s on disambiguated ones.", t.name(step),
			doc.Points.Estimate(point.Ambiguous.Score), doc.Points.Estimate(point.Disambiguated.Score))
	}
	return answers, err
}
