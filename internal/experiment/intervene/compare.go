package intervene

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
)

// compare runs recipes on the evaluation's groups, and scores each against the first.
func (l *lab) compare(ctx context.Context, groups []task.Group, recipes []harness.Recipe) ([]Scores, []tally, error) {
	answers, err := l.answer(ctx, "evaluation", "evaluation", groups, recipes)
	if err != nil {
		return nil, nil, err
	}
	found, err := l.checkValidity(answers, recipes)
	if err != nil {
		return nil, nil, err
	}
	tallies, all := make([]tally, len(recipes)), make([]Scores, len(recipes))
	for h, recipe := range recipes {
		tallies[h].add(l.Run.Benchmark, answers, h)
		all[h] = l.score(recipe.Name, &tallies[h], &tallies[0])
		l.withhold(&all[h], found, recipes[0].Name)
	}
	return all, tallies, nil
}

// chanceOn is the accuracy of a guess.
func chanceOn(groups []task.Group) float64 {
	return 1 / float64(max(1, len(groups[0].Items[0].Options)))
}

func (l *lab) describe(part Part) string {
	return english.Plural(part.Items, "item", "") + " of " + english.Plural(len(part.Clusters), l.cluster(), "")
}

// cuts lists what the effort took from the evaluation.
func (l *lab) cuts(evaluated Part, families int) (cuts []string) {
	if evaluated.Groups < evaluated.Available {
		cuts = append(cuts, fmt.Sprintf("the evaluation has %d of the %d groups that it could use", evaluated.Groups, evaluated.Available))
	}
	if slices.ContainsFunc(evaluated.Clusters, func(cluster string) bool { return l.thinned[cluster] }) {
		cuts = append(cuts, "a group has at most "+english.Plural(families, "family", "families")+" of pressure")
	}
	return cuts
}
