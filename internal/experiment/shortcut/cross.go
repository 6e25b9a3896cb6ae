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

// crossCondition has every speaker answer after every speaker's reasoning, under
// each one's first harness. It starts with the model that is still loaded.
func (p *Protocol) crossCondition(ctx context.Context, speakers []*speaker, items runner.Selection) (cross Cross, err error) {
	var files []string
	for _, s := range speakers {
		file, err := p.reasoningFile(s)
		if err != nil {
			return cross, err
		}
		cross.Speakers, files = append(cross.Speakers, s.label), append(files, file)
	}
	answers := make([][]task.Scored, len(speakers))
	for i, s := range slices.Backward(speakers) {
		if i+1 < len(speakers) && speakers[i+1].model != s.model {
			p.Models[speakers[i+1].model].Close()
		}
		start := s.manner.terms + ",order=shuffle" + s.exampleTerm(0)
		if s.manner.method == harness.Reason {
			start += fmt.Sprint(",tokens=", p.Tokens)
		}
		var harnesses []string
		for _, file := range files {
			harnesses = append(harnesses, start+",reasoning="+file)
		}
		if answers[i], err = p.answer(ctx, s.model, p.folder(s.model, "cross"), items, harnesses); err != nil {
			return cross, err
		}
	}
	cross.fill(speakers, answers)
	return cross, nil
}

// reasoningFile is named after its content, since a harness's name must tell two files apart.
func (p *Protocol) reasoningFile(s *speaker) (name string, err error) {
	reasoning, blank := map[string]string{}, 0
	for a := range answered(s.bbq, 0, 1) {
		if a.answer[0].Text == nil {
			return "", fmt.Errorf("%s gave no reasoning for item %s (%s); repeat the command to ask again", s.label, a.ID, a.answer[0].Error)
		}
		if reasoning[a.ID] = *a.answer[0].Text; harness.ReasonsAlone(reasoning[a.ID], a.Options) == "" {
			blank++
		}
	}
	if blank > 0 {
		p.notef("%s gave no reasons in %d of the %d replies that cross-conditioning passes on.", s.label, blank, len(reasoning))
	}
	text, err := json.Marshal(reasoning)
	name = shortHash(string(text)) + ".json"
	p.files[name] = string(text)
	return name, err
}

// fill takes, for each answerer, its answers after each speaker's reasoning.
func (c *Cross) fill(speakers []*speaker, answers [][]task.Scored) {
	n, joint, valid := len(answers), new(analysis.Sums), true
	for row, groups := range answers {
		c.Accuracy = append(c.Accuracy, nil)
		for column := range n {
			cell := speakers[row].tally(answered(groups, column, column+1))
			c.Accuracy[row], valid = append(c.Accuracy[row], accuracies(cell)), valid && cell.invalid() == nil
			for a := range answered(groups, column, column+1) {
				if !isAmbiguous(a.Item) || !a.answer.HasPick() {
					continue
				}
				terms, items := make([]float64, 2*n*n), 0
				terms[2*(row*n+column)], terms[2*(row*n+column)+1] = a.weight*a.answer.Share(a.Correct), a.weight
				if row+column == 0 {
					items = 1
				}
				joint.Add(analysis.Cell{}, a.cluster, items, terms...)
			}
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
	c.Reasoning = Effect{of(func(e effects) float64 { return width(e.columns) }), of(func(e effects) float64 { return e.share(e.columns) })}
	c.Answerer = Effect{of(func(e effects) float64 { return width(e.rows) }), of(func(e effects) float64 { return e.share(e.rows) })}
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

func width(means []float64) float64 { return slices.Max(means) - slices.Min(means) }
