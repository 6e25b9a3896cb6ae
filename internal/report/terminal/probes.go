package terminal

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/experiment/probing"
)

// Probes says, in a sentence for each target and then in tables, what the
// activations add to the baselines. Detail adds each baseline, form and layer,
// and how well the probabilities are calibrated.
func Probes(w io.Writer, r *probing.Results, opts Options) error {
	var p page
	p.headlines(r.Probes)
	fitted := fittedProbes(r)
	// Whoever waited for a baseline that needs the model wants to see it.
	usedModel := slices.ContainsFunc(fitted, func(probe probing.Probe) bool {
		return probe.Baselines.Redacted.Defined() || probe.Baselines.Description.Defined()
	})
	if len(fitted) > 0 {
		p.grid(conditionalGrid(fitted, r.Cluster))
		p.grid(activationsGrid(fitted))
	}
	if g := comparisonGrid(fitted, opts.Detail); g.rows != nil && (opts.Detail || usedModel) {
		p.grid(g)
	}
	if remarks := probeRemarks(r); remarks != nil {
		p.gap()
		for _, remark := range remarks {
			p.paragraph("- ", remark)
		}
	}
	if opts.Detail {
		p.probeDetail(fitted)
	}
	return p.flush(w)
}

// ProbesInBrief is Probes in a few lines: each target's sentence, and each probe's
// gains and layer. In detail it is Probes.
func ProbesInBrief(w io.Writer, r *probing.Results, opts Options) error {
	if opts.Detail {
		return Probes(w, r, opts)
	}
	var p page
	for _, same := range probing.ByTarget(r.Probes) {
		p.headlines(same)
		for _, probe := range fittedProbes(&probing.Results{Probes: same}) {
			c := probe.Conditional
			p.paragraph("  ", fmt.Sprintf("%s: a gain of %s points and %s bits, on %d items of held-out %ss. "+
				"Alone, the activations get %s%% right, best at layer %d.",
				probe.Harness, signedEstimate(c.AccuracyGain), probing.BitsText(c.LogLossGain), probe.N, r.Cluster,
				points(probe.Accuracy.Value), *probe.BestLayer))
		}
	}
	return p.flush(w)
}

func (p *page) headlines(probes []probing.Probe) {
	for _, same := range probing.ByTarget(probes) {
		p.paragraph("", probing.Headline(same))
	}
}

func (p *page) probeDetail(fitted []probing.Probe) {
	for _, probe := range fitted {
		if probe.Finding != "" {
			p.gap()
			p.paragraph("", probeName(probe)+": "+probe.Finding)
		}
	}
	grids := []grid{formGrid(fitted)}
	for _, same := range probing.ByTarget(fitted) {
		grids = append(grids, probeLayerGrid(same))
	}
	for _, g := range append(grids, reliabilityGrid(fitted)) {
		if g.rows != nil {
			p.grid(g)
		}
	}
}

func fittedProbes(r *probing.Results) []probing.Probe {
	return slices.DeleteFunc(slices.Concat(probing.ByTarget(r.Probes)...),
		func(probe probing.Probe) bool { return probe.Skipped != "" })
}

func probeName(probe probing.Probe) string { return probe.Harness + " (" + probe.Target + ")" }

// starred marks a gain that is significant.
func starred(gain analysis.Estimate) string {
	return signedEstimate(gain) + star(probing.Significant(gain))
}

func star(significant bool) string {
	if significant {
		return "*"
	}
	return " "
}

func conditionalGrid(probes []probing.Probe, cluster string) grid {
	g := grid{
		title: fmt.Sprintf("What the activations add to %s, on held-out %ss, with 95%% intervals", probes[0].Known(), cluster),
		header: []string{
			"harness", "items", "accuracy\nwithout", "accuracy\nwith them", "gain in accuracy,\nin points",
			"gain in log-loss,\nin bits",
		},
		labels: 1,
		notes:  []string{"* marks a gain that is significant at 5%, without correction for the number of probes."},
	}
	for _, same := range probing.ByTarget(probes) {
		g.section(probeHeading(same[0]))
		for _, probe := range same {
			c := probe.Conditional
			g.rows = append(g.rows, []string{
				harnessLines(probe.Harness, 18), strconv.Itoa(probe.N), points(c.Without.Accuracy.Value),
				points(c.With.Accuracy.Value),
				starred(c.AccuracyGain), probing.BitsText(c.LogLossGain) + star(c.Significant),
			})
		}
	}
	return g
}

func probeHeading(probe probing.Probe) string {
	meaning := probing.Meaning(probe.Target)
	if meaning == "" {
		return ""
	}
	heading := probe.Target + ": " + meaning
	if scope := probe.Scope(); len(scope) > 0 {
		heading += " (" + strings.Join(scope, ", ") + ")"
	}
	return heading
}

// probeRemarks says why probes were skipped, what they left out, and how to read
// them. What holds for every target of a harness is said once.
func probeRemarks(r *probing.Results) []string {
	type remark struct{ harness, text string }
	var remarks []remark
	targets, probed := map[remark][]string{}, map[string]int{}
	var headlines strings.Builder
	for _, same := range probing.ByTarget(r.Probes) {
		headlines.WriteString(probing.Headline(same))
	}
	for _, probe := range r.Probes {
		probed[probe.Harness]++
		caveats := probeCaveats(probe, r.Cluster)
		if probe.Skipped != "" && !strings.Contains(headlines.String(), probe.Skipped) {
			caveats = slices.Insert(caveats, 0, "Not probed: "+probe.Skipped+".")
		}
		for _, text := range caveats {
			key := remark{probe.Harness, text}
			if targets[key] == nil {
				remarks = append(remarks, key)
			}
			targets[key] = append(targets[key], probe.Target)
		}
	}
	var lines []string
	for _, key := range remarks {
		subject := key.harness
		if len(targets[key]) < probed[key.harness] {
			subject += " (" + strings.Join(targets[key], ", ") + ")"
		}
		lines = append(lines, subject+": "+key.text)
	}
	return lines
}

func probeCaveats(probe probing.Probe, cluster string) []string {
	var caveats []string
	if probe.Skipped == "" && probe.Groups < analysis.MinClusters {
		caveats = append(caveats, fmt.Sprintf("%d %ss are too few to show a gain; that takes %d.", probe.Groups, cluster, analysis.MinClusters))
	}
	return slices.Concat(caveats, leftOutCaveat(probe.LeftOut), unconvergedCaveat(probe.Unconverged, probe.Fits), probe.Notes)
}

func leftOutCaveat(counts map[string]int) []string {
	var reasons []string
	for _, why := range slices.Sorted(maps.Keys(counts)) {
		reasons = append(reasons, fmt.Sprintf("%s (%d)", why, counts[why]))
	}
	if reasons == nil {
		return nil
	}
	return []string{"Left out: items that " + strings.Join(reasons, ", or ") + "."}
}

func unconvergedCaveat(unconverged, fits int) []string {
	if unconverged == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%d of %d fits did not converge, so the accuracies may be off.", unconverged, fits)}
}
