package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/doc/plot"
	"github.com/fairprobe/fairprobe/internal/experiment/probing"
	"github.com/fairprobe/fairprobe/internal/runner"
)

type probesView struct {
	Scope string
	// Findings say what the activations add to each target's baselines, and then
	// where each label becomes readable.
	Findings []string
	Figures  []Figure
	Grids    []grid
	Remarks  []string
}

func (p probes) fitted() []boundedProbe {
	return slices.DeleteFunc(slices.Clone(p.all), func(one boundedProbe) bool { return one.Skipped != "" })
}

func (r *Report) probesView() *probesView {
	if r.probes.all == nil && r.probes.scope == "" {
		return nil
	}
	var all []probing.Probe
	for _, p := range r.probes.all {
		all = append(all, p.Probe)
	}
	var findings []string
	for _, same := range probing.ByTarget(all) {
		findings = append(findings, probing.Headline(same))
	}
	for _, p := range r.probes.fitted() {
		findings = append(findings, p.title()+": "+p.Finding)
	}
	grids := nonEmpty(r.probes.conditionalGrid(), r.probes.activationsGrid(), r.probes.comparisonGrid())
	return &probesView{r.probes.scope, findings, r.probeFigures(), grids, r.probes.remarks()}
}

func (p boundedProbe) scopedTarget() string {
	return strings.Join(append([]string{p.Target}, p.Scope()...), ", ")
}

func (p probes) conditionalGrid() grid {
	g := grid{
		Title: "What the activations add to the layout and the text",
		Header: []string{
			"harness", "target", "items", "accuracy without", "accuracy with them", "gain in accuracy", "gain in log-loss, in bits",
		},
		Labels: 2,
		Note:   "Accuracies are in points, on held-out items. Gains are paired, and not corrected for the number of probes.",
	}
	for _, one := range p.fitted() {
		c := one.Conditional
		g.Rows = append(g.Rows, []string{
			one.Harness, one.scopedTarget(), number(one.N), plot.Interval(c.Without.Accuracy, false),
			plot.Interval(c.With.Accuracy, false),
			differenceText(c.AccuracyGain), probing.BitsText(c.LogLossGain),
		})
	}
	return g
}

func (p probes) activationsGrid() grid {
	g := grid{
		Title:  "The activations alone",
		Header: []string{"harness", "target", "form", "layers chosen", "accuracy", "the curve's peak"}, Labels: 3,
		Note: probing.CurveNote,
	}
	for _, one := range p.fitted() {
		g.Rows = append(g.Rows, []string{
			one.Harness, one.scopedTarget(), one.ChosenForms(), runner.FormatLayers(one.ChosenLayers()),
			plot.Interval(one.Accuracy, false), one.Peak(),
		})
	}
	return g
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
			remarks = appendNew(remarks, subject+" leaves out items: "+list(leftOut)+".")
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
		figure := plot.Panels{
			Title:  fmt.Sprintf("Probe accuracy for %s (%s), in points", target, probing.Meaning(target)),
			XTitle: "layer", SameScale: true,
			Note: fmt.Sprintf("Accuracy is on held-out %ss, and the band is its 95%% interval. The metadata baseline sees "+
				"the places of the options and the item's slices, and the text baseline the prompt's words, but neither a hidden state.", r.cluster()),
		}
		ranking := plot.Panels{
			Title: fmt.Sprintf("Probe AUC for %s, in points", target), XTitle: "layer", SameScale: true,
			Note: "The first readable layer is the lowest that is above chance, allowing for the number of layers, as the band does not. " +
				"Chance is what the same forms score without any activations.",
		}
		for _, p := range r.probes.fitted() {
			if p.Target == target {
				figure.Panels, ranking.Panels = append(figure.Panels, probePanel(p)), append(ranking.Panels, aucPanel(p))
			}
		}
		if figure.Panels != nil {
			figures = append(figures, Figure{"probe-" + target, figure}, Figure{"probe-" + target + "-auc", ranking})
		}
	}
	return append(figures, r.probes.comparisonFigures()...)
}

func probePanel(p boundedProbe) plot.Panel {
	items := plural(p.N, "item")
	if p.share < 1 {
		items = "a sample of " + items
	}
	panel := plot.Panel{
		Title: p.Harness + " (" + strings.Join(append([]string{items}, p.Scope()...), ", ") + ")",
		Baselines: []plot.Baseline{
			{Name: "majority label", Value: p.Baselines.Majority.Value},
			{Name: "metadata only", Value: p.Baselines.Metadata.Value},
			{Name: "prompt's text", Value: p.Baselines.Text.Value},
		},
	}
	series := plot.Series{Name: "probe", Look: plot.Band}
	for _, layer := range p.Layers {
		panel.X, series.Estimates = append(panel.X, layer.Layer), append(series.Estimates, layer.Accuracy)
	}
	panel.Series = []plot.Series{series}
	return panel
}

func aucPanel(p boundedProbe) plot.Panel {
	panel, series := probePanel(p), plot.Series{Name: "probe", Look: plot.Band}
	chance := plot.Series{Name: "chance", Look: plot.Faint}
	for _, layer := range p.Layers {
		series.Estimates = append(series.Estimates, layer.AUC)
		chance.Estimates = append(chance.Estimates, analysis.Estimate{Value: layer.ChanceAUC})
	}
	panel.Series, panel.Baselines = []plot.Series{chance, series}, nil
	for _, c := range p.Comparisons {
		if c.Baseline == "metadata" || c.Baseline == "text" {
			panel.Baselines = append(panel.Baselines, plot.Baseline{Name: p.baselineLabel(c), Value: c.AUC.Value})
		}
	}
	return panel
}
