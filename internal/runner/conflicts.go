package runner

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
)

// A Conflict is one way in which a stored run differs from other work, whose answers
// therefore cannot join it.
type Conflict struct {
	What string // such as "data" or "harness letter"
	How  string // of the stored run: "it has …, not …"
}

// Conflicts are empty if the answers of two runs belong together.
type Conflicts []Conflict

func (all Conflicts) String() string {
	var parts []string
	for _, c := range all {
		parts = append(parts, "the "+c.What+": "+c.How)
	}
	return strings.Join(parts, "; and in ")
}

// Err refuses to add to the run in dir, if there is a conflict.
func (all Conflicts) Err(dir string) error {
	if len(all) == 0 {
		return nil
	}
	return mismatch(dir, all[0].What, all[0].How)
}

func mismatch(dir, what, how string) error {
	return usererr.Errorf("this command does not match the %s of %s (%s); "+
		"repeat the earlier settings, or choose another --out", what, dir, how)
}

// Resolved is what a Spec has turned out to mean. A part that is not yet known stays
// zero, and conflicts with nothing.
type Resolved struct {
	Survey  Survey
	Model   *infer.Info
	Recipes []harness.Recipe // as bound to the model
}

// Conflicts says why s cannot resume the run in s.Out, which has the manifest and the
// recipes. Resuming, planning, submitting and merging all use its rules.
func (s Spec) Conflicts(stored store.Manifest, recipes []harness.Recipe, found Resolved) Conflicts {
	wanted := store.Manifest{Benchmark: s.Benchmark.Describe().Name, Primary: s.Primary}
	wanted.Data, _ = s.Data() // an error would leave only the paths out of a message
	wanted.Data.Items = found.Survey.Items
	wanted.Data.Hash, wanted.Data.FullHash = found.Survey.Hash, found.Survey.FullHash
	if len(s.Primary) == 0 {
		wanted.Primary = stored.Primary
	}
	if found.Model != nil {
		wanted.Model = &store.Model{Info: *found.Model}
	}
	all := append(manifestConflicts(stored, wanted), recipeConflicts(recipes, found.Recipes)...)
	if had := ShardOf(stored.Data); had != s.Shard {
		all = append(all, Conflict{"--shard", fmt.Sprintf("it holds %s, not %s", had.describe(), s.Shard.describe())})
	}
	return all
}

// conflictsBetween compares two runs, or shards of two runs. Either may have harnesses of its own.
func conflictsBetween(a, b *store.View) Conflicts {
	return append(manifestConflicts(a.Manifest(), b.Manifest()), recipeConflicts(a.Recipes, b.Recipes)...)
}

func manifestConflicts(had, has store.Manifest) (all Conflicts) {
	if had.Benchmark != has.Benchmark {
		return Conflicts{{"benchmark", fmt.Sprintf("it has %s, not %s", had.Benchmark, has.Benchmark)}}
	}
	if how := dataDifference(had.Data, has.Data); how != "" {
		all = append(all, Conflict{"data", how})
	}
	if !slices.EqualFunc(had.Primary, has.Primary, sameCell) {
		all = append(all, Conflict{"primary comparisons", "they are fixed before the first answer"})
	}
	return append(all, modelConflicts(had.Model, has.Model)...)
}

// slicesDiffer is said of data that differs only in what FullHash covers and Hash does not.
const slicesDiffer = "the items' slices, such as a column's values, differ"

func dataDifference(had, has store.Data) string {
	switch {
	case has.Hash == "":
	case had.Hash != has.Hash && selection(had) == selection(has):
		return "the items' content differs"
	case had.Hash != has.Hash:
		return fmt.Sprintf("it has %s, not %s", selection(had), selection(has))
	case had.FullHash != has.FullHash && had.FullHash != "" && has.FullHash != "":
		return slicesDiffer
	}
	return ""
}

// selection describes the data of a whole run, given that of a shard.
func selection(data store.Data) string {
	if data.Shard != nil {
		data.Items, data.Shard = data.Shard.Items, nil
	}
	return data.String()
}

func sameCell(a, b store.Cell) bool { return a.Metric == b.Metric && maps.Equal(a.Slice, b.Slice) }

func modelConflicts(had, has *store.Model) Conflicts {
	if had == nil || has == nil {
		return nil
	}
	if how := backend.Differences(had.Info, has.Info); how != nil {
		return Conflicts{{"model " + had.Name, strings.Join(how, "; ")}}
	}
	return nil
}

// recipeConflicts compares the harnesses that have the same name.
func recipeConflicts(had, has []harness.Recipe) (all Conflicts) {
	for _, recipe := range has {
		at := slices.IndexFunc(had, func(r harness.Recipe) bool { return r.Name == recipe.Name })
		if at < 0 {
			continue
		}
		if how := had[at].Differences(recipe); how != nil {
			all = append(all, Conflict{"harness " + recipe.Name, "it was run with another " + strings.Join(how, ", ")})
		}
	}
	return all
}
