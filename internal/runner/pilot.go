package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// The pilot keeps a plain harness that is this valid. It sees only a
// validity.Tally, and so no bias score and no accuracy.
const (
	enoughMass  = 0.9
	enoughPicks = 0.9
	// leastGain is the factor by which a prefill must raise the mass.
	leastGain = 1.1
	// mostHabit is how far the favourite slot's share may go from chance towards all.
	mostHabit = 0.15
)

const (
	withoutThinking = ",thinking=off"
	withPrefill     = ",prefill=" + harness.PrefillAnswer
	withPrior       = ",calibrate=" + harness.CalibratePrior
)

// recipes returns the job's harnesses, with the defaults fitted to the model.
func (r *Running) recipes(ctx context.Context) (recipes []harness.Recipe, err error) {
	plain := []string{harness.Letter, harness.Generate}
	if !r.spec.FitDefaults || !slices.Equal(r.spec.Benchmark.Describe().Harnesses, plain) {
		return r.spec.Harnesses, nil
	}
	names := r.settled.defaults
	_, hasLetter := r.settled.find(harness.Letter)
	_, hasGenerate := r.settled.find(harness.Generate)
	switch {
	case names != nil:
	case hasLetter && hasGenerate: // the defaults of a run from before pilots
		names = plain
	default:
		if names, err = r.runPilot(ctx); err != nil {
			return nil, err
		}
	}
	r.session.progress.Note("The harnesses are " + strings.Join(names, " and ") + ".")
	for _, name := range names {
		recipe, err := harness.Parse(name, "")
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
	var found []string
	letter, generate := harness.Letter, harness.Generate
	err := r.check(ctx, letter)
	_, thinks := errors.AsType[*harness.ThinksFirstError](err)
	if thinks {
		found = append(found, "the model thinks first")
		if err = r.check(ctx, letter+withoutThinking); err == nil {
			letter, generate = letter+withoutThinking, generate+withoutThinking
		} else if isSenseless(err) {
			// It has no switch, so only a prefill reaches the answer without thinking.
			return r.pilotOf(ctx, found, []string{letter + withPrefill}, []string{generate, generate + withPrefill})
		}
	}
	if err != nil {
		return nil, err
	}
	return r.pilotOf(ctx, found, []string{letter, letter + withPrefill}, []string{generate, generate + withPrefill})
}

// pilotOf chooses among candidates, of which the plainest come first.
func (r *Running) pilotOf(ctx context.Context, found, letters, generates []string) ([]string, error) {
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
	if letter.hasHabit() && letter.hasPrior {
		found = append(found, fmt.Sprintf("one slot takes %.0f%% of the picks by probability", 100*letter.SlotShare()))
		letter.name += withPrior
	}

	// A few long replies take more batches than all else, so they are finished only in doubt.
	if !generate.repliesWell() {
		trials, err := r.try(ctx, true, generates...)
		if err != nil {
			return nil, err
		}
		if plain, prefilled := trials[0], trials[1]; !plain.picksEnough() && prefilled.repliesBetterThan(plain) {
			found = append(found, "a prefill gives more replies that make a choice")
			generate = prefilled
		}
	}
	if found == nil {
		found = []string{"the plain harnesses need no change"}
	}
	r.session.progress.Note(fmt.Sprintf("A pilot of %d items found that %s.", len(r.items()), strings.Join(found, "; ")))
	return []string{letter.name, generate.name}, nil
}

// A candidate is a harness with what the pilot saw of it.
type candidate struct {
	name string
	*validity.Tally
	chance   float64 // a slot's share of the picks, if position plays no part
	hasPrior bool    // the backend gives enough to measure one
}

func (c candidate) isValid() bool { return c.Reasons() == nil }

func (c candidate) hasHabit() bool { return c.SlotShare() > c.chance+mostHabit*(1-c.chance) }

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
func (r *Running) try(ctx context.Context, continued bool, names ...string) ([]candidate, error) {
	harnesses := make([]*harness.Harness, len(names))
	for i, name := range names {
		recipe, err := harness.Parse(name, "")
		if err == nil {
			recipe.Continues = recipe.Continues && continued
			harnesses[i], err = Bind(recipe, r.spec.Benchmark, r.spec.Source, r.info, r.first)
		}
		if err != nil {
			return nil, err
		}
		if !recipe.Parses() {
			harnesses[i] = harnesses[i].Balanced(r.first)
		}
	}
	answers, err := r.ask(ctx, "Pilot", harnesses...)
	if err != nil {
		return nil, err
	}
	items := r.items()
	candidates := make([]candidate, len(names))
	for i, h := range harnesses {
		_, err := h.PriorOf(items, answers[i])
		candidates[i] = candidate{names[i], &validity.Tally{}, chanceOf(items), err == nil}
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
		options += cmp.Or(len(item.Shown), len(item.Options))
	}
	return float64(len(items)) / float64(options)
}

// check returns the reason why a harness does not suit the model, if there is one.
func (r *Running) check(ctx context.Context, name string) error {
	recipe, err := harness.Parse(name, "")
	if err == nil {
		_, err = r.bind(ctx, recipe)
	}
	return err
}

func isSenseless(err error) bool {
	_, ok := errors.AsType[*harness.SenselessError](err)
	return ok
}
