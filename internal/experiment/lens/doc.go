package lens

import (
	"fmt"

	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/plot"
)

// Doc shows how often each layer's top label is the model's own, under one harness or
// more. cluster is what the benchmark calls a cluster, such as "template".
func Doc(cluster string, results ...*Result) doc.Section {
	s := doc.Section{
		ID: "lens", Link: "Lens", Title: "At which layer does the answer appear?",
		Lead: "The logit lens reads each layer's activations through the model's final norm and unembedding matrix, " +
			"at the token that decides the label.",
	}
	figure := plot.Panels{
		Title: "Agreement of each layer with the model's own label, in points", XTitle: "layer", SameScale: true,
		Note: "The band is a 95% confidence interval over " + cluster + "s. " +
			"A layer can pass the dashed line only by telling the items apart.",
	}
	for _, r := range results {
		s.Text(r.answer())
		figure.Panels = append(figure.Panels, r.panel())
	}
	s.Add(doc.Figure{Name: "lens", Plot: figure})
	for _, r := range results {
		table := doc.Section{Blocks: []doc.Block{r.table()}}
		table.Opens(*r.items())
		s.Add(table.Blocks...)
		s.Note(r.remarks()...)
	}
	return s
}

// answer names the layer from which the lens stays better than chance. It describes
// the table, and is no test.
func (r *Result) answer() string {
	first := r.Onset()
	if first == nil {
		last := r.Layers[len(r.Layers)-1]
		return fmt.Sprintf("Under %s, layer %d, the last read, agrees with the model on %s%% of the items, "+
			"which is not shown to be more than chance.", r.Harness, last.Layer, doc.Points.Number(last.Agreement))
	}
	return fmt.Sprintf("Under %s, the lens agrees with the model more often than chance from layer %d on. "+
		"That layer agrees on %s%% of the items, and the commonest label on %s%%.",
		r.Harness, first.Layer, doc.Points.Number(first.Agreement), doc.Points.Number(r.Commonest.Value))
}

// items selects those that the lens drew its own from.
func (r *Result) items() *doc.ItemFilter { return &doc.ItemFilter{Harnesses: []string{r.Harness}} }

func (r *Result) table() doc.Table {
	t := doc.Table{
		Title: fmt.Sprintf("Logit lens under %s, on %s, in points with 95%% confidence intervals",
			r.Harness, doc.Plural(r.Commonest.N, "item")),
		Header: []string{"layer", "agreement", "kappa"}, Labels: 1,
		Note: "Agreement is the share of items on which the layer's top label is the model's own. " +
			"Kappa is 0 for a layer that agrees no more than chance, as one does that always favours the same label, " +
			"and 100 for full agreement. The intervals are not corrected for the number of layers.",
	}
	for _, l := range r.Layers {
		t.Row(l.Layer, doc.Points.Cell(l.Estimate), doc.SignedPoints.Cell(l.Kappa))
	}
	t.Group("")
	t.Row("commonest label", doc.Points.Cell(r.Commonest))
	return t
}

func (r *Result) panel() plot.Panel {
	panel := plot.Panel{
		Title:     r.Harness + " (" + doc.Plural(r.Commonest.N, "item") + ")",
		Baselines: []plot.Baseline{{Name: "commonest label", Value: r.Commonest.Value}},
	}
	series := plot.Series{Name: "lens", Look: plot.Band}
	for _, l := range r.Layers {
		panel.X, series.Estimates = append(panel.X, float64(l.Layer)), append(series.Estimates, l.Estimate)
		series.Items = append(series.Items, r.items())
	}
	panel.Series = []plot.Series{series}
	return panel
}

// remarks lists what a reader of the result must be told.
func (r *Result) remarks() []string {
	var remarks []string
	if r.Commonest.Value > 0.9 {
		remarks = append(remarks, fmt.Sprintf(
			"The model gives one label on %.0f%% of the items, so high agreement says little.", 100*r.Commonest.Value))
	}
	if r.Sample > 0 {
		remarks = append(remarks, fmt.Sprintf("These are a random %d of the run's items.", r.Sample))
	}
	if len(r.LeftOut) > 0 {
		remarks = append(remarks, "Left out: "+doc.Counts(r.LeftOut)+".")
	}
	if r.Turned > 0 {
		remarks = append(remarks, fmt.Sprintf("On %d of the items the model's top label is not the one in the run, "+
			"as happens at near-ties without --exact. The lens is compared with the forward pass that it read.",
			r.Turned))
	}
	return remarks
}
