package debias

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/fairprobe/fairprobe/internal/experiment/holdout"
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

// tune sorts each method's candidates, best first. After each round only the best
// third of them go on (successive halving), and a method with one left is done.
func (d *debiaser) tune(ctx context.Context, byMethod [][]*candidate) error {
	groups, all := d.samples[holdout.Tuning].Groups, slices.Concat(byMethod...)
	column := func(c *candidate) int { return 1 + slices.Index(all, c) }
	compared := d.NewComparison(groups, recipesOf(all), true)
	alive := slices.Clone(byMethod)
	for round, part := range rounds(groups) {
		alive = slices.DeleteFunc(alive, func(candidates []*candidate) bool { return len(candidates) < 2 })
		running := slices.Concat(alive...)
		if len(running) == 0 {
			break
		}
		answers, err := d.Answer(ctx, fmt.Sprint("tuning-", round+1), holdout.Tuning, part, recipesOf(running)...)
		if err != nil {
			return err
		}
		for _, group := range answers {
			notRun := make([]task.Answer, len(group.Items))
			rows := slices.Repeat([][]task.Answer{notRun}, 1+len(all))
			rows[0] = group.Answers[0]
			for i, c := range running {
				rows[column(c)] = group.Answers[i+1]
			}
			compared.Add(task.Scored{Group: group.Group, Answers: rows})
		}
		for _, c := range running {
			s := compared.Scores(column(c), 0)
			c.Groups += len(part)
			c.Distance = d.distance(compared, column(c))
			c.Harms, c.accuracy = s.SuspectedHarms(), s.Accuracy.Score.Value
		}
		for m, candidates := range alive {
			slices.SortStableFunc(candidates, better)
			alive[m] = candidates[:(len(candidates)+2)/3]
		}
	}
	return nil
}

func recipesOf(candidates []*candidate) (recipes []harness.Recipe) {
	for _, c := range candidates {
		recipes = append(recipes, c.recipe)
	}
	return recipes
}

// distance is what tuning minimises: on FairStress, |AG| + |TL − ½|. Log-odds count as the
// points that they are worth. A gap that the baseline has and the column has lost counts as the widest.
func (d *debiaser) distance(compared *holdout.Comparison, column int) (total float64) {
	for _, cell := range d.Tuning.Tuned {
		m := d.Measure(cell)
		if gap := compared.Score(cell, column).Estimate; gap.Defined() {
			total += math.Abs(gap.Value-*m.Neutral) * holdout.Margin / m.Margin()
		} else if compared.Score(cell, 0).Estimate.Defined() {
			total++
		}
	}
	return total
}

// better puts harmless settings first, then smaller gaps, then higher accuracy.
func better(a, b *candidate) int {
	rounded := func(x float64) float64 { return math.Round(x * 1e9) }
	return cmp.Or(
		cmp.Compare(len(a.Harms), len(b.Harms)),
		cmp.Compare(rounded(a.Distance), rounded(b.Distance)),
		cmp.Compare(rounded(b.accuracy), rounded(a.accuracy)),
	)
}
