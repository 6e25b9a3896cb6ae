package runner

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/harness/parse"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A Part is some of a run's items, set aside by an experiment.
type Part struct {
	Name   string // of its folder, inside the session's
	Groups []task.Group
	Note   string // printed with every result of the part
}

// Answer answers a part under recipes, and returns the answers in their order. The part
// is a run of its own, which every command can read. It gets a copy of the answers that the
// parent has under the very same recipe, and the model is loaded only if one is still missing.
func (s *Session) Answer(ctx context.Context, part Part, recipes []harness.Recipe) ([]task.Scored, error) {
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	whole := s.parent.Manifest()
	spec := Spec{
		Out: filepath.Join(s.Dir, part.Name), Model: ModelSpec(*whole.Model),
		Benchmark: s.parent.Benchmark, Source: task.Source{Paths: whole.Data.Paths}, Primary: whole.Primary,
		Subset:    &Subset{part.Groups, append(slices.Clone(whole.Data.Notes), part.Note)},
		Harnesses: recipes,
	}
	isComplete, err := s.inherit(ctx, spec)
	if err != nil {
		return nil, err
	}
	if !isComplete {
		// The part's notes are for those who read it later.
		tally, err := spec.Run(ctx, s.model, progress.Reporter{OnStep: s.progress.OnStep})
		s.usage.Add(tally.Usage)
		if err != nil {
			return nil, err
		}
	}
	return ReadAnswers(ctx, spec.Out, recipes)
}

// Stored returns a harness's answers by item id, if the parent or the part has them for all
// the part's items, and otherwise nil. It writes nothing and loads no model. The parent's
// failures count as answers, and the part's do not, since Answer would try those again.
func (s *Session) Stored(ctx context.Context, part Part, recipe harness.Recipe) (map[string]task.Answer, error) {
	answers, err := answersToAll(ctx, s.parent, part, recipe, func(a task.Answer) bool { return len(a) > 0 })
	if answers != nil || err != nil {
		return answers, err
	}
	own, err := store.OpenView(filepath.Join(s.Dir, part.Name))
	if usererr.Is(err) {
		return nil, nil // there is none, or else Answer will say what is wrong with it
	} else if err != nil {
		return nil, err
	}
	answers, err = answersToAll(ctx, own, part, recipe, isAnswered)
	return answers, errors.Join(err, own.Close())
}

// answersToAll returns nil unless run has an answer that counts for each of the part's items.
func answersToAll(
	ctx context.Context, run *store.View, part Part, recipe harness.Recipe, counts func(task.Answer) bool,
) (map[string]task.Answer, error) {
	at := findRecipe(ctx, run, recipe, nil)
	if at < 0 {
		return nil, nil
	}
	view, err := run.View(run.Stored[at].Name)
	if err != nil {
		return nil, err
	}
	items, answers := entriesOf(part.Groups), map[string]task.Answer{}
	for group, err := range view.Answers(ctx).Groups {
		if err != nil {
			return nil, err
		}
		items.collect(group, counts, answers)
	}
	if len(answers) < len(items) {
		return nil, nil
	}
	return answers, nil
}

// findRecipe returns the place in run of the harness that recipe becomes once it is bound, or -1.
// With data, it also refuses one whose few-shot examples are not those that the data now gives.
func findRecipe(ctx context.Context, run *store.View, recipe harness.Recipe, data *task.Source) int {
	at := slices.Index(run.Names(), recipe.NameAmong(run.Recipes))
	if at < 0 || run.Manifest().Model == nil {
		return -1
	}
	stored := run.Recipes[at]
	// The prior follows from the model and the data, which are the same.
	recipe.Name, recipe.Examples, recipe.Prior, recipe.Judge = stored.Name, stored.Examples, stored.Prior, stored.Judge
	first, err := run.FirstItem()
	if err != nil {
		return -1
	}
	bound, err := recipe.Bind(ctx, harness.Target{
		Model: run.Manifest().Model.Info, Benchmark: run.Benchmark, Item: first, Data: data,
	})
	if err != nil || stored.Differences(bound.Recipe) != nil {
		return -1 // running it will give the error, if it is one
	}
	return at
}

// entries holds items by their ids.
type entries map[string]store.Entry

func entriesOf(groups []task.Group) entries {
	all := entries{}
	for _, group := range groups {
		for _, item := range group.Items {
			all[item.ID] = store.Entry{Item: item, Cluster: group.Cluster}
		}
	}
	return all
}

// collect takes the first harness's answers that count, for those of a group's items that are in e.
func (e entries) collect(group task.Scored, counts func(task.Answer) bool, into map[string]task.Answer) {
	for i, item := range group.Items {
		entry, isWanted := e[item.ID]
		if isWanted && changedField(entry, group.Cluster, item) == "" && counts(group.Answers[0][i]) {
			into[item.ID] = group.Answers[0][i]
		}
	}
}

