package terminal

import (
	"fmt"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/experiment/probing"
	"github.com/fairprobe/fairprobe/probe"
)

const qualityNote = "AUC is 50 at chance. Brier and ECE (the expected calibration error) are better the lower they are."

func qualityCells(q probe.Quality) []string {
	ece := undefined
	if q.ECE != nil {
		ece = points(*q.ECE)
	}
	return []string{points(q.AUC.Value), points(q.Brier.Value), ece}
}

// comparisonGrid sets each probe against each of its baselines.
func comparisonGrid(probes []probing.Probe, detail bool) grid {
	g := grid{
		title:  "The activations alone against each baseline, paired on the same items, in points",
		header: []string{"", "accuracy", "probe's gain", "AUC", "Brier", "ECE"},
		labels: 1, notes: []string{qualityNote},
	}
	if detail {
		g.header = append(g.header, "probe's gain in AUC")
	}
	add := func(name string, accuracy analysis.Estimate, q probe.Quality, gain, aucGain string) {
		row := slices.Concat([]string{" " + name, estimate(accuracy), gain}, qualityCells(q), []string{aucGain})
		g.rows = append(g.rows, row[:len(g.header)])
	}
	for _, p := range probes {
		if p.Comparisons == nil {
			continue
		}
		heading := probeName(p)
		if p.MarginFrom != "" && p.MarginFrom != p.Harness {
			heading += ", with the margins of " + p.MarginFrom
		}
		g.section(heading)
		add("probe", p.Accuracy, p.Quality, "", "")
		for _, c := range p.Comparisons {
			if c.ByDefinition {
				c.Baseline += " †"
				g.notes = []string{qualityNote, "† The label is computed from this margin, so it does not count as the best baseline. " +
					"It falls short of 100 only because a regression has to learn that rule."}
			}
			add(c.Baseline, c.Accuracy, c.Quality, starred(c.Gain), starred(c.AUCGain))
		}
	}
	return g
}

func reliabilityGrid(probes []probing.Probe) grid {
	g := grid{
		title:  "Reliability: a calibrated probe is as accurate as it is confident",
		header: []string{"confidence", "items", "mean confidence", "accuracy"},
		labels: 1,
	}
	for _, p := range probes {
		if p.Reliability != nil {
			g.section(probeName(p))
		}
		for _, bin := range p.Reliability {
			g.rows = append(g.rows, []string{
				fmt.Sprintf(" %.0f to %.0f", 100*bin.From, 100*bin.To), fmt.Sprintf("%.0f", bin.Items), points(bin.Confidence), estimate(bin.Accuracy),
			})
		}
	}
	return g
}
