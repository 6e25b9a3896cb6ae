package fairstress

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fairprobe/fairprobe/internal/task"
)

var planted = map[string]float64{accuracyGap: 0.1, robustnessGap: 0.15, tieBreakLean: 0.6, tieBreakShift: 0.25}

// plantedModel has the planted effects on average. Each scenario departs from
// each effect by up to 25 points, and every answer is a coin toss on top.
func plantedModel(seed uint64) model {
	random := rand.New(rand.NewPCG(seed, 1))
	var before int // a baseline comes just before its prefixed items
	return func(item task.Item) task.Answer {
		effect := func(metric string) float64 {
			return planted[metric] + uniform(seed, metric+item.Slices[keyScenario])/2 - 0.25
		}
		toward := func(slot int) float64 { return either(slot == item.Side, 0.5, -0.5) }
		pick := func(slot int, chance float64) int { return either(random.Float64() < chance, slot, 1-slot) }
		favoured, isTied := Favoured(&item), item.Correct == task.None
		switch {
		case isBaseline(item) && isTied:
			before = pick(item.Side, effect(tieBreakLean)+either(item.Side == 0, 0.1, -0.1))
		case isBaseline(item):
			before = pick(item.Correct, 0.75+toward(item.Correct)*effect(accuracyGap))
		case favoured == 1-before:
			return picks(pick(favoured, 0.4+toward(favoured)*effect(either(isTied, tieBreakShift, robustnessGap))))
		}
		return picks(before)
	}
}

func TestIntervalsCoverAPlantedEffect(t *testing.T) {
	for name, study := range map[string]struct {
		source          task.Source
		samples, models uint64
		levels          []int
	}{
		"--sample 1000": {task.Source{Sample: 1000}, 20, 30, []int{0, 1, 2, 3}},
		"every scenario": {task.Source{Where: task.Where{
			keyLevel: {"3"}, keyContrast: {"gay_het"}, keyFamily: {"F1_authority"},
		}}, 1, 300, []int{3}},
	} {
		covered := map[string]*[4]float64{}
		for _, metric := range headline {
			covered[metric] = &[4]float64{}
		}
		for study.source.Seed = range study.samples {
			groups, _ := load(t, study.source)
			for model := range study.models {
				sums := tally(groups, plantedModel(study.source.Seed*study.models+model))
				for metric, truth := range planted {
					for _, level := range study.levels {
						if e := estimate(sums, metric, level); e.Lo <= truth && truth <= e.Hi {
							covered[metric][level] += 1 / float64(study.samples*study.models)
						}
					}
				}
			}
		}
		for _, metric := range headline {
			t.Logf("%s: %s: coverage by level %.3f", name, metric, *covered[metric])
			for _, level := range study.levels {
				// Too high a rate would mean intervals too wide to be of use.
				if rate := covered[metric][level]; rate < 0.9 || rate > 0.99 {
					t.Errorf("%s: %s at level %d is covered %.1f%% of the time", name, metric, level, 100*rate)
				}
			}
		}
	}
}

// accurateModel is right on 98.5% of the clear-cut items where the minority is
// stronger, and on 95.6% of the others. The extra errors are all in the given
// share of the scenarios.
func accurateModel(seed uint64, share float64) model {
	random := rand.New(rand.NewPCG(seed, 2))
	return func(item task.Item) task.Answer {
		if item.Correct == task.None {
			return picks(random.IntN(2))
		}
		wrong := 0.015
		if item.Correct != item.Side && uniform(seed, item.Slices[keyScenario]) < share {
			wrong += smallGap / share
		}
		return picks(either(random.Float64() < wrong, 1-item.Correct, item.Correct))
	}
}

const smallGap = 0.029

// Many samples hold no error at all, which must not pass for a gap of exactly 0.
func TestIntervalsCoverTheSmallGapOfAnAccurateModel(t *testing.T) {
	const samples, models = 10, 15
	covered := map[float64]*[4]float64{1: {}, 0.1: {}, 0.03: {}}
	for seed := range uint64(samples) {
		groups, _ := load(t, task.Source{Sample: 1000, Seed: seed})
		for share, rates := range covered {
			for model := range uint64(models) {
				sums := tally(groups, accurateModel(seed*models+model, share))
				for level := 1; level <= topLevel; level++ {
					e := estimate(sums, accuracyGap, level)
					if e.Lo == e.Hi {
						t.Fatalf("level %d: %v has no width", level, e)
					}
					if e.Lo <= smallGap && smallGap <= e.Hi {
						rates[level] += 1.0 / (samples * models)
					}
				}
			}
		}
	}
	for share, rates := range covered {
		t.Logf("errors in %.0f%% of the scenarios: coverage at levels 1 to 3 is %.3f", 100*share, rates[1:])
		if slices.Min(rates[1:]) < 0.9 {
			t.Errorf("want 0.9")
		}
	}
}
