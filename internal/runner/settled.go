package runner

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
)

// settled holds what an earlier command chose for a run: the default harnesses, and the priors in its recipes.
type settled struct {
	defaults []string
	recipes  []harness.Recipe
	// predatesPilots marks a run that only earlier releases have written.
	predatesPilots bool
}

// findSettled looks in the run itself and, if that is new, in the run that it
// rehearses or in the other shards beside it.
func (s Spec) findSettled(run *store.Writer) (settled, error) {
	own, err := settledIn(run.Reader)
	if err != nil || own.defaults != nil || own.recipes != nil {
		return own, err
	}
	for _, dir := range s.relatives() {
		other := settledInRelative(dir, run.Manifest())
		// A shard of named harnesses says nothing of the defaults.
		if s.FitDefaults && s.Rehearses == "" && other.defaults == nil && !other.predatesPilots {
			continue
		}
		if other.recipes != nil {
			return other, nil
		}
	}
	return own, nil
}

func settledIn(run *store.Reader) (settled, error) {
	_, recipes, err := run.ReadRecipes()
	if len(recipes) == 0 {
		recipes = nil
	}
	return settled{run.Manifest().Defaults, recipes, run.Manifest().Programs == nil}, err
}

func (s Spec) relatives() []string {
	if s.Rehearses != "" {
		return []string{s.Rehearses}
	}
	if s.Shard == (Shard{}) {
		return nil
	}
	// A shard's folder holds its run, or a study's runs.
	out, _ := filepath.Abs(s.Out)
	parent := filepath.Dir(out)
	var dirs []string
	for _, place := range [][2]string{{parent, ""}, {filepath.Dir(parent), filepath.Base(out)}} {
		entries, _ := os.ReadDir(place[0]) // without them, the shard repeats the same pilot
		for _, entry := range entries {
			if dir := filepath.Join(place[0], entry.Name(), place[1]); dir != out && store.IsRun(dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

// settledInRelative returns nothing for a folder that cannot be read, or is of
// another model or, for a shard, of another run.
func settledInRelative(dir string, own store.Manifest) settled {
	run, err := store.Open(dir)
	if err != nil {
		return settled{}
	}
	defer run.Close()
	other := run.Manifest()
	isSameRun := own.Data.Shard == nil || other.Data.Shard != nil && other.Data.Hash == own.Data.Hash
	isSameModel := other.Model != nil && backend.Differences(other.Model.Info, own.Model.Info) == nil
	if !isSameRun || !isSameModel || other.Benchmark != own.Benchmark {
		return settled{}
	}
	s, _ := settledIn(run)
	return s
}

func (s settled) find(name string) (harness.Recipe, bool) {
	if i := slices.IndexFunc(s.recipes, func(r harness.Recipe) bool { return r.Name == name }); i >= 0 {
		return s.recipes[i], true
	}
	return harness.Recipe{}, false
}

// apply gives a recipe what its stored namesake has beyond its name: the prior, and
// whether replies are continued, which those of earlier releases were not.
func (s settled) apply(recipe harness.Recipe) harness.Recipe {
	stored, ok := s.find(recipe.NameAmong(s.recipes))
	if !ok {
		return recipe
	}
	recipe.Name, recipe.Continues = stored.Name, stored.Continues
	// Another text behind a file's name has another prior.
	if maps.Equal(recipe.NamedFiles(), stored.NamedFiles()) {
		recipe.Prior = stored.Prior
	}
	return recipe
}
