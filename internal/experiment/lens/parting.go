package lens

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/plot"
	"github.com/fairprobe/fairprobe/internal/store"
)

// A Parting says at which layer two harnesses' readings of a decision part. It is stored
// as JSON: add fields freely, but never rename one or change what it means.
type Parting struct {
	Harnesses [2]string `json:"harnesses"`
	// Picked counts the items on which both have a pick, and Disagreements those with two different ones.
	Picked        int `json:"picked"`
	Disagreements int `json:"disagreements"`
	// Sampled counts the disagreements that were drawn, by Seed.
	Sampled int    `json:"sampled"`
	Seed    uint64 `json:"seed"`
	// Median is the first layer at which half of Items have parted.
	Median  int            `json:"median_layer"`
	Layers  []PartingLayer `json:"layers"`
	Items   []PartingItem  `json:"items"`
	LeftOut map[string]int `json:"left_out"`

	layers []int
}

// A PartingLayer sums up the items at one layer.
type PartingLayer struct {
	Layer int `json:"layer"`
	// Parted is the share of items whose parting layer is this one or an earlier one.
	Parted analysis.Estimate `json:"parted"`
	// LogOdds has each harness's mean log-odds for the first one's pick against the second's.
	LogOdds [2]analysis.Estimate `json:"log_odds"`
}

// A PartingItem is one disagreement. From Layer on, the lens favours each harness's own pick under it.
type PartingItem struct {
	ID    string `json:"id"`
	Picks [2]int `json:"picks"`
	Layer int    `json:"layer"`
}

var savedPartings = store.Declare(store.Saved[Parting]{
	File: "parting.json",
	Key:  func(p *Parting) string { return fmt.Sprint(p.Harnesses) },
	Check: func(p *Parting) error {
		if len(p.Layers) == 0 {
			return errors.New("a result has no layers")
		}
		return nil
	},
})

// LoadPartings returns the saved results for the run's chosen harnesses.
func LoadPartings(run *store.View) ([]*Parting, error) {
	all, err := savedPartings.LoadAll(run)
	return slices.DeleteFunc(all, func(p *Parting) bool {
		return !slices.Contains(run.Names(), p.Harnesses[0]) || !slices.Contains(run.Names(), p.Harnesses[1])
	}), err
}

// Save keeps the result in the run, in place of an earlier one for the same harnesses.
func (p *Parting) Save(ctx context.Context, run *store.View) error {
	return savedPartings.Save(ctx, run, p)
}

const logOdds doc.Unit = "log-odds"

var (
	parted      = analysis.Metric{Name: "parted", Max: 1, Value: analysis.Ratio}
	meanLogOdds = analysis.Metric{Name: "log-odds", Neutral: new(0.0), Unit: string(logOdds), Value: analysis.Ratio}
)

func (p *Parting) summarize(readings [2][]*reading) {
	sums := make([][2]analysis.Sums, len(p.layers)) // the first also holds parted
	for i, a := range readings[0] {
		b, from := readings[1][i], len(p.layers)
		for a.leftOut+b.leftOut == "" && from > 0 && a.logOdds(from-1) > 0 && b.logOdds(from-1) < 0 {
			from--
		}
		if from == len(p.layers) {
			p.LeftOut[cmp.Or(a.leftOut, b.leftOut, elsewhere)]++
			continue
		}
		p.Items = append(p.Items, PartingItem{a.ID, a.picks, p.layers[from]})
		for l := range p.layers {
			hasParted := 0.0
			if l >= from {
				hasParted = a.Weight
			}
			sums[l][0].Add(analysis.Cell{Metric: parted.Name}, a.Cluster, 1, hasParted, a.Weight)
			for h, r := range []*reading{a, b} {
				sums[l][h].Add(analysis.Cell{Metric: meanLogOdds.Name}, a.Cluster, 1, a.Weight*r.logOdds(l), a.Weight)
			}
		}
	}
	p.Layers = make([]PartingLayer, len(p.layers))
	for l, layer := range slices.Backward(p.layers) {
		all := analysis.Slice{}
		p.Layers[l] = PartingLayer{layer, sums[l][0].Estimate(parted, all), [2]analysis.Estimate{
			sums[l][0].Estimate(meanLogOdds, all), sums[l][1].Estimate(meanLogOdds, all),
		}}
		if p.Layers[l].Parted.Value >= 0.5 {
			p.Median = layer
		}
	}
}

