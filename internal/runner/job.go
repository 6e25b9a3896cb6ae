package runner

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// This file serves Job, which Spec is replacing.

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
	Skip func(*harness.IncompatibleError)
	// Progress, if not nil, is told how many answers the run has, of which
	// resumed took no time, because they or their results were there already.
	Progress func(done, resumed, total int)
	// Preparing is the same for a step before the run, such as the pilot.
	Preparing func(step string, done, resumed, total int)
	// Note, if not nil, takes what the user should know before the run ends.
	Note func(string)
}

// A Model is opened only once the data has proved sound.
type Model struct {
	Given, Quantize, Adapter string
	Open                     func(context.Context) (infer.Backend, error)
}

// CheckSites refuses a name that is no site.
func CheckSites(sites []string) error {
	for _, site := range sites {
		if !slices.Contains(store.SiteNames(), site) {
			return usererr.Errorf("unknown site %q; the sites are %s", site, strings.Join(store.SiteNames(), ", "))
		}
	}
	return nil
}

// Captures reports whether the job stores any states.
func (job Job) Captures() bool { return job.Capture || len(job.Sites)+len(job.Layers) > 0 }

// Capturing returns the sites and the layers of a job that captures all that
// the run holds, and all that job, if not nil, is about to add. There are no
// sites if nothing is captured, and no layers if all are.
func Capturing(f *store.View, job *Job) (sites []string, layers []int) {
	sites, layers = f.Captures()
	if job == nil || !job.Captures() {
		return sites, layers
	}
	if len(job.Layers) == 0 || sites != nil && layers == nil {
		layers = nil
	} else {
		layers = sortedSet(slices.Concat(layers, job.Layers))
	}
	return inSiteOrder(slices.Concat(sites, job.sites())), layers
}

func (job Job) sites() []string {
	if job.Captures() && len(job.Sites) == 0 {
		return []string{store.SiteLast}
	}
	return inSiteOrder(job.Sites)
}

func inSiteOrder(sites []string) []string {
	return slices.DeleteFunc(store.SiteNames(), func(site string) bool { return !slices.Contains(sites, site) })
}

func sortedSet(layers []int) []int { return slices.Compact(slices.Sorted(slices.Values(layers))) }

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

// A Selection is a benchmark cut down to some groups, for a rehearsal or a part of a larger protocol.
type Selection struct {
	task.Benchmark
	For    task.Source // the job's, which Chosen answers
	Chosen []task.Group
	Notes  []string
}

// Groups yields the chosen groups, unless it is asked for others, such as the pool of a harness's examples.
func (s Selection) Groups(source task.Source) iter.Seq2[task.Group, error] {
	if source.Sample != s.For.Sample || source.Seed != s.For.Seed || len(source.Where) != len(s.For.Where) {
		return s.Benchmark.Groups(source)
	}
	return func(yield func(task.Group, error) bool) {
		for _, note := range s.Notes {
			source.Note(note)
		}
		for _, group := range s.Chosen {
			if !yield(group, nil) {
				return
			}
		}
	}
}

func (job Job) wholeSpec() Spec {
	s := Spec{Out: job.Out, Benchmark: job.Benchmark, Source: job.Source, Shard: job.Shard, Primary: job.Primary,
		Harnesses: job.Harnesses, FitDefaults: job.FitDefaults, Rehearses: job.Rehearses}
	s.Model = ModelSpec(store.Model{Given: job.Model.Given, Quantize: job.Model.Quantize, AdapterGiven: job.Model.Adapter})
	if job.Captures() {
		s.Capture, _ = NewCapture(job.Sites, job.Layers)
	}
	if job.Skip != nil {
		s.Optional = len(job.Harnesses)
	}
	if selection, ok := job.Benchmark.(Selection); ok {
		s.Benchmark, s.Subset = selection.Benchmark, &Subset{selection.Chosen, selection.Notes}
	}
	return s
}

// Run is being replaced by Spec.Run.
func Run(ctx context.Context, job Job) (_ Tally, err error) {
	opened, err := job.Model.Open(ctx)
	if err != nil {
		return Tally{}, err
	}
	model := backend.Opened(opened)
	model.OpenJudge = job.OpenJudge
	p := progress.Reporter{OnNote: job.Note, OnStep: func(s progress.Step) {
		if job.Progress != nil {
			job.Progress(int(s.Done), int(s.Resumed), int(s.Total))
		}
	}}
	if p.OnNote == nil {
		p.OnNote = job.Source.Note
	}
	r, err := job.wholeSpec().Start(ctx, model, p)
	if err != nil {
		return Tally{}, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	for _, skipped := range r.Skipped {
		job.Skip(skipped)
	}
	if job.Started != nil {
		whole, err := r.View()
		if err == nil {
			err = job.Started(whole)
		}
		if err != nil {
			return Tally{}, err
		}
	}
	return r.Finish(ctx)
}

// Rescore is being replaced by Reader.Rescore.
func Rescore(ctx context.Context, dir, parser string, harnesses []string) ([]string, error) {
	return Reader{Parser: parser}.Rescore(ctx, dir, harnesses)
}
