package runner

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/release"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/harness/parse"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// update opens a run that exists for writing.
func update(dir string, change func(*store.Writer) error) error {
	// Opening for writing alone would start a run where there is none.
	existing, err := store.Open(dir)
	if err != nil {
		return err
	}
	if err := existing.Close(); err != nil {
		return err
	}
	run, err := store.OpenForWriting(dir)
	if err != nil {
		return err
	}
	return errors.Join(change(run), run.Close())
}

// refreshPicks reads all stored replies again, if other rules read them before.
// Whatever adds answers to a run calls it, so that no run mixes two sets of rules,
// within a harness or between two.
func refreshPicks(ctx context.Context, run *store.Writer, note func(string)) error {
	var reread []store.Answered
	changed := 0
	if manifest := run.Manifest(); manifest.ParserVersion != parse.Version {
		var err error
		if reread, changed, err = staleAnswers(ctx, run); err != nil {
			return err
		}
	} else if slices.Contains(manifest.Programs, release.Version()) {
		return nil
	}
	if err := run.SetVersions(parse.Version, []string{release.Version()}, reread); err != nil {
		return err
	}
	if changed > 0 {
		note(fmt.Sprintf("Another version of the parser read the replies in %s, so they were read again. "+
			"Answers that changed: %d.", run.Dir, changed))
	}
	return nil
}

// staleAnswers returns the answers that today's rules read otherwise, and counts
// those in which more changed than the span.
func staleAnswers(ctx context.Context, run *store.Writer) (reread []store.Answered, changed int, err error) {
	all, allRecipes, err := run.ReadRecipes()
	var stored []store.Harness
	var recipes []harness.Recipe
	for i, recipe := range allRecipes {
		if recipe.Parses() {
			stored, recipes = append(stored, all[i]), append(recipes, recipe)
		}
	}
	if err != nil || stored == nil {
		return nil, 0, err
	}
	for group, err := range store.Until(ctx, run.Groups(stored)) {
		if err != nil {
			return nil, 0, err
		}
		for h, answers := range group.Answers {
			for i, old := range answers {
				item := group.Items[i]
				answer, err := readAgain(run, recipes[h], item, old)
				if err != nil {
					return nil, 0, err
				}
				if reflect.DeepEqual(answer, old) {
					continue
				}
				reread = append(reread, group.Answered(i, stored[h], answer))
				if !slices.EqualFunc(answer, old, samePick) {
					changed++
				}
			}
		}
	}
	return reread, changed, nil
}

func samePick(a, b task.Variant) bool { return a.Outcome == b.Outcome && a.Pick == b.Pick }

// readAgain needs no model. What a judge has said stands, unless the rules now pick.
func readAgain(run *store.Writer, recipe harness.Recipe, item task.Item, old task.Answer) (task.Answer, error) {
	if !recipe.HasParser() {
		return readYesNoAgain(run, recipe, item, old)
	}
	answer, err := recipe.Reread(item, old)
	for i, v := range answer {
		if harness.AwaitsJudge(v) && old[i].Judged {
			answer[i] = old[i]
		}
	}
	return answer, err
}

// readYesNoAgain reads the stored requests, since the variant joins its replies into one text.
func readYesNoAgain(run *store.Writer, recipe harness.Recipe, item task.Item, old task.Answer) (task.Answer, error) {
	answer := slices.Clone(old)
	for i, v := range old {
		if v.Text == nil {
			continue
		}
		exchanges, err := run.Exchanges(v.Requests)
		if err != nil {
			return nil, err
		}
		var steps []harness.Step
		for _, key := range v.Requests {
			steps = append(steps, harness.Step(exchanges[key]))
		}
		if answer[i], err = recipe.RereadYesNo(item, steps); err != nil {
			return nil, fmt.Errorf("item %s under %s: %w", item.ID, recipe.Name, err)
		}
		answer[i].Requests = v.Requests
	}
	return answer, nil
}
