package study

import (
	"context"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
)

// Check reads every benchmark's items, and finds the faults that need no model.
// note takes what the readers have to say about the data.
func (s *Study) Check(ctx context.Context, note func(string)) error {
	for _, run := range s.Runs {
		if d := run.Data; d.Items == 0 {
			d.Source.Note = note
			if err := d.survey(ctx); err != nil {
				return err
			}
		}
		if err := run.checkFitForItems(); err != nil {
			return err
		}
	}
	return nil
}

// checkFitForItems refuses a listed harness, or a whole grid, that the benchmark rules out.
func (r *Run) checkFitForItems() error {
	var unfit []error
	for i, recipe := range r.Harnesses.Recipes {
		if err := runner.CheckFit(recipe, r.Data.Benchmark, r.Data.first); err != nil {
			if i < len(r.Harnesses.listedAt) {
				return r.Harnesses.listedAt[i].Errorf("%s: %v", r.Data.label, err)
			}
			unfit = append(unfit, err)
		}
	}
	if len(unfit) == len(r.Harnesses.Recipes) {
		return r.Data.at.Errorf("no cell of the grid suits %s; %v", r.Data.label, unfit[0])
	}
	return nil
}

// Job returns the work of a run of a checked study. skip takes the cells that do
// not suit the model or the benchmark.
func (r *Run) Job(open func(context.Context) (infer.Backend, error), skip func(Skipped)) runner.Job {
	job := runner.Job{
		Out: r.Out, Benchmark: r.Data.Benchmark, Source: r.Data.Source, Primary: r.Data.storedPrimary(),
		Model:     runner.Model{Given: Portable(r.Model.Name), Quantize: r.Model.Quantize, Adapter: Portable(r.Model.Adapter), Open: open},
		Harnesses: slices.Clone(r.Harnesses.Recipes), FitDefaults: r.FitDefaults,
		Capture: r.Capture, Sites: r.Sites, Layers: r.Layers,
	}
	if len(r.Harnesses.listedAt) == len(job.Harnesses) {
		return job
	}
	job.Skip = func(e *harness.SenselessError) { skip(Skipped{e.Harness, e.Why}) }
	job.Model.Open = func(ctx context.Context) (infer.Backend, error) {
		model, err := open(ctx)
		if err != nil {
			return nil, err
		}
		return model, r.checkListed(ctx, model)
	}
	return job
}

// checkListed refuses a listed harness that the job would skip as it does a cell.
func (r *Run) checkListed(ctx context.Context, model infer.Backend) error {
	info, err := model.Info(ctx)
	if err != nil {
		return err
	}
	for i, at := range r.Harnesses.listedAt {
		h, err := runner.Bind(r.Harnesses.Recipes[i], r.Data.Benchmark, r.Data.Source, info, r.Data.first)
		if err == nil && info.Can.Generate {
			err = h.CheckOpening(ctx, r.Data.first, model)
		}
		if whySenseless(err) != "" {
			return at.Errorf("%v", err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