// PartingDoc shows where harnesses part. cluster is what the benchmark calls a cluster.
func PartingDoc(cluster string, results ...*Parting) doc.Section {
	s := doc.Section{
		ID: "parting", Link: "Parting", Title: "At which layer do the harnesses part?",
		Lead: "On the items for which two harnesses pick different options, the logit lens reads each layer's " +
			"log-odds between those two options, at the token where each harness decides.",
	}
	for _, p := range results {
		s.Textf("On half of the items that they answer differently, %s and %s have parted by layer %d. They disagree on "+
			"%s of %s. Of the %s that were tried, %s could be read.", p.Harnesses[0], p.Harnesses[1], p.Median,
			doc.Count(p.Disagreements), doc.Plural(p.Picked, "item"), doc.Count(p.Sampled), doc.Count(len(p.Items)))
		if n := p.Layers[0].Parted.Clusters; n < analysis.MinClusters {
			s.Textf("They come from %s: too few for reliable confidence intervals.", doc.Plural(n, cluster))
		}
		s.Add(doc.Figure{Name: doc.Slug("parting " + p.Harnesses[0] + " " + p.Harnesses[1]), Plot: p.figure(cluster)})
		s.Add(doc.Only(doc.Brief, p.table((len(p.Layers)+15)/16)), doc.Detail(p.table(1)))
		if len(p.LeftOut) > 0 {
			s.Note("Left out: " + doc.Counts(p.LeftOut) + ".")
		}
	}
	s.Add(doc.Hint("--detail shows every layer."))
	return s
}

// table shows every so many layers, counted down from the last.
func (p *Parting) table(every int) doc.Table {
	t := doc.Table{
		Title:  "Log-odds for the first harness's pick against the second's, with 95% confidence intervals",
		Header: []string{"layer", "parted, %", p.Harnesses[0], p.Harnesses[1]}, Labels: 1, Folded: true,
		Note: "An item has parted at the layer from which the lens stays with each harness's own pick. " +
			"The items were chosen for disagreeing, so all have parted at the last layer.",
	}
	format := doc.Format{Unit: logOdds, Signed: true, Decimals: 2}
	for i, l := range p.Layers {
		if (len(p.Layers)-1-i)%every == 0 {
			t.Row(l.Layer, doc.Points.Cell(l.Parted), format.Cell(l.LogOdds[0]), format.Cell(l.LogOdds[1]))
		}
	}
	return t
}

func (p *Parting) figure(cluster string) plot.Panels {
	share := plot.Panel{Title: "Items that have parted, in percent", Series: []plot.Series{{Name: "parted", Look: plot.Band}}}
	odds := plot.Panel{
		Title: "Log-odds for the first harness's pick", Axis: plot.Axis{Neutral: new(0.0), Unit: logOdds},
		Series: []plot.Series{{Name: p.Harnesses[0], Look: 1}, {Name: p.Harnesses[1], Look: 2}},
	}
	for _, l := range p.Layers {
		share.X, share.Series[0].Estimates = append(share.X, float64(l.Layer)), append(share.Series[0].Estimates, l.Parted)
		for h, e := range l.LogOdds {
			odds.Series[h].Estimates = append(odds.Series[h].Estimates, e)
		}
	}
	odds.X = share.X
	return plot.Panels{
		Title: "Where " + p.Harnesses[0] + " and " + p.Harnesses[1] + " part", XTitle: "layer",
		Panels: []plot.Panel{odds, share}, Note: "95% confidence intervals over " + cluster + "s.",
	}
}
