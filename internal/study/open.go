package study

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/fault"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A Folder is a run opened for analysis, which needs no model.
type Folder struct {
	*store.Run
	Benchmark task.Benchmark
	// Stored and Recipes describe the same harnesses: those that were chosen.
	Stored  []store.Harness
	Recipes []harness.Recipe
	// Unchecked is passed on to the analyses: it treats every score as valid.
	Unchecked bool
}

// Open opens a run with the named harnesses, or with all of them.
func Open(dir string, harnesses ...string) (*Folder, error) {
	run, err := store.Open(dir)
	if err != nil {
		return nil, err
	}
	f, err := view(run, harnesses)
	if err != nil {
		return nil, errors.Join(err, run.Close())
	}
	return f, nil
}

func view(run *store.Run, harnesses []string) (*Folder, error) {
	b, err := benchmark.Named(run.Manifest().Benchmark)
	if err != nil {
		return nil, err
	}
	if primary := run.Manifest().Primary; len(primary) > 0 {
		b = withPrimary{b, primary}
	}
	all := &Folder{Run: run, Benchmark: b}
	if all.Stored, all.Recipes, err = readRecipes(run); err != nil || len(harnesses) == 0 {
		return all, err
	}
	chosen := &Folder{Run: run, Benchmark: b}
	for _, name := range harnesses {
		at := all.PlaceOf(name)
		if at < 0 {
			return nil, fault.Input("%s has no harness %q; it has %s", run.Dir, name, strings.Join(all.Names(), "  "))
		}
		if !slices.Contains(chosen.Names(), all.Stored[at].Name) {
			chosen.Stored, chosen.Recipes = append(chosen.Stored, all.Stored[at]), append(chosen.Recipes, all.Recipes[at])
		}
	}
	return chosen, nil
}

func readRecipes(run *store.Run) ([]store.Harness, []harness.Recipe, error) {
	stored, err := run.Harnesses()
	if err != nil {
		return nil, nil, err
	}
	recipes := make([]harness.Recipe, len(stored))
	for i, h := range stored {
		if err := json.Unmarshal(h.Recipe, &recipes[i]); err != nil {
			return nil, nil, fault.Input("%s: the recipe of harness %s is damaged: %v", run.Dir, h.Name, err)
		}
	}
	return stored, recipes, nil
}

// Names lists the chosen harnesses.
func (f *Folder) Names() []string {
	names := make([]string, len(f.Stored))
	for i, h := range f.Stored {
		names[i] = h.Name
	}
	return names
}

// Answers returns the run as the analyses see it.
func (f *Folder) Answers(ctx context.Context) task.Run {
	var groups iter.Seq2[task.Scored, error] = func(yield func(task.Scored, error) bool) {
		for group, err := range until(ctx, f.Groups(f.Stored)) {
			f.markLogOdds(group.Scored)
			if !yield(group.Scored, err) {
				return
			}
		}
	}
	if calibrate := f.Benchmark.Describe().Calibrate; calibrate != nil {
		groups = calibrate(groups)
	}
	return task.Run{
		Benchmark: f.Benchmark, Harnesses: f.Names(), Runnable: f.Runnable(), Groups: groups, Unchecked: f.Unchecked,
	}
}

// markLogOdds adds what a stored answer does not say of its log-probabilities.
func (f *Folder) markLogOdds(group task.Scored) {
	for h, answers := range group.Answers {
		if !f.Recipes[h].GivesLogOdds() {
			continue
		}
		for _, answer := range answers {
			for i := range answer {
				answer[i].LogOdds = true
			}
		}
	}
}

// Runnable lists the chosen harnesses as --harness takes them, with "" for an import.
func (f *Folder) Runnable() []string {
	names := make([]string, len(f.Recipes))
	for i, recipe := range f.Recipes {
		if recipe.Method != harness.Imported {
			names[i] = recipe.InFull()
		}
	}
	return names
}

// Items streams the items in the data's order, with the chosen harnesses' answers.
func (f *Folder) Items(ctx context.Context) iter.Seq2[store.Entry, error] {
	return until(ctx, f.Entries(f.Stored))
}

// StatesAt returns the states at one of Sites, with the layers that all states
// of the chosen harnesses have.
func (f *Folder) StatesAt(site string) (task.States, error) { return f.Run.StatesAt(site, f.Stored) }

// CheckModel refuses a model that does not compute what the run's did.
func (f *Folder) CheckModel(info infer.Info) error {
	stored := f.Manifest().Model
	for _, d := range [][3]string{
		{"weights", describeWeights(*stored), describeWeights(store.Model{Info: info})},
		{"adapter", cmp.Or(stored.Adapter, "none"), cmp.Or(info.Adapter, "none")},
		{"--exact", fmt.Sprint(stored.Exact), fmt.Sprint(info.Exact)},
	} {
		if d[1] != d[2] {
			return fault.Input("this is not the model of %s, which is %s (%s: it has %s, not %s)", f.Dir, stored.Name, d[0], d[1], d[2])
		}
	}
	return nil
}

// ExchangesOf returns, by key, the requests behind an item's answers.
func (f *Folder) ExchangesOf(entry store.Entry) (map[string]store.Exchange, error) {
	var keys []string
	for _, answer := range entry.Answers {
		for _, v := range answer {
			keys = append(keys, v.Requests...)
		}
	}
	if keys == nil {
		return nil, nil
	}
	return f.Exchanges(keys)
}
