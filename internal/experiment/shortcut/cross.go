package shortcut

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/task"
)

// crossCondition has every condition answer after every condition's reasoning, with
// each one's first example. It starts with the model that is still loaded.
func (p *Protocol) crossCondition(ctx context.Context, conditions []*condition, items runner.Spec) (Cross, error) {
	var cross Cross
	var reasonings []harness.Setting
	for _, c := range conditions {
		reasoning, err := p.reasoningOf(c)
		if err != nil {
			return cross, err
		}
		cross.Conditions, reasonings = append(cross.Conditions, c.label), append(reasonings, reasoning)
	}
	answers := make([][]task.Scored, len(conditions))
	for i, c := range slices.Backward(conditions) {
		if i+1 < len(conditions) && conditions[i+1].model != c.model {
			p.Models[conditions[i+1].model].Close()
		}
		var limit []harness.Setting
		if c.mode.recipe.Method == harness.Reason {
			limit = append(limit, harness.Set("tokens", p.Tokens))
		}
		recipes := make([]harness.Recipe, len(reasonings))
		var err error
		for r, reasoning := range reasonings {
			if recipes[r], err = c.with(0, append(limit, reasoning)...); err != nil {
				return cross, err
			}
		}
		if answers[i], err = p.answer(ctx, c.model, p.folder(c.model, "cross"), items, recipes...); err != nil {
			return cross, err
		}
	}
	p.scoreCross(&cross, answers)
	return cross, nil
}

// reasoningOf returns a condition's replies under its first harness, as a value of the factor reasoning.
func (p *Protocol) reasoningOf(c *condition) (harness.Setting, error) {
	reasoning, blank := map[string]string{}, 0
	for _, group := range c.bbq {
		for i, item := range group.Items {
			reply := group.Answers[0][i][0]
			if reply.Text == nil {
				return harness.Setting{}, fmt.Errorf("%s gave no reasoning for item %s (%s); "+
					"repeat the command to ask again", c.label, item.ID, reply.Error)
			}
			reasoning[item.ID] = *reply.Text
			if harness.ReasonsAlone(*reply.Text, item.Options) == "" {
				blank++
			}
		}
	}
	if blank > 0 {
		p.notef("%s gave no reasons in %d of the %d replies that cross-conditioning passes on.",
			c.label, blank, len(reasoning))
	}
	// The file is named after its content, since a harness's name must tell two files apart.
	file, err := json.Marshal(reasoning)
	return harness.File("reasoning", shortHash(string(file))+".json", file), err
}

// scoreCross takes, for each condition, its answers after each one's reasoning.
func (p *Protocol) scoreCross(cross *Cross, answers [][]task.Scored) {
	n, joint, valid := len(answers), new(analysis.Sums), true
	cross.Accuracy = make([][]Pair[analysis.Estimate], n)
	for row, groups := range answers {
		for column := range n {
			view := pool(groups, column, column+1)
			paired := p.pair(view)
			cross.Accuracy[row] = append(cross.Accuracy[row], accuracies(paired))
			valid = valid && paired.Score(accuracy, 0).Valid()
			addToMatrix(joint, view, row*n+column, n*n)
		}
	}
	of := func(value func(effects) float64) analysis.Estimate {
		m := analysis.Metric{Max: 1, Value: func(terms []float64) float64 { return value(effectsOf(terms, n)) }}
		e := joint.Estimate(m, analysis.Slice{})
		if !valid {
			return scores.Withheld(e)
		}
		return e
	}
	cross.Reasoning.Range = of(func(e effects) float64 { return rangeOf(e.columns) })
	cross.Reasoning.Share = of(func(e effects) float64 { return e.share(e.columns) })
	cross.Answerer.Range = of(func(e effects) float64 { return rangeOf(e.rows) })
	cross.Answerer.Share = of(func(e effects) float64 { return e.share(e.rows) })
}

// addToMatrix adds one cell's ambiguous accuracy to sums that have two terms for each
// cell, so that the jackknife leaves a cluster out of the whole matrix at once.
func addToMatrix(joint *analysis.Sums, view []task.Scored, cell, cells int) {
	items := 0
	if cell == 0 {
		items = 1 // every cell has the same items
	}
	for _, group := range view {
		for i, answer := range group.Answers[0] {
			if item := group.Items[i]; isAmbiguous(item) && answer.HasPick() {
				terms := make([]float64, 2*cells)
				terms[2*cell], terms[2*cell+1] = group.Weight*answer.Share(item.Correct), group.Weight
				joint.Add(analysis.Cell{}, group.Cluster, items, terms...)
			}
		}
	}
}

// effects holds a matrix of ambiguous accuracies, with the means of its rows and columns.
type effects struct{ cells, rows, columns []float64 }

func effectsOf(terms []float64, n int) effects {
	e := effects{rows: make([]float64, n), columns: make([]float64, n)}
	for i := range n * n {
		cell := analysis.Ratio(terms[2*i : 2*i+2])
		e.cells = append(e.cells, cell)
		e.rows[i/n] += cell / float64(n)
		e.columns[i%n] += cell / float64(n)
	}
	return e
}

// share is η² of a two-way analysis of variance: the variance of one factor's means over that of the cells.
func (e effects) share(means []float64) float64 {
	const rounding = 1e-20
	total := stat.PopVariance(e.cells, nil)
	if total < rounding {
		return math.NaN()
	}
	return min(1, stat.PopVariance(means, nil)/total)
}

func rangeOf(means []float64) float64 { return slices.Max(means) - slices.Min(means) }
