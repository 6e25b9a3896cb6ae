package runner

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
)

// resolveHarnesses binds the Spec's harnesses, each once, and settles what they leave
// to the model: the defaults, the priors and the judges. What is settled, it never asks again.
func (r *Running) resolveHarnesses(ctx context.Context) (err error) {
	if r.first, err = r.run.FirstItem(); err != nil {
		return err
	}
	if r.settled, err = r.spec.findSettled(r.run); err != nil {
		return err
	}
	recipes, err := r.recipes(ctx)
	if err != nil {
		return err
	}
	for i, recipe := range recipes {
		err := r.addHarness(ctx, recipe)
		if incompatible := harness.Incompatible(err); incompatible != nil && i >= len(recipes)-r.spec.Optional {
			r.Skipped = append(r.Skipped, incompatible)
		} else if err != nil {
			return err
		}
	}
	if len(r.harnesses) == 0 && len(r.Skipped) > 0 {
		return usererr.Errorf("no harness suits %s on %s; the last was %v",
			r.info.Name, r.spec.Benchmark.Describe().Name, r.Skipped[len(r.Skipped)-1])
	}
	for _, h := range r.harnesses {
		if err := r.session.bindJudge(ctx, h); err != nil {
			return err
		}
	}
	return nil
}

func (r *Running) addHarness(ctx context.Context, given harness.Recipe) error {
	recipe := r.settled.apply(given)
	if given.Continues && !recipe.Continues {
		r.session.progress.Notef("%s began with a limit of %d tokens, and keeps it. "+
			"For longer replies, set tokens or choose another folder.", recipe.Name, recipe.Tokens)
	}
	if slices.ContainsFunc(r.harnesses, func(h *harness.Harness) bool { return h.Name == recipe.Name }) {
		return nil
	}
	h, err := r.bind(ctx, recipe)
	if err != nil {
		return err
	}
	if err := r.measurePrior(ctx, h); err != nil {
		return err
	}
	r.harnesses = append(r.harnesses, h)
	return nil
}

func (r *Running) target() harness.Target {
	return harness.Target{Model: r.info, Benchmark: r.spec.Benchmark, Item: r.first, Data: &r.spec.Source}
}

// bind also asks the model whether it opens its reply with a thinking block.
func (r *Running) bind(ctx context.Context, recipe harness.Recipe) (_ *harness.Harness, err error) {
	to := r.target()
	if to.Backend, err = r.session.model.Open(ctx); err != nil {
		return nil, err
	}
	return recipe.Bind(ctx, to)
}

// measurePrior gives a harness the prior that it lacks.
func (r *Running) measurePrior(ctx context.Context, h *harness.Harness) error {
	if h.Calibrate != harness.CalibratePrior || h.Prior != nil {
		return nil
	}
	balanced := h.Balanced(r.first)
	answers, err := r.askPilotItems(ctx, "Label prior", balanced)
	if err == nil {
		h.Prior, err = balanced.PriorOf(r.pilotItems(), answers[0])
	}
	return err
}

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
