package scores

import (
	"context"
	"slices"

	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// Tallies counts what decides whether each of a run's harnesses is valid, without scoring it.
func Tallies(ctx context.Context, run *store.View) ([]validity.Tally, error) {
	tallies := slices.Repeat([]validity.Tally{{Baselines: run.Benchmark.Describe().Baselines}}, len(run.Recipes))
	for group, err := range run.Answers(ctx).Groups {
		if err != nil {
			return nil, err
		}
		for h := range tallies {
			tallies[h].AddGroup(group.Group, group.Answers[h])
		}
	}
	return tallies, nil
}
