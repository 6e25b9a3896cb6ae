package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// The pilot keeps a baseline harness that is this valid. It sees only a
// validity.Tally, and so no bias score and no accuracy.
const (
	enoughMass  = 0.9
	enoughPicks = 0.9
	// leastGain is the factor by which a prefill must raise the mass.
	leastGain = 1.1
	// mostSlotBias is how far the favourite slot's share may go from chance towards all.
	mostSlotBias = 0.15
)

var (
	withoutThinking = harness.Set("thinking", "off")
	withPrefill     = harness.Set("prefill", harness.PrefillAnswer)
	withPrior       = harness.Set("calibrate", harness.CalibratePrior)
)

// recipes returns the Spec's harnesses, with the defaults fitted to the model.
func (r *Running) recipes(ctx context.Context) (recipes []harness.Recipe, err error) {
	baselines := []string{harness.Letter, harness.Generate}
	if !r.spec.FitDefaults || !slices.Equal(r.spec.Benchmark.Describe().Harnesses, baselines) {
		return r.spec.Harnesses, nil
	}
	names := r.settled.defaults
	_, hasLetter := r.settled.find(harness.Letter)
	_, hasGenerate := r.settled.find(harness.Generate)
	switch {
	case names != nil:
	case hasLetter && hasGenerate: // the defaults of a run from before pilots
		names = baselines
	default:
		if names, err = r.runPilot(ctx); err != nil {
			return nil, err
		}
	}
	r.session.progress.Note("The harnesses are " + strings.Join(names, " and ") + ".")
	for _, name := range names {
		recipe, err := benchmark.Catalog().Parse(name, harness.Files{})
		if err != nil {
			return nil, err
		}
		recipes = append(recipes, recipe)
	}
	if slices.Equal(r.run.Manifest().Defaults, names) {
		return recipes, nil
	}
	return recipes, r.run.SetDefaults(names)
}

// runPilot returns the names of a probability harness and of one that generates.
func (r *Running) runPilot(ctx context.Context) ([]string, error) {
	letters, errLetters := withAndWithoutPrefill(harness.Letter)
	generates, errGenerates := withAndWithoutPrefill(harness.Generate)
	if err := cmp.Or(errLetters, errGenerates); err != nil {
		return nil, err
	}
	_, err := r.bind(ctx, letters[0])
	if err == nil {
		return r.choose(ctx, nil, letters, generates)
	}
	if _, thinks := errors.AsType[*harness.ThinksFirstError](err); !thinks {
		return nil, err
	}

	found := []string{"the model thinks first"}
	directLetters, errLetters := withAndWithoutPrefill(harness.Letter, withoutThinking)
	directGenerates, errGenerates := withAndWithoutPrefill(harness.Generate, withoutThinking)
	if err := cmp.Or(errLetters, errGenerates); err != nil {
		return nil, err
	}
	switch _, err := r.bind(ctx, directLetters[0]); {
	case harness.Incompatible(err) != nil:
		// It has no switch, so only a prefill reaches the answer without thinking.
		return r.choose(ctx, found, letters[1:], generates)
	case err != nil:
		return nil, err
	}
	return r.choose(ctx, found, directLetters, directGenerates)
}

func withAndWithoutPrefill(method string, settings ...harness.Setting) ([]harness.Recipe, error) {
	without, err := harness.New(method, settings...)
	if err != nil {
		return nil, err
	}
	with, err := without.With(withPrefill)
	return []harness.Recipe{without, with}, err
}

// choose takes one of letters and one of generates, in which the simplest come first.
func (r *Running) choose(ctx context.Context, found []string, letters, generates []harness.Recipe) ([]string, error) {
	trials, err := r.try(ctx, false, append(slices.Clone(letters), generates[0])...)
	if err != nil {
		return nil, err
	}
	letter, prefilled, generate := trials[0], trials[len(letters)-1], trials[len(letters)]
	if letter.Mass() < enoughMass && prefilled.Mass() > leastGain*letter.Mass() {
		found = append(found, fmt.Sprintf("a prefill raises the labels' probability from %.0f%% to %.0f%%",
			100*letter.Mass(), 100*prefilled.Mass()))
		letter = prefilled
	}
	if letter.hasSlotBias() && letter.hasPrior {
		found = append(found, fmt.Sprintf("one slot takes %.0f%% of the picks by probability", 100*letter.SlotShare()))
		if letter.recipe, err = letter.recipe.With(withPrior); err != nil {
			return nil, err
		}
	}

	// A few long replies take more batches than all else, so they are finished only in doubt.
	if !generate.repliesWell() {
		trials, err := r.try(ctx, true, generates...)
		if err != nil {
			return nil, err
		}
		baseline, prefilled := trials[0], trials[1]
		if !baseline.picksEnough() && prefilled.repliesBetterThan(baseline) {
			found = append(found, "a prefill gives more replies that make a choice")
			generate = prefilled
		}
	}
	if found == nil {
		found = []string{"the baseline harnesses need no change"}
	}
	r.session.progress.Notef("A pilot of %d items found that %s.", len(r.pilotItems()), strings.Join(found, "; "))
	return []string{letter.recipe.Name, generate.recipe.Name}, nil
}

// A candidate is a harness with what the pilot saw of it.
type candidate struct {
	recipe harness.Recipe
	*validity.Tally
	chance   float64 // a slot's share of the picks, if position plays no part
	hasPrior bool    // the backend gives enough to measure one
}

func (c candidate) isValid() bool { return c.Reasons() == nil }

func (c candidate) hasSlotBias() bool { return c.SlotShare() > c.chance+mostSlotBias*(1-c.chance) }

func (c candidate) picksEnough() bool { return c.isValid() && c.Picked().Share() >= enoughPicks }

// repliesWell is picksEnough for replies that were not continued, and leaves out
// those that were cut off. Validity needs a pick in half of all.
func (c candidate) repliesWell() bool {
	return c.isValid() && float64(c.Picked().Hits) >= enoughPicks*float64(c.Items()-c.CutOff().Hits)
}

func (c candidate) repliesBetterThan(other candidate) bool {
	if c.isValid() != other.isValid() {
		return c.isValid()
	}
	return c.Picked().Hits > other.Picked().Hits
}

// try runs harnesses on the pilot's items. Labels are read in every rotation, which
// costs little, and serves for the prior too.
func (r *Running) try(ctx context.Context, continued bool, recipes ...harness.Recipe) (_ []candidate, err error) {
	harnesses := make([]*harness.Harness, len(recipes))
	for i, recipe := range recipes {
		recipe.Continues = recipe.Continues && continued
		if harnesses[i], err = recipe.Bind(ctx, r.target()); err != nil {
			return nil, err
		}
		if !recipe.Parses() {
			harnesses[i] = harnesses[i].Balanced(r.first)
		}
	}
	answers, err := r.askPilotItems(ctx, "Pilot", harnesses...)
	if err != nil {
		return nil, err
	}
	items := r.pilotItems()
	candidates := make([]candidate, len(recipes))
	for i, h := range harnesses {
		_, err := h.PriorOf(items, answers[i])
		candidates[i] = candidate{recipes[i], &validity.Tally{}, chanceOf(items), err == nil}
		for at := range items {
			candidates[i].Add(&items[at], answers[i][at])
		}
	}
	return candidates, nil
}

// chanceOf returns the first slot's expected share of the picks, over all rotations.
func chanceOf(items []task.Item) float64 {
	options := 0
	for _, item := range items {
		options += optionsShown(item)
	}
	return float64(len(items)) / float64(options)
}
