package terminal

import (
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

// briefGrid joins Brief tables, which all run across one key. It has a column
// for each harness, and the scores at that key's last value alone.
func briefGrid(tables []scoreTable) grid {
	first := tables[0]
	var steps []scores.Slice
	for _, t := range tables {
		for _, slice := range t.slices {
			slice.Slice = analysis.Slice{}.With(first.Across, slice.Get(first.Across))
			steps = append(steps, slice)
		}
	}
	last := slices.MaxFunc(steps, scores.Slice.Compare).Get(first.Across)

	g := grid{header: []string{"At " + first.Across + " " + last}, labels: 1}
	for _, harness := range first.harnesses {
		g.header = append(g.header, harnessLines(harness, nameInHeader))
	}
	for _, t := range tables {
		if rows := t.briefRows(last); len(rows) > 0 {
			g.rows = append(append(g.rows, []string{t.Title}), rows...)
		}
	}
	return g
}

// briefRows returns a row for each metric and slice at one value of Across. A
// metric that counts missing picks gets one only if some are missing.
func (t scoreTable) briefRows(step string) (rows [][]string) {
	for _, metric := range t.Metrics {
		for _, slice := range t.slices {
			if slice.Get(t.Across) != step {
				continue
			}
			row, shown := []string{"  " + metric}, false
			for key, value := range slice.All() {
				if key != t.Across {
					row[0] += ", " + value
				}
			}
			for _, harness := range t.harnesses {
				row = append(row, t.cell(spot{harness, slice.Slice}, metric, false))
				score, ok := t.scores[scoreKey{harness, metric, slice.Slice}]
				lacksPicks := score.Counts != nil && score.Counts.NoPick.Total() > 0
				shown = shown || ok && (lacksPicks || !slices.Contains(t.desc.Diagnostics, metric))
			}
			if shown {
				rows = append(rows, row)
			}
		}
	}
	return rows
}
