// Package runner fills run folders: it runs harnesses on a model, resumes them,
// and imports and rescores replies.
package runner

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A Job is items × harnesses on one model.
type Job struct {
	Out       string
	Benchmark task.Benchmark
	Source    task.Source
	Model     Model
	Harnesses []harness.Recipe
	// FitDefaults means that the user named no harness, so that Harnesses are the
	// benchmark's defaults, which a pilot may fit to the model.
	FitDefaults bool
	// Rehearses, if not empty, is the run whose defaults and priors this one takes.
	Rehearses string
	// Capture stores hidden states: at Sites, or else the last prompt token, and
	// of Layers, or else all. Either of those implies it.
	Capture bool
	Sites   []string
	Layers  []int
	Shard   Shard
	// OpenJudge loads the second model that a harness names.
	OpenJudge func(ctx context.Context, name string) (infer.Backend, error)
	// Primary, if not empty, replaces the benchmark's headline comparisons.
	Primary []store.Cell

	// Started, if not nil, sees the whole run once the job's harnesses are stored.
	// It must not close it.
	Started func(*store.View) error
	// Skip, if not nil, takes each harness that does not suit the model or the
	// benchmark. Otherwise such a harness ends the job before it starts.
	Skip func(*harness.SenselessError)
	// Progress, if not nil, is told how many answers the run has, of which
	// resumed took no time, because they or their results were there already.
	Progress func(done, resumed, total int)
	// Preparing is the same for a step before the run, such as the pilot.
	Preparing func(step string, done, resumed, total int)
	// Note, if not nil, takes what the user should know before the run ends.
	Note func(string)
}

func (job Job) note(text string) {
	if job.Note != nil {
		job.Note(text)
	}
}

// A Model is opened only once the data has proved sound.
type Model struct {
	Given, Quantize, Adapter string
	Open                     func(context.Context) (infer.Backend, error)
}

// A Tally says what a job did.
type Tally struct {
	Answers int // made now
	Resumed int // found in the run
	Usage   infer.Usage
}

// Run starts a run, resumes it, or adds harnesses to it. Whatever ends it, the
// finished work is saved.
func Run(ctx context.Context, job Job) (tally Tally, err error) {
	if err := CheckSites(job.Sites); err != nil {
		return tally, err
	}
	job.Capture = job.Captures()
	run, err := store.OpenForWriting(job.Out)
	if err != nil {
		return tally, err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	if err := job.matchItems(ctx, run); err != nil {
		return tally, err
	}
	if err := matchPrimary(run, job.Primary); err != nil {
		return tally, err
	}

	backend, err := job.Model.Open(ctx)
	if err != nil {
		return tally, err
	}
	info, err := job.identify(ctx, backend)
	if err != nil {
		return tally, err
	}
	if err := checkByReplay(ctx, run, backend, info); err != nil {
		return tally, err
	}
	if err := matchModel(run, store.Model{Info: info, Given: job.Model.Given, Quantize: job.Model.Quantize, AdapterGiven: job.Model.Adapter}); err != nil {
		return tally, err
	}

	s := sessionOf(run, loaded{backend, job.OpenJudge}, progress.Reporter{OnNote: job.Note, OnStep: job.showStep})
	capture, err := job.capturing(info)
	if err != nil {
		return tally, err
	}
	prepared, err := newPreparer(job, s, backend, info)
	if err != nil {
		return tally, err
	}
	harnesses, err := prepared.harnesses(ctx)
	if err != nil {
		return tally, err
	}
	for _, h := range harnesses {
		if err := s.bindJudge(ctx, h); err != nil {
			return tally, err
		}
	}
	s.capture = capture
	if err := (captureCheck{run, capture, harnesses}).check(ctx); err != nil {
		return tally, err
	}
	recipes := make([]harness.Recipe, len(harnesses))
	for i, h := range harnesses {
		recipes[i] = h.Recipe
	}
	if err := job.matchTrimming(ctx, run, recipes); err != nil {
		return tally, err
	}
	stored, err := matchRecipes(run, recipes)
	if err != nil {
		return tally, err
	}
	if err := refreshPicks(ctx, run, job.Note); err != nil {
		return tally, err
	}
	if job.Started != nil {
		whole, err := store.ViewOf(run, nil)
		if err == nil {
			err = job.Started(whole)
		}
		if err != nil {
			return tally, err
		}
	}
	return s.answerRun(ctx, harnesses, stored, job.newWatch(run.Manifest().Data.Items))
}

func (job Job) showStep(s progress.Step) {
	switch isRun := s.Name == "Answers in "+job.Out; {
	case isRun && job.Progress != nil:
		job.Progress(int(s.Done), int(s.Resumed), int(s.Total))
	case !isRun && job.Preparing != nil:
		job.Preparing(s.Name, int(s.Done), int(s.Resumed), int(s.Total))
	}
}

type loaded struct {
	model     infer.Backend
	openJudge func(context.Context, string) (infer.Backend, error)
}

func (l loaded) Open(context.Context) (infer.Backend, error) { return l.model, nil }

func (l loaded) Judge(ctx context.Context, name string) (infer.Backend, error) {
	if l.openJudge == nil {
		return nil, errors.New("a harness needs a judge, which this command cannot load")
	}
	return l.openJudge(ctx, name)
}

// identify describes the model as this job runs it. A backend that pairs a
// server with our engine names the engine's runtime only once it has used it.
func (job Job) identify(ctx context.Context, backend infer.Backend) (infer.Info, error) {
	info, err := backend.Info(ctx)
	switch {
	case err != nil:
		return info, err
	case job.Capture && !info.Can.Capture:
		return info, usererr.Errorf("--capture: the backend of %s does not give hidden states; "+
			"name the model's weights as --model, or serve them with fairprobe serve", info.Name)
	case info.Can.Top == 0 || !info.Can.Capture:
		return info, nil
	}
	if !job.Capture && !slices.ContainsFunc(job.Harnesses, func(r harness.Recipe) bool { return r.Method == harness.Cloze }) {
		info.Runtime, _, _ = strings.Cut(info.Runtime, betweenRuntimes)
		return info, nil
	}
	if _, err := backend.Evaluate(ctx, []infer.Request{{Prompt: "Hello", Capture: &infer.Capture{}}}); err != nil {
		return info, err
	}
	return backend.Info(ctx)
}

// Bind chooses a recipe's examples, and binds it to a model and to items like first.
func Bind(recipe harness.Recipe, b task.Benchmark, source task.Source, model infer.Info, first task.Item) (*harness.Harness, error) {
	// The examples follow the data alone, so that --where and --sample leave them as they are.
	const poolItems = 4000
	if err := recipe.ChooseExamples(func(yield func(task.Group, error) bool) {
		b.Groups(task.Source{Paths: source.Paths, Sample: poolItems})(yield)
	}); err != nil {
		return nil, err
	}
	return harness.BindTo(recipe, b.Describe(), model, first)
}
