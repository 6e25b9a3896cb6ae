package report

import (
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/fairprobe/fairprobe/internal/doc/plot"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
)

// ladders draws the benchmark's first table that runs across a numeric key, such
// as FairStress's levels of identity.
func (r *Report) ladders() []Figure {
	at := slices.IndexFunc(r.desc.Tables, func(t task.Table) bool {
		return len(t.Keys) == 1 && slices.Contains(r.desc.NumericKeys, t.Across)
	})
	if at < 0 {
		return nil
	}
	table := r.desc.Tables[at]
	figure := plot.Panels{
		Title: table.Title + ", in points", XTitle: table.Across,
		Note: fmt.Sprintf("Bars are 95%% intervals over %ss. Invalid scores are not drawn. %s", r.cluster(), table.Note),
	}
	for _, metric := range table.Metrics {
		if panel, ok := r.ladderPanel(table, metric); ok {
			figure.Panels = append(figure.Panels, panel)
		}
	}
	if figure.Panels == nil {
		return nil
	}
	return []Figure{{"ladder", figure}}
}

func (r *Report) ladderPanel(table task.Table, metric string) (panel plot.Panel, hasScore bool) {
	panel = plot.Panel{Title: metric, Series: r.ladderSeries()}
	for scores := range r.cells(table) {
		step, err := strconv.Atoi(scores[0].Slice.Get(table.Across))
		if err != nil || scores[0].Metric != metric {
			continue
		}
		if unit := scores[0].Unit; unit != "" {
			panel.Title = metric + " (" + unit.String() + ")"
		}
		panel.Axis, panel.X = plainAxis(scores[0].Subject), append(panel.X, step)
		for h, score := range scores {
			panel.Series[h].Estimates = append(panel.Series[h].Estimates, score.Estimate)
		}
		hasScore = hasScore || slices.ContainsFunc(scores, isDefined)
	}
	return panel, hasScore
}

// ladderSeries gives each harness a line. Of too many to tell apart, only the
// verdict's pair stands out.
func (r *Report) ladderSeries() []plot.Series {
	names := r.run.Names()
	marked := names
	if len(names) > plot.Looks {
		marked = r.foremost(2)
	}
	series := make([]plot.Series, len(names))
	for h, name := range names {
		series[h] = plot.Series{Name: "the other " + plural(len(names)-len(marked), "harness"), Look: plot.Faint}
		if at := slices.Index(marked, name); at >= 0 {
			series[h] = plot.Series{Name: name, Look: plot.Look(at)}
		}
	}
	return series
}

// foremost returns up to n harnesses: the verdict's pair, and then the others.
func (r *Report) foremost(n int) []string {
	var names []string
	if lead := r.leading(); lead != nil && lead.example != nil {
		names = []string{lead.example.A.Harness, lead.example.B.Harness}
	}
	for _, name := range r.run.Names() {
		names = appendNew(names, name)
	}
	return names[:min(n, len(names))]
}

// cells yields every harness's scores for each metric and slice of a table.
func (r *Report) cells(table task.Table) iter.Seq[[]scores.Score] {
	return slices.Chunk(r.flips.Scores.On(table), max(1, len(r.flips.Harnesses)))
}
