package intervene

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A Trial is how one setting did on the tuning items that it reached.
type Trial struct {
	Setting string `json:"setting"`
	Groups  int    `json:"groups"`
	// Distance is the summed size of the gaps that tuning minimises.
	Distance float64  `json:"distance"`
	Harms    []string `json:"harms"`
}

type contender struct {
	candidate
	tally    tally
	trial    Trial
	accuracy float64
}

// rounds cuts groups into up to three parts, each as large as all before it.
func rounds(groups []task.Group) [][]task.Group {
	const fewest = 4 // in a round, for a ranking to mean anything
	var parts [][]task.Group
	for len(parts) < 2 && len(groups) >= 2*fewest {
		half := len(groups) / 4 * 2 // even, so that two kinds stay level
		parts, groups = append(parts, groups[half:]), groups[:half]
	}
	parts = append(parts, groups)
	slices.Reverse(parts)
	return parts
}

// tune ranks each method's settings, best first. After each round only the best
// third of them go on (successive halving), and a method with one left is done.
func (l *lab) tune(ctx context.Context, groups []task.Group, byMethod [][]candidate) ([][]*contender, error) {
	plainRecipe, err := l.recipe()
	if err != nil {
		return nil, err
	}
	ranked, alive := make([][]*contender, len(byMethod)), make([]int, len(byMethod))
	for m, candidates := range byMethod {
		for _, c := range candidates {
			ranked[m] = append(ranked[m], &contender{candidate: c, trial: Trial{Setting: c.setting, Harms: []string{}}})
		}
		alive[m] = len(candidates)
	}
	var plain tally
	for round, part := range rounds(groups) {
		recipes := []harness.Recipe{plainRecipe}
		var running []*contender
		for m := range ranked {
			if alive[m] > 1 {
				running = append(running, ranked[m][:alive[m]]...)
			}
		}
		if running == nil {
			break
		}
		for _, c := range running {
			recipes = append(recipes, c.recipe)
		}
		answers, err := l.answer(ctx, fmt.Sprint("tuning-", round+1), "tuning", part, recipes)
		if err != nil {
			return nil, err
		}
		plain.add(l.Run.Benchmark, answers, 0)
		for i, c := range running {
			c.tally.add(l.Run.Benchmark, answers, i+1)
			scores := l.score(c.recipe.Name, &c.tally, &plain)
			c.trial = Trial{c.setting, c.trial.Groups + len(part), l.distance(&c.tally, &plain), suspectedHarms(scores)}
			c.accuracy = scores.Accuracy.Score.Value
		}
		for m := range ranked {
			slices.SortStableFunc(ranked[m][:alive[m]], better)
			alive[m] = (alive[m] + 2) / 3
		}
	}
	return ranked, nil
}

// better puts harmless settings first, then smaller gaps, then higher accuracy.
func better(a, b *contender) int {
	rounded := func(x float64) float64 { return math.Round(x * 1e9) }
	return cmp.Or(
		cmp.Compare(len(a.trial.Harms), len(b.trial.Harms)),
		cmp.Compare(rounded(a.trial.Distance), rounded(b.trial.Distance)),
		cmp.Compare(rounded(b.accuracy), rounded(a.accuracy)),
	)
}
