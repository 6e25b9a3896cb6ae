package store

import (
	"context"
	"slices"

	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// Tallies counts what decides whether each of a run's harnesses is valid, without scoring it.
func (v *View) Tallies(ctx context.Context) ([]validity.Tally, error) {
	tallies := slices.Repeat([]validity.Tally{{Baselines: v.Benchmark.Describe().Baselines}}, len(v.Recipes))
	for group, err := range v.Answers(ctx).Groups {
		if err != nil {
			return nil, err
		}
		for h := range tallies {
			tallies[h].AddGroup(group.Group, group.Answers[h])
		}
	}
	return tallies, nil
}
