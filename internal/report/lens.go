package report

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/fairprobe/fairprobe/internal/doc/plot"
	"github.com/fairprobe/fairprobe/internal/experiment/lens"
)

func (r *Report) lensSection(context.Context) (*section, error) {
	results, err := lens.Load(r.run)
	results = slices.DeleteFunc(results, func(one *lens.Result) bool { return !slices.Contains(r.run.Names(), one.Harness) })
	if err != nil || len(results) == 0 {
		return nil, err
	}
	s := &section{
		ID: "lens", Link: "Lens", Title: "At which layer does the answer appear?",
		Lead: "The logit lens reads each layer's state through the model's final norm and output matrix, at the token that decides the label.",
	}
	figure := plot.Panels{
		Title: "Agreement of each layer with the model's own label, in points", XTitle: "layer", SameScale: true,
		Note: fmt.Sprintf("The band is a 95%% interval over %ss. A layer can pass the dashed line only by telling the items apart.", r.cluster()),
	}
	for _, one := range results {
		series := plot.Series{Name: "lens", Look: plot.Band}
		panel := plot.Panel{
			Title:     one.Harness + " (" + plural(one.Commonest.N, "item") + ")",
			Baselines: []plot.Baseline{{Name: "commonest label", Value: one.Commonest.Value}},
		}
		table := grid{Title: "Logit lens under " + one.Harness, Header: []string{"layer", "agreement", "kappa"}, Labels: 1, Note: lens.Meaning}
		for _, l := range one.Layers {
			panel.X, series.Estimates = append(panel.X, l.Layer), append(series.Estimates, l.Estimate)
			table.Rows = append(table.Rows, []string{strconv.Itoa(l.Layer), plot.Interval(l.Estimate, false), plot.Interval(l.Kappa, true)})
		}
		panel.Series = []plot.Series{series}
		figure.Panels, s.Grids = append(figure.Panels, panel), append(s.Grids, table)
		for _, remark := range one.Remarks() {
			s.Remarks = append(s.Remarks, one.Harness+": "+remark)
		}
	}
	s.Figures = []Figure{{"lens", figure}}
	return s, nil
}
