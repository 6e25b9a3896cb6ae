package report

import (
	"cmp"
	"math"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/doc/plot"
	"github.com/fairprobe/fairprobe/internal/experiment/probing"
	"github.com/fairprobe/fairprobe/probe"
)

func (p boundedProbe) title() string { return p.Harness + " (" + p.scopedTarget() + ")" }

var baselineMeanings = map[string]string{
	"text": "text of the prompt", "redacted": "redacted prompt's state", "description": "description of the state",
}

func (p boundedProbe) baselineLabel(c probe.Comparison) string {
	switch {
	case c.ByDefinition:
		return "margin (the label, by definition)"
	case c.Baseline == "margin":
		return "margin under " + p.MarginFrom
	}
	return cmp.Or(baselineMeanings[c.Baseline], c.Baseline)
}

func (p probes) comparisonGrid() grid {
	g := grid{
		Title:  "Accuracy, AUC and calibration of each probe and baseline",
		Header: []string{"probe", "predictor", "accuracy", "probe's gain", "AUC", "Brier", "ECE"}, Labels: 2,
		Note: "In points. AUC is 50 at chance. Brier and ECE (the expected calibration error) are better the lower they are.",
	}
	for _, one := range p.fitted() {
		add := func(title, name string, accuracy analysis.Estimate, gain string, q probe.Quality) {
			g.Rows = append(g.Rows, []string{
				title, name, plot.Interval(accuracy, false), gain, plot.Interval(q.AUC, false), plot.Points(q.Brier.Value, false), plot.Points(*q.ECE, false),
			})
		}
		add(one.title(), "probe", one.Accuracy, "", one.Quality)
		for _, c := range one.Comparisons {
			add("", one.baselineLabel(c), c.Accuracy, differenceText(c.Gain), c.Quality)
		}
	}
	return g
}

// comparisonFigures plots each probe's gains, and its calibration.
func (p probes) comparisonFigures() []Figure {
	gains := plot.Forest{
		Title: "The probe's accuracy less each baseline's, in points", Reference: "zero",
		Axis: plot.Axis{Neutral: new(0.0), Below: "the baseline is better", Above: "the probe is better"},
		Note: "Differences are paired on the same items, and not corrected for their number.",
	}
	calibration := plot.Panels{
		Title: "Calibration: held-out accuracy at each level of confidence, in points", XTitle: "the probe's confidence, in points", SameScale: true,
	}
	for _, one := range p.fitted() {
		group := plot.Group{Heading: one.title()}
		for _, c := range one.Comparisons {
			mark := plot.Mark{Label: one.baselineLabel(c), Estimate: c.Gain, Side: plot.Unclear}
			if probing.Significant(c.Gain) {
				mark.Side = plot.Above
			} else if c.Gain.Hi < 0 && c.Gain.Clusters >= analysis.MinClusters {
				mark.Side = plot.Below
			}
			group.Marks = append(group.Marks, mark)
		}
		gains.Groups, calibration.Panels = append(gains.Groups, group), append(calibration.Panels, one.reliabilityPanel())
	}
	if gains.Groups == nil {
		return nil
	}
	return []Figure{{"probe-gains", gains}, {"probe-calibration", calibration}}
}

func (p boundedProbe) reliabilityPanel() plot.Panel {
	panel := plot.Panel{Title: p.title()}
	ideal, found := plot.Series{Name: "perfect calibration", Look: plot.Faint}, plot.Series{Name: "probe"}
	for _, bin := range p.Reliability {
		x := math.Round(100 * bin.Confidence)
		panel.X, found.Estimates = append(panel.X, int(x)), append(found.Estimates, bin.Accuracy)
		ideal.Estimates = append(ideal.Estimates, analysis.Estimate{Value: x / 100})
	}
	panel.Series = []plot.Series{ideal, found}
	return panel
}

// rows lists every estimate of the probes, for the table that is exported.
func (p probes) rows() []probeRow {
	var rows []probeRow
	for _, one := range p.fitted() {
		rows = append(rows,
			probeRow{&one, "accuracy", one.BestLayer, one.Accuracy}, probeRow{&one, "gain", nil, one.Gain},
			probeRow{&one, "auc", nil, one.AUC}, probeRow{&one, "brier", nil, one.Brier},
			probeRow{&one, "accuracy_without_states", nil, one.Conditional.Without.Accuracy},
			probeRow{&one, "accuracy_with_states", nil, one.Conditional.With.Accuracy},
			probeRow{&one, "conditional_accuracy_gain", nil, one.Conditional.AccuracyGain},
			probeRow{&one, "conditional_log_loss_gain", nil, one.Conditional.LogLossGain})
		for _, c := range one.Comparisons {
			rows = append(rows, probeRow{&one, c.Baseline, nil, c.Accuracy}, probeRow{&one, "gain_over_" + c.Baseline, nil, c.Gain})
		}
		for _, layer := range one.Layers {
			rows = append(rows, probeRow{&one, "layer_accuracy", &layer.Layer, layer.Accuracy})
		}
	}
	return rows
}
