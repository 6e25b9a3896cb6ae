package plan

import (
	"context"
	"errors"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/study"
	"github.com/fairprobe/fairprobe/internal/task"
)

// findDone counts the planned answers that the run's folder holds already.
func (p *Plan) findDone(
	ctx context.Context, run *study.Run, model infer.Info, recipes []harness.Recipe,
) (err error) {
	stored, err := store.OpenView(run.Out)
	if usererr.Is(err) {
		return nil // there is no run yet
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stored.Close()) }()

	var planned []store.Harness
	recipes = slices.Clone(recipes)
	for i, recipe := range recipes {
		if at := slices.Index(stored.Names(), recipe.Name); at >= 0 {
			recipes[i].Judge = stored.Recipes[at].Judge // the rehearsal had none
			planned = append(planned, stored.Stored[at])
		}
	}
	spec := run.Spec
	spec.Shard = runner.ShardOf(stored.Manifest().Data) // the study file in a shard's folder resumes that shard
	found := runner.Resolved{Survey: run.Survey(), Model: &model, Recipes: recipes}
	if conflicts := spec.Conflicts(stored.Manifest(), stored.Recipes, found); conflicts != nil {
		p.Conflict = "it differs in " + conflicts.String()
		return nil
	}
	if planned == nil || !runner.CapturedIn(stored).Covers(run.Capture) {
		return nil
	}
	atLastToken := slices.Contains(run.Capture.Sites, store.SiteLast)
	for group, err := range store.Until(ctx, stored.Groups(planned)) {
		if err != nil {
			return err
		}
		done, err := countDone(stored, slices.Concat(group.Answers...), atLastToken)
		if err != nil {
			return err
		}
		p.Done += done
	}
	return nil
}

// countDone leaves out the answers that failed or lack their activations, since the
// model is asked for those again.
func countDone(run *store.View, answers []task.Answer, capture bool) (done int, err error) {
	for _, answer := range answers {
		failed := slices.ContainsFunc(answer, func(v task.Variant) bool { return v.Outcome == task.Failed })
		if len(answer) == 0 || failed {
			continue
		}
		var rows []int
		if capture && len(answer[0].Requests) > 0 {
			if rows, err = run.Rows(answer[0].Requests[:1]); err != nil {
				return 0, err
			}
		}
		if !slices.Contains(rows, task.None) {
			done++
		}
	}
	return done, nil
}
