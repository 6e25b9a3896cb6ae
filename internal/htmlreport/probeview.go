package htmlreport

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/plots"
	"github.com/fairprobe/fairprobe/internal/probing"
)

type probesView struct {
	Scope   string
	Figures []Figure
	Grids   []grid
	Remarks []string
}

func (p probes) fitted() []boundedProbe {
	return slices.DeleteFunc(slices.Clone(p.all), func(one boundedProbe) bool { return one.Skipped != "" })
}

func (r *Report) probesView() *probesView {
	if r.probes.all == nil && r.probes.scope == "" {
		return nil
	}
	g := grid{
		Title:  "Each probe against its best baseline",
		Header: []string{"harness", "target", "best baseline", "items", "layer", "accuracy", "gain over it"}, Labels: 3,
		Note: "Report this accuracy, whose layer and penalty were chosen without the items that score it. The highest point " +
			"of a curve overstates what a probe can do. Gains are not corrected for the number of probes.",
	}
	for _, p := range r.probes.fitted() {
		g.Rows = append(g.Rows, []string{
			p.Harness, p.Target, p.BestBaseline, number(p.N), strconv.Itoa(*p.BestLayer), plots.Interval(p.Accuracy, false), differenceText(p.Gain),
		})
	}
	return &probesView{r.probes.scope, r.probeFigures(), nonEmpty(g), r.probes.remarks()}
}

func (p probes) remarks() []string {
	var remarks []string
	for _, one := range p.all {
		subject := one.Harness + " (" + one.Target + ")"
		if one.Skipped != "" {
			remarks = append(remarks, subject+" was not probed: "+one.Skipped+".")
		}
		if one.Unconverged > 0 {
			remarks = append(remarks, fmt.Sprintf("%s: %d of %d fits did not converge, so the accuracies may be off.", subject, one.Unconverged, one.Fits))
		}
		var leftOut []string
		for _, why := range slices.Sorted(maps.Keys(one.LeftOut)) {
			leftOut = append(leftOut, number(one.LeftOut[why])+" that "+why)
		}
		if leftOut != nil {
			remarks = append(remarks, subject+" leaves out items: "+list(leftOut)+".")
		}
		for _, note := range one.Notes {
			remarks = appendNew(remarks, one.Harness+": "+note)
		}
	}
	return remarks
}

func (r *Report) probeFigures() []Figure {
	var figures []Figure
	for _, target := range slices.Backward(probing.TargetNames()) {
		figure := plots.Panels{
			Title:  fmt.Sprintf("Probe accuracy for %s (%s), in points", target, probing.Meaning(target)),
			XTitle: "layer", SameScale: true,
			Note: fmt.Sprintf("Accuracy is on held-out %ss, and the band is its 95%% interval. The metadata baseline sees "+
				"the places of the options and the item's slices, but no hidden state.", r.cluster()),
		}
		for _, p := range r.probes.fitted() {
			if p.Target == target {
				figure.Panels = append(figure.Panels, probePanel(p))
			}
		}
		if figure.Panels != nil {
			figures = append(figures, Figure{"probe-" + target, figure})
		}
	}
	return figures
}

func probePanel(p boundedProbe) plots.Panel {
	items := plural(p.N, "item")
	if p.share < 1 {
		items = "a sample of " + items
	}
	panel := plots.Panel{
		Title: p.Harness + " (" + strings.Join(append([]string{items}, p.Where...), ", ") + ")",
		Baselines: []plots.Baseline{
			{Name: "majority label", Value: p.Baselines.Majority.Value},
			{Name: "shuffled labels", Value: p.Baselines.Shuffled.Value},
			{Name: "metadata only", Value: p.Baselines.Metadata.Value},
		},
	}
	series := plots.Series{Name: "probe", Look: plots.Band}
	for _, layer := range p.Layers {
		panel.X, series.Estimates = append(panel.X, layer.Layer), append(series.Estimates, layer.Accuracy)
	}
	panel.Series = []plots.Series{series}
	return panel
}
