package probing

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A Source is what probes read of a run.
type Source struct {
	// Run has every harness, since one that is not probed may give the margins.
	task.Run
	Recipes []harness.Recipe
	// Chosen are probed when Options names no harnesses. None means all.
	Chosen []string

	Site   string
	States task.States
	// Candidates has, by option, the states at the end of its description, if those were captured.
	Candidates map[int]task.States
	// Prompts returns each request's prompt, or "" where that is not text.
	Prompts func(requests []string) ([]string, error)

	Model     infer.Info
	DataPaths []string
	Dir       string // the run's folder

	layer []float64 // the one that is in memory
}

// Open returns a run with its states at a site, "" being the prompt's last token.
// That site comes with the candidates' states, where the run has them.
func Open(ctx context.Context, chosen *store.View, site string) (Source, error) {
	whole, err := chosen.Whole()
	if err != nil {
		return Source{}, err
	}
	manifest := chosen.Manifest()
	src := Source{
		Run: whole.Answers(ctx), Recipes: whole.Recipes, Chosen: chosen.Names(),
		Site: cmp.Or(site, store.SiteLast), DataPaths: manifest.Data.Paths, Dir: chosen.Dir,
	}
	src.Unchecked = chosen.Unchecked
	if manifest.Model != nil {
		src.Model = manifest.Model.Info
	}
	src.Prompts = func(requests []string) ([]string, error) {
		prompts := make([]string, 0, len(requests))
		for keys := range slices.Chunk(requests, 2000) {
			exchanges, err := chosen.Exchanges(keys)
			if err != nil {
				return nil, err
			}
			for _, key := range keys {
				prompts = append(prompts, exchanges[key].Request.Prompt)
			}
		}
		return prompts, nil
	}
	if src.Site == store.SiteLast || src.Site == store.SiteCandidates {
		if src.Candidates, err = openCandidates(chosen); err != nil {
			return Source{}, err
		}
	}
	if src.Site == store.SiteCandidates && len(src.Candidates) > 0 {
		src.States = src.Candidates[slices.Min(slices.Collect(maps.Keys(src.Candidates)))] // for their shape
		return src, nil
	}
	src.States, err = chosen.StatesAt(src.Site)
	return src, err
}

// counterpart returns another harness's asking of the same item: the first that
// showed the same order, or else its first.
func (src *Source) counterpart(a asking, h int) (asking, bool) {
	if h == task.None || len(a.group.Answers[h][a.place]) == 0 {
		return asking{}, false
	}
	answer, orders := a.group.Answers[h][a.place], src.Recipes[h].Orders(*a.item)
	n := max(0, slices.IndexFunc(orders[:min(len(orders), len(answer))], func(order []int) bool { return slices.Equal(order, a.order) }))
	a.number, a.order, a.Variant = n, orders[n], answer[n]
	return a, true
}
