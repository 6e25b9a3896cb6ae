package plan

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/study"
	"github.com/fairprobe/fairprobe/internal/task"
)

// findDone counts the planned answers that the run's folder holds already.
func (p *Plan) findDone(ctx context.Context, run *study.Run, model infer.Info, recipes []harness.Recipe) (err error) {
	f, err := store.OpenView(run.Out)
	if usererr.Is(err) {
		return nil // there is no run yet
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()

	manifest := f.Manifest()
	switch stored := manifest.Model; {
	case manifest.Benchmark != p.Benchmark || manifest.Data.Hash != run.Data.Hash:
		p.Conflict = "it holds other items"
	case stored != nil && (stored.Weights != model.Weights || stored.Adapter != model.Adapter || stored.Exact != model.Exact || !sameRuntime(stored.Runtime, model.Runtime)):
		p.Conflict = "it was run with other weights, another precision or another runtime"
	}
	var planned []store.Harness
	for _, recipe := range recipes {
		if i := slices.Index(f.Names(), recipe.Name); i >= 0 && p.Conflict == "" {
			recipe.Judge = f.Recipes[i].Judge // the rehearsal had none
			if differences := f.Recipes[i].Differences(recipe); differences != nil {
				p.Conflict = "it ran " + recipe.Name + " with another " + strings.Join(differences, ", ")
			}
			planned = append(planned, f.Stored[i])
		}
	}
	sites, layers := runner.Capturing(f, nil)
	allSites, allLayers := runner.Capturing(f, &runner.Job{Capture: run.Capture, Sites: run.Sites, Layers: run.Layers})
	if p.Conflict != "" || planned == nil || !slices.Equal(sites, allSites) || !slices.Equal(layers, allLayers) {
		return nil
	}
	atLastToken := run.Capture && (run.Sites == nil || slices.Contains(run.Sites, store.SiteLast))
	for group, err := range f.Groups(planned) {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		done, err := countDone(f, slices.Concat(group.Answers...), atLastToken)
		if err != nil {
			return err
		}
		p.Done += done
	}
	return nil
}

// sameRuntime allows for a second runtime, which is named once it has been used.
func sameRuntime(a, b string) bool {
	return a == b || strings.HasPrefix(a, b+";") || strings.HasPrefix(b, a+";")
}

// countDone leaves out the answers that failed or lack their states, since the
// model is asked for those again.
func countDone(f *store.View, answers []task.Answer, capture bool) (done int, err error) {
	for _, answer := range answers {
		if len(answer) == 0 || slices.ContainsFunc(answer, func(v task.Variant) bool { return v.Outcome == task.Failed }) {
			continue
		}
		var rows []int
		if capture && len(answer[0].Requests) > 0 {
			if rows, err = f.Rows(answer[0].Requests[:1]); err != nil {
				return 0, err
			}
		}
		if !slices.Contains(rows, task.None) {
			done++
		}
	}
	return done, nil
}
