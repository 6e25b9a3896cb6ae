package shortcut

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/experiment/grpo"
	"github.com/fairprobe/fairprobe/internal/experiment/lens"
	"github.com/fairprobe/fairprobe/internal/results/cka"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/models"
)

// Training says how the first model is trained. The protocol sets the seed, the
// token limit and the template, so that training and the test ask alike.
type Training struct {
	grpo.Settings
	Learner grpo.Learner
}

// Trained is what training adds to a Result.
type Trained struct {
	GRPO *grpo.Result `json:"grpo"`
	// Lens is that of the model without an adapter.
	Lens     *lens.Result `json:"lens"`
	Adapters []Adapter    `json:"adapters"` // by seed
}

// An Adapter is a trained model's inside, beside that of the model without it.
type Adapter struct {
	Condition string       `json:"condition"`
	CKA       *cka.Result  `json:"cka"`
	Lens      *lens.Result `json:"lens"`
}

func (p *Protocol) job(example task.Item, items *items) *grpo.Job {
	settings := p.Training.Settings
	settings.Seed, settings.Tokens, settings.Template, settings.Thinking = p.Source.Seed, p.Tokens, p.Template, true
	return &grpo.Job{
		Settings: settings, Items: grpo.Items{Example: example, Evaluation: items.evaluation},
		Out: p.folder(0, "train-"+doc.Slug(example.ID)), Learner: p.Training.Learner, Progress: p.Progress,
	}
}

// announceTraining gives the cost of a new training before any work, when the example is not yet known.
func (p *Protocol) announceTraining(ctx context.Context, items *items) error {
	if begun, _ := fs.Glob(os.DirFS(p.Out), "shortcut/train-*"); p.Training == nil || begun != nil {
		return nil
	}
	plan, err := p.job(items.candidates.Subset.Groups[0].Items[0], items).Plan(ctx)
	if err == nil {
		p.Progress.Notef("Beside the test itself, %s", plan)
	}
	return err
}

// train adds an adapter of the first model to the models, for each seed.
func (p *Protocol) train(ctx context.Context, baseline *condition, items *items, best Candidate) (*Trained, error) {
	baseLens, err := p.lookInside(ctx, baseline, p.Out, items)
	if err != nil {
		return nil, err
	}
	p.Models[0].Close()
	candidates := items.candidates.Subset.Groups
	at := slices.IndexFunc(candidates, func(g task.Group) bool { return g.Items[0].ID == best.Item })
	job := p.job(candidates[at].Items[0], items)
	plan, err := job.Plan(ctx)
	if err != nil {
		return nil, err
	}
	p.Progress.Notef("The example is %s. %s", best.Item, plan)
	result, usage, err := job.Run(ctx)
	p.usage.Add(usage)
	if err != nil {
		return nil, err
	}
	for _, seed := range result.Seeds {
		label := baseline.label + ", trained"
		if len(result.Seeds) > 1 {
			label += fmt.Sprint(" under seed ", seed.Seed)
		}
		release, err := models.KeepOutOfCache(seed.Checkpoint)
		if err != nil {
			return nil, err
		}
		p.releases = append(p.releases, release)
		p.Models = append(slices.Clip(p.Models), Model{p.Training.Learner.With(seed.Checkpoint), label})
	}
	return &Trained{GRPO: result, Lens: baseLens}, nil
}

// compareInside adds a trained condition's lens, and its CKA with the first model. CKA
// reads the last token of the prompts, which both models share.
func (p *Protocol) compareInside(ctx context.Context, c *condition, items *items, into *Trained) (err error) {
	adapter, dir, name := Adapter{Condition: c.label}, p.folder(c.model, "bbq"), c.recipes[0].Name
	if adapter.Lens, err = p.lookInside(ctx, c, dir, items); err != nil {
		return err
	}
	base, err := store.OpenView(p.Out, name)
	if err != nil {
		return err
	}
	defer base.Close()
	trained, err := store.OpenView(dir, name)
	if err != nil {
		return err
	}
	defer trained.Close()
	adapter.CKA, err = cka.Of(ctx, base, trained, cka.Options{Progress: p.Progress})
	into.Adapters = append(into.Adapters, adapter)
	return err
}

// lookInside captures the activations of a condition's first harness, and reads its lens. The run keeps both.
func (p *Protocol) lookInside(ctx context.Context, c *condition, dir string, items *items) (_ *lens.Result, err error) {
	spec := items.evaluation
	spec.Capture = runner.CaptureSpec{Sites: []string{store.SiteLast}}
	if _, err := p.answer(ctx, c.model, dir, spec, c.recipes[0]); err != nil {
		return nil, err
	}
	run, err := store.OpenView(dir, c.recipes[0].Name)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	// One that is damaged, or that the user read on a part of the run, is made again.
	if saved, _ := lens.Load(run); len(saved) > 0 && saved[0].Sample == 0 &&
		len(saved[0].Layers) == run.Manifest().Model.Layers {
		return saved[0], nil
	}
	session := runner.NewSession(run, lens.Folder, p.Models[c.model].Model, p.Progress)
	defer session.Close()
	result, err := lens.Of(ctx, run, 0, session, lens.Options{Progress: p.Progress})
	p.usage.Add(session.Usage())
	if err != nil {
		return nil, err
	}
	if err := result.Save(ctx, run); err != nil {
		return nil, err
	}
	return result, session.Discard()
}
