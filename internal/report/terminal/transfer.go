package terminal

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/experiment/probing"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/probe"
)

// Transfers prints each train × test matrix, and what a probe loses outside its own part.
func Transfers(w io.Writer, r *probing.Transfers) error {
	var p page
	for _, t := range r.Transfers {
		name := cmp.Or(t.Harness, "all harnesses") + " (" + strings.Join(append([]string{t.Target}, t.Where...), ", ") + ")"
		if t.Skipped != "" {
			p.gap()
			p.paragraph("", name+": no matrix: "+t.Skipped+".")
		} else {
			p.grid(transferGrid(r, t, name))
			p.paragraph("", fmt.Sprintf("Within its own %s a probe scores %s, and on the others %s. Within less across is %s.",
				r.By, estimate(t.Within), estimate(t.Across), signedEstimate(t.Loss)))
		}
		for _, remark := range slices.Concat(unconvergedCaveat(t.Unconverged, t.Fits), t.Notes) {
			p.paragraph("- ", remark)
		}
	}
	return p.flush(w)
}

func transferGrid(r *probing.Transfers, t probing.Transfer, name string) grid {
	g := grid{
		title:  fmt.Sprintf("%s: accuracy on held-out %ss, by the %s trained on (rows) and tested on (columns)", name, r.Cluster, r.By),
		header: []string{"trained on"},
		labels: 1,
		notes: []string{fmt.Sprintf("In points, with 95%% intervals. * marks a cell above the layout alone (its items' commonest "+
			"label or slot) at 5%%, uncorrected. The folds read the layers %s.",
			runner.FormatLayers(slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Layers...))))))},
	}
	layout, sizes, few := []string{"layout alone"}, []string{"n (" + r.Cluster + "s)"}, false
	for i, cells := range slices.Collect(slices.Chunk(t.Cells, len(t.Parts))) {
		number, own := strconv.Itoa(i+1), cells[i]
		row := []string{number + " " + harnessLines(t.Parts[i], 26)}
		for _, cell := range cells {
			row = append(row, transferCell(cell))
		}
		g.header, g.rows = append(g.header, number), append(g.rows, row)
		layout, sizes = append(layout, points(own.Layout.Value)),
			append(sizes, fmt.Sprintf("%d (%d)", own.Accuracy.N, own.Accuracy.Clusters))
		few = few || own.Accuracy.Clusters < analysis.MinClusters
	}
	g.rows = append(g.rows, nil, layout, sizes)
	if few {
		g.notes = append(g.notes, fmt.Sprintf("A column with fewer than %d %ss cannot show a gain, and its intervals say little.", analysis.MinClusters, r.Cluster))
	}
	return g
}

func transferCell(cell probe.Cell) string {
	value, interval, _ := strings.Cut(estimate(cell.Accuracy), " ")
	if probing.Significant(cell.LayoutGain) {
		value = "*" + value
	}
	return value + "\n" + interval
}