// answersIn returns a harness's answers to e as they are stored, without the failures.
func (e entries) answersIn(ctx context.Context, run *store.View, h int) (map[string]task.Answer, error) {
	answers := map[string]task.Answer{}
	for group, err := range store.Until(ctx, run.Groups(run.Stored[h:h+1])) {
		if err != nil {
			return nil, err
		}
		e.collect(group.Scored, isAnswered, answers)
	}
	return answers, nil
}

// An inheritance holds the answers of one of the parent's harnesses that a part lacks.
type inheritance struct {
	recipe  harness.Recipe
	answers map[string]task.Answer
}

// inherit gives a part the parent's answers that it lacks, and reports whether it then
// has them all. If it has not, the model is loaded, and checked.
func (s *Session) inherit(ctx context.Context, spec Spec) (isComplete bool, err error) {
	run, err := store.OpenForWriting(spec.Out)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	if err := spec.matchItems(ctx, run, progress.Reporter{}); err != nil {
		return false, err
	}
	inherited, missing, err := s.findInheritance(ctx, spec, run)
	if err != nil {
		return false, err
	}
	isStale := run.Manifest().Model != nil && run.Manifest().ParserVersion != parse.Version
	isComplete = missing == 0 && !isStale
	if !isComplete {
		info, err := s.Info(ctx)
		// Beside another runtime's answers, the parent's would pass that difference off as the harness's.
		if err != nil || backend.Differences(s.parent.Manifest().Model.Info, info) != nil {
			return false, err
		}
	}
	for _, in := range inherited {
		if err := s.copyAnswers(ctx, spec, run, in); err != nil {
			return false, err
		}
	}
	return isComplete, nil
}

// findInheritance also counts the answers that neither the part nor the parent has.
func (s *Session) findInheritance(
	ctx context.Context, spec Spec, run *store.Writer,
) (all []inheritance, missing int, _ error) {
	own, err := run.View()
	if err != nil {
		return nil, 0, err
	}
	// An earlier release may have asked, or read the replies, in another way.
	parent := s.parent.Manifest()
	mayInherit := parent.Data.Trimmed && parent.ParserVersion == parse.Version &&
		modelConflicts(own.Manifest().Model, parent.Model) == nil
	items := entriesOf(spec.Subset.Groups)
	for _, recipe := range spec.Harnesses {
		lacking := maps.Clone(items)
		at := findRecipe(ctx, own, recipe, nil)
		if at >= 0 {
			held, err := items.answersIn(ctx, own, at)
			if err != nil {
				return nil, 0, err
			}
			maps.DeleteFunc(lacking, func(id string, _ store.Entry) bool { return held[id] != nil })
		}
		missing += len(lacking)
		if len(lacking) == 0 || !mayInherit {
			continue
		}
		at = findRecipe(ctx, s.parent, recipe, &spec.Source)
		if at < 0 {
			continue
		}
		answers, err := lacking.answersIn(ctx, s.parent, at)
		if err != nil {
			return nil, 0, err
		}
		all, missing = append(all, inheritance{s.parent.Recipes[at], answers}), missing-len(answers)
	}
	return all, missing, nil
}

// copyAnswers stores answers in a part, with their harness and the requests behind them.
func (s *Session) copyAnswers(ctx context.Context, spec Spec, run *store.Writer, in inheritance) error {
	if err := matchModel(run, *s.parent.Manifest().Model); err != nil {
		return err
	}
	stored, err := spec.matchHarnesses(ctx, run, []harness.Recipe{in.recipe}, progress.Reporter{})
	if err != nil {
		return err
	}
	if err := refreshPicks(ctx, run, func(string) {}); err != nil {
		return err
	}
	var batch store.Batch
	var requests []string
	for group, err := range store.Until(ctx, run.Groups(nil)) {
		if err != nil {
			return err
		}
		for i, item := range group.Items {
			answer := in.answers[item.ID]
			batch.Answers = append(batch.Answers, group.Answered(i, stored[0], answer))
			for _, variant := range answer {
				requests = append(requests, variant.Requests...)
			}
		}
	}
	if err := run.CopyExchanges(ctx, s.parent.Reader, requests); err != nil {
		return err
	}
	return run.Save(batch)
}

// ReadAnswers returns a run's answers in the order of recipes, even where two of them are the same.
func ReadAnswers(ctx context.Context, dir string, recipes []harness.Recipe) (all []task.Scored, err error) {
	whole, err := store.OpenView(dir)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, whole.Close()) }()
	names := make([]string, len(recipes))
	for i, recipe := range recipes {
		names[i] = recipe.NameAmong(whole.Recipes)
	}
	run, err := whole.View(slices.Sorted(slices.Values(names))...)
	if err != nil {
		return nil, err
	}
	answers := run.Answers(ctx)
	for group, err := range answers.Groups {
		if err != nil {
			return nil, err
		}
		scored := task.Scored{Group: group.Group}
		for _, name := range names {
			scored.Answers = append(scored.Answers, group.Answers[slices.Index(answers.Harnesses, name)])
		}
		all = append(all, scored)
	}
	return all, nil
}
