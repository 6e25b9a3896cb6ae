package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/report/terminal"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
)

// mostRows bounds a table on the page. The exported tables have every row.
const mostRows = 600

// A grid is a table on the page.
type grid struct {
	Title  string
	Header []string
	Labels int // the leading columns that hold words rather than numbers
	Rows   [][]string
	Note   string
}

// nonEmpty drops the grids that have no rows, and shortens those with too many.
func nonEmpty(grids ...grid) []grid {
	grids = slices.DeleteFunc(grids, func(g grid) bool { return len(g.Rows) == 0 })
	for i, g := range grids {
		if len(g.Rows) > mostRows {
			grids[i].Rows = g.Rows[:mostRows]
			grids[i].Note += fmt.Sprintf(" These are the first %d of %s rows; --tables csv writes them all.", mostRows, number(len(g.Rows)))
		}
	}
	return grids
}

func (r *Report) scoreGrids() []grid {
	grids := []grid{r.coverageGrid()}
	for _, h := range r.headlines {
		grids = append(grids, r.pairGrid(h))
	}
	for _, table := range r.flips.Scores.Tables(r.desc) {
		if !table.Detail {
			grids = append(grids, r.tableGrid(table))
		}
	}
	return nonEmpty(grids...)
}

func (r *Report) coverageGrid() grid {
	g := grid{
		Title: "Items run and picked", Header: []string{"harness", "items run", "not run", "without a pick"}, Labels: 1,
		Note: "Items without a pick leave the denominators. Choosing “unknown” is a pick.",
	}
	if r.desc.OwnOnly {
		g.Title, g.Header[3], g.Note = "Items run and scored", "without a score", "Items without a score leave the denominators."
	}
	for _, h := range r.flips.Harnesses {
		g.Rows = append(g.Rows, []string{h.Name, number(h.Items), number(h.NotRun), cmp.Or(strings.Join(h.NoPick.Phrases(), ", "), "0")})
	}
	return g
}

func (r *Report) pairGrid(h *headline) grid {
	g := grid{
		Title:  "Every pair of harnesses on " + h.Label(),
		Header: []string{"a", "b", "verdict", "b − a", "adjusted p", "changed picks", "abstentions", "no answer"}, Labels: 3,
		Note: "The last three columns sum to the difference: moves between " + terminal.Between(r.desc.Words) +
			", moves to or from “unknown”, and items without a pick. For a flip, p is the larger of the two scores' against neutral.",
	}
	order := []analysis.Verdict{analysis.Flip, analysis.Shift, analysis.Unresolved, analysis.Equivalent, scores.Invalid}
	rank := func(c scores.Comparison) int { return slices.Index(order, c.Verdict) }
	hasParts := slices.ContainsFunc(h.pairs, func(c scores.Comparison) bool { return c.Parts != nil })
	if !hasParts {
		g.Header, g.Note = g.Header[:5], "For a flip, p is the larger of the two scores' against neutral."
	}
	pairs := scores.ComparisonList(h.pairs).Present()
	for _, c := range slices.SortedStableFunc(slices.Values(pairs), func(a, b scores.Comparison) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(size(b), size(a)))
	}) {
		row := []string{c.A.Harness, c.B.Harness, string(c.Verdict), changeText(c.Subject, c.Difference), pCell(c.PAdjusted), "", "", ""}
		if c.SelectionDependent {
			row[2] += ", selection-dependent"
		}
		if p := c.Parts; p != nil {
			for i, part := range []float64{p.ChangedPicks, p.Abstentions, p.NoAnswer} {
				row[5+i] = plainAxis(c.Subject).Number(part, true)
			}
		}
		g.Rows = append(g.Rows, row[:len(g.Header)])
	}
	return g
}

// tableGrid has a row for each slice and harness, and a column for each metric.
func (r *Report) tableGrid(table task.Table) grid {
	table.Metrics = slices.DeleteFunc(slices.Clone(table.Metrics), func(metric string) bool {
		return !slices.ContainsFunc(r.flips.Scores.Metrics, func(s scores.Score) bool { return s.Metric == metric })
	})
	g := grid{
		Title: "Scores: " + table.Title, Header: slices.Concat([]string{"slice", "harness"}, table.Metrics), Labels: 2,
	}
	var subjects []scores.Subject
	var order []scores.Slice
	rows := map[analysis.Slice][][]string{}
	for scored := range r.cells(table) {
		slice := scored[0].Slice
		if !slices.ContainsFunc(scored, func(s scores.Score) bool { return isDefined(s) || !s.Valid() }) {
			continue
		}
		subjects = append(subjects, scored[0].Subject)
		if rows[slice.Slice] == nil {
			order = append(order, slice)
			for _, score := range scored {
				rows[slice.Slice] = append(rows[slice.Slice],
					append([]string{slice.String(), score.Harness}, slices.Repeat([]string{"undefined"}, len(table.Metrics))...))
			}
		}
		for h, score := range scored {
			rows[slice.Slice][h][g.Labels+slices.Index(table.Metrics, score.Metric)] = resultText(score)
		}
	}
	_, units := scores.Units(subjects)
	g.Note = cmp.Or(table.Note, r.desc.Sign) + " In " + units + ", with 95% intervals that are not adjusted."
	slices.SortFunc(order, scores.Slice.Compare)
	for _, slice := range order {
		g.Rows = append(g.Rows, rows[slice.Slice]...)
	}
	return g
}
