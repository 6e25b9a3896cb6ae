package terminal

import (
	"fmt"
	"io"
	"slices"

	"github.com/fairprobe/fairprobe/internal/experiment/probing"
	"github.com/fairprobe/fairprobe/probe"
)

// AppliedProbe prints a saved probe's scores on a run.
func AppliedProbe(w io.Writer, r *probing.Applications) error {
	g := grid{
		title: fmt.Sprintf("A saved probe of %s (layer %d, site %s, form %s), in points, with 95%% intervals",
			r.Target, r.Layer, r.Site, r.Form),
		header: []string{"", "n (" + r.Cluster + "s)", "accuracy", "layout\nalone", "gain over it", "AUC", "Brier", "ECE"},
		labels: 1,
		notes: []string{fmt.Sprintf("Only the rows “held out” test the probe: it was fitted on items of the other %ss. "+
			"The layout alone is the better of these items' commonest label and their commonest slot. %s", r.Cluster, qualityNote)},
	}
	add := func(name string, e *probe.Evaluation, gain func() string) {
		if e != nil {
			size := fmt.Sprintf("%d (%d)", e.Accuracy.N, e.Accuracy.Clusters)
			g.rows = append(g.rows, append([]string{name, size, estimate(e.Accuracy), points(e.Layout.Value), gain()},
				qualityCells(e.Quality)...))
		}
	}
	remarks := slices.Clone(r.Notes)
	for _, a := range r.Applied {
		caveats := slices.Concat(leftOutCaveat(a.LeftOut), a.Notes)
		if a.Skipped != "" {
			caveats = append(caveats, "Not scored: "+a.Skipped+".")
		} else {
			g.section(a.Harness)
			add(" held out", a.HeldOut, func() string { return starred(a.HeldOut.LayoutGain) })
			add(" trained on", a.TrainedOn, func() string { return "" })
			if a.HeldOut == nil {
				caveats = append(caveats, fmt.Sprintf("Nothing is held out: the probe was trained on every %s here.", r.Cluster))
			}
		}
		for _, caveat := range caveats {
			remarks = append(remarks, a.Harness+": "+caveat)
		}
	}
	var p page
	if g.rows != nil {
		p.grid(g)
		p.gap()
	}
	for _, remark := range remarks {
		p.paragraph("- ", remark)
	}
	return p.flush(w)
}
