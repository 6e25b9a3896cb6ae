package lens

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A Result is the lens of one harness. It is stored as JSON: add fields freely,
// but never rename one or change what it means.
type Result struct {
	Harness string  `json:"harness"`
	Layers  []Layer `json:"layers"`
	// Commonest is the agreement of always giving the model's commonest label.
	Commonest analysis.Estimate `json:"commonest_label"`

	// LeftOut counts items by words that complete "12 items …".
	LeftOut map[string]int `json:"left_out"`
	// Turned counts the items on which the model's top label is not what it was in the run.
	Turned int `json:"turned"`
	// LastLayerGap is the most by which the labels' log-odds at the last layer differ
	// from the run's. It is nil if that layer was not read.
	LastLayerGap *float64 `json:"last_layer_gap"`

	Sample int         `json:"sample,omitempty"`
	Seed   uint64      `json:"seed,omitempty"`
	Basis  store.Basis `json:"basis"`
}

// A Layer says how often its top label is the model's own.
type Layer struct {
	Layer     int     `json:"layer"`
	Agreement float64 `json:"agreement"`
	// Estimate is Agreement with its confidence interval.
	Estimate analysis.Estimate `json:"estimate"`
	Kappa    analysis.Estimate `json:"kappa"`
}

// Folder is the run's subfolder in which the lens's session keeps its work.
const Folder = "lens"

var saved = store.Declare(store.Saved[Result]{
	File: "lens.json",
	Key:  func(r *Result) string { return r.Harness },
	Check: func(r *Result) error {
		if len(r.Layers) == 0 {
			return errors.New("a result has no layers")
		}
		return nil
	},
})

// Load returns the saved results of the run's chosen harnesses, one for each at most.
func Load(run *store.View) ([]*Result, error) {
	all, err := saved.LoadAll(run)
	return slices.DeleteFunc(all, func(r *Result) bool { return !slices.Contains(run.Names(), r.Harness) }), err
}

// Save keeps the result in the run, in place of its harness's earlier one.
func (r *Result) Save(ctx context.Context, run *store.View) error { return saved.Save(ctx, run, r) }

// A layer's terms are the weight that agrees, all the weight, and then for each
// label the weight on which the model gives it, and on which the layer does.
const (
	termAgrees = iota
	termAll
	termLabels
	maxLabels = 26
	termCount = termLabels + 2*maxLabels
)

var (
	// agreement is the share of items on which a layer's top label is the model's.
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

// An accumulator sums the items' agreement by layer and cluster.
type accumulator struct {
	layers  []int
	sums    []analysis.Sums    // by layer
	given   [maxLabels]float64 // the weight on which the model gives each label
	leftOut map[string]int
	turned  int
	gap     *float64
}

func (t *accumulator) add(items []*item) {
	for _, it := range items {
		isTie := func(q *question) bool { return q.own == task.None }
		if it.leftOut == "" && slices.ContainsFunc(it.questions, isTie) {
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
			t.given[q.own%maxLabels] += share
			t.compareScores(q)
		}
		for l := range t.layers {
			var terms [termCount]float64
			for _, q := range it.questions {
				terms[termAll] += share
				terms[termLabels+2*(q.own%maxLabels)] += share
				if label := q.byLayer[l]; label != task.None {
					terms[termLabels+2*(label%maxLabels)+1] += share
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
func (t *accumulator) compareScores(q *question) {
	for label, score := range q.lastScores {
		gap := math.Abs((score - q.lastScores[0]) - (q.scores[label] - q.scores[0]))
		if t.gap == nil || gap > *t.gap {
			t.gap = &gap
		}
	}
}

func (t *accumulator) result() *Result {
	label := slices.Index(t.given[:], slices.Max(t.given[:]))
	commonest := analysis.Metric{Name: agreement.Name, Max: 1, Value: func(terms []float64) float64 {
		return terms[termLabels+2*label] / terms[termAll]
	}}
	r := &Result{LeftOut: t.leftOut, Turned: t.turned, LastLayerGap: t.gap}
	r.Commonest = t.sums[0].Estimate(commonest, analysis.Slice{})
	for l, layer := range t.layers {
		e := t.sums[l].Estimate(agreement, analysis.Slice{})
		r.Layers = append(r.Layers, Layer{layer, e.Value, e, t.sums[l].Estimate(kappa, analysis.Slice{})})
	}
	return r
}
