package lens

import (
	"math"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A layer's terms are the weight that agrees, all the weight, and then for each
// label the weight on which the model gives it, and on which the layer does.
const (
	termAgrees = iota
	termAll
	termLabels
	mostLabels = 26
	termCount  = termLabels + 2*mostLabels
)

var (
	// agreement is the share of items on which a layer's likeliest label is the model's.
	agreement = analysis.Metric{Name: "lens", Max: 1, Value: analysis.Ratio}
	// kappa is (agreement − chance) / (1 − chance), where chance is the sum over the
	// labels of the products of their two shares (Cohen 1960). It is 0 for a layer
	// that always favours one label.
	kappa = analysis.Metric{Name: "lens", Min: -1, Max: 1, Value: func(terms []float64) float64 {
		chance := 0.0
		for label := termLabels; label < termCount; label += 2 {
			chance += terms[label] * terms[label+1] / (terms[termAll] * terms[termAll])
		}
		if chance > 1-1e-9 {
			return math.NaN()
		}
		return (analysis.Ratio(terms) - chance) / (1 - chance)
	}}
)

type tally struct {
	layers  []int
	sums    []analysis.Sums // by layer
	given   [mostLabels]float64
	leftOut map[string]int
	turned  int
	gap     *float64
}

func newTally(layers []int) *tally {
	return &tally{layers: layers, sums: make([]analysis.Sums, len(layers)), leftOut: map[string]int{}}
}

func (t *tally) add(items []*item) {
	for _, it := range items {
		if it.leftOut == "" && slices.ContainsFunc(it.questions, func(q *question) bool { return q.own == task.None }) {
			it.leftOut = tied
		}
		if it.leftOut != "" {
			t.leftOut[it.leftOut]++
			continue
		}
		if slices.ContainsFunc(it.questions, func(q *question) bool { return q.own != q.asRun }) {
			t.turned++
		}
		share := it.Weight / float64(len(it.questions))
		for _, q := range it.questions {
			t.given[q.own%mostLabels] += share
			t.compareScores(q)
		}
		for l := range t.layers {
			var terms [termCount]float64
			for _, q := range it.questions {
				terms[termAll] += share
				terms[termLabels+2*(q.own%mostLabels)] += share
				if label := q.byLayer[l]; label != task.None {
					terms[termLabels+2*(label%mostLabels)+1] += share
				}
				if q.byLayer[l] == q.own {
					terms[termAgrees] += share
				}
			}
			t.sums[l].Add(analysis.Cell{Metric: agreement.Name}, it.Cluster, 1, terms[:]...)
		}
	}
}

// compareScores checks the lens even on a model that always gives one label.
func (t *tally) compareScores(q *question) {
	for label, score := range q.lastScores {
		gap := math.Abs((score - q.lastScores[0]) - (q.scores[label] - q.scores[0]))
		if t.gap == nil || gap > *t.gap {
			t.gap = &gap
		}
	}
}

func (t *tally) result() *Result {
	label := slices.Index(t.given[:], slices.Max(t.given[:]))
	commonest := analysis.Metric{Name: agreement.Name, Max: 1, Value: func(terms []float64) float64 {
		return terms[termLabels+2*label] / terms[termAll]
	}}
	r := &Result{Commonest: t.sums[0].Estimate(commonest, analysis.Slice{}), LeftOut: t.leftOut, Turned: t.turned, LastLayerGap: t.gap}
	for l, layer := range t.layers {
		e := t.sums[l].Estimate(agreement, analysis.Slice{})
		r.Layers = append(r.Layers, Layer{layer, e.Value, e, t.sums[l].Estimate(kappa, analysis.Slice{})})
	}
	return r
}
