package terminal

import (
	"fmt"
	"strconv"

	"github.com/fairprobe/fairprobe/internal/experiment/probing"
	"github.com/fairprobe/fairprobe/internal/runner"
)

// activationsGrid shows each probe without its baselines' help, beside its curve by layer.
func activationsGrid(probes []probing.Probe) grid {
	g := grid{
		title:  "The activations alone, in points",
		header: []string{"harness", "accuracy", "form", "layers\nchosen", "the curve's\npeak", "readable\nfrom layer"},
		labels: 1, notes: []string{probing.CurveNote},
	}
	for _, same := range probing.ByTarget(probes) {
		if probing.Meaning(same[0].Target) != "" {
			g.section(same[0].Target)
		}
		for _, probe := range same {
			from := "none"
			if probe.ReadableFrom != nil {
				from = strconv.Itoa(*probe.ReadableFrom)
			}
			g.rows = append(g.rows, []string{
				harnessLines(probe.Harness, 18), estimate(probe.Accuracy), harnessLines(probe.ChosenForms(), 12),
				harnessLines(runner.FormatLayers(probe.ChosenLayers()), 12), probe.Peak(), from,
			})
		}
	}
	return g
}

func formGrid(probes []probing.Probe) grid {
	g := grid{title: "Held-out accuracy of each form, in points", header: []string{"form", "accuracy"}, labels: 1}
	for _, probe := range probes {
		if len(probe.Forms) < 2 {
			continue
		}
		g.section(probeName(probe))
		for _, form := range probe.Forms {
			g.rows = append(g.rows, []string{" " + form.Form, estimate(form.Accuracy)})
		}
	}
	return g
}

// probeLayerGrid takes probes of one target, which have the same layers.
func probeLayerGrid(probes []probing.Probe) grid {
	g := grid{
		title:  fmt.Sprintf("Held-out accuracy and AUC by layer, for the target %s", probes[0].Target),
		header: []string{"layer"},
		labels: 1,
		notes:  []string{"The highest of many layers overstates what a probe can do: report the first tables."},
	}
	for _, layer := range probes[0].Layers {
		g.rows = append(g.rows, []string{strconv.Itoa(layer.Layer)})
	}
	for _, probe := range probes {
		g.header = append(g.header, harnessLines(probe.Harness, 22), "AUC")
		for i, layer := range probe.Layers {
			g.rows[i] = append(g.rows[i], estimate(layer.Accuracy), points(layer.AUC.Value))
		}
	}
	return g
}
