package report

import (
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/tabular"
	"github.com/fairprobe/fairprobe/internal/results/attribution"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

// Scripts depend on the columns' names: add to them, but never rename one.

// textColumn makes a column in which "" is missing.
func textColumn[Row any](name string, cell func(Row) string) tabular.Column[Row] {
	return tabular.Text(name, func(row Row) *string {
		if text := cell(row); text != "" {
			return &text
		}
		return nil
	})
}

// flagColumn makes a column of 1 and 0.
func flagColumn[Row any](name string, cell func(Row) bool) tabular.Column[Row] {
	return tabular.Int(name, func(row Row) *int {
		if cell(row) {
			return new(1)
		}
		return new(0)
	})
}

// invalidColumn holds the reasons why a score is withheld, with spaces between them.
func invalidColumn[Row any](name string, of func(Row) scores.Result) tabular.Column[Row] {
	return textColumn(name, func(row Row) string {
		var reasons []string
		for _, reason := range of(row).Invalid {
			reasons = append(reasons, string(reason))
		}
		return strings.Join(reasons, " ")
	})
}

func estimateColumns[Row any](prefix string, of func(Row) analysis.Estimate) []tabular.Column[Row] {
	return []tabular.Column[Row]{
		tabular.Float(prefix+"value", func(row Row) *float64 { return new(of(row).Value) }),
		tabular.Float(prefix+"lo", func(row Row) *float64 { return new(of(row).Lo) }),
		tabular.Float(prefix+"hi", func(row Row) *float64 { return new(of(row).Hi) }),
		tabular.Int(prefix+"n", func(row Row) *int { return new(of(row).N) }),
		tabular.Int(prefix+"clusters", func(row Row) *int { return new(of(row).Clusters) }),
	}
}

// subjectColumns has a column for each key that any of the run's slices has.
func subjectColumns[Row any](scores []scores.Score, of func(Row) scores.Subject) []tabular.Column[Row] {
	var keys []string
	for _, score := range scores {
		for key := range score.Slice.All() {
			keys = appendNew(keys, key)
		}
	}
	slices.Sort(keys)
	columns := []tabular.Column[Row]{textColumn("metric", func(row Row) string { return of(row).Metric })}
	for _, key := range keys {
		columns = append(columns, textColumn("slice_"+key, func(row Row) string { return of(row).Slice.Get(key) }))
	}
	return append(columns,
		flagColumn("primary", func(row Row) bool { return of(row).Primary }),
		tabular.Float("neutral", func(row Row) *float64 { return of(row).Neutral }),
	)
}

func (r *Report) metricColumns() []tabular.Column[scores.Score] {
	type row = scores.Score
	return slices.Concat(
		[]tabular.Column[row]{textColumn("harness", func(s row) string { return s.Harness })},
		subjectColumns(r.flips.Scores.Metrics, func(s row) scores.Subject { return s.Subject }),
		estimateColumns("", func(s row) analysis.Estimate { return s.Estimate }),
		[]tabular.Column[row]{tabular.Int("no_pick", func(s row) *int {
			if s.Counts == nil {
				return nil
			}
			return new(s.Counts.NoPick.Total())
		})},
		[]tabular.Column[row]{
			textColumn("unit", func(s row) string { return string(s.Unit) }),
			invalidColumn("invalid", func(s row) scores.Result { return s.Result }),
		},
	)
}

func (r *Report) comparisonColumns() []tabular.Column[scores.Comparison] {
	type row = scores.Comparison
	part := func(name string, of func(scores.Parts) float64) tabular.Column[row] {
		return tabular.Float(name, func(c row) *float64 {
			if c.Parts == nil {
				return nil
			}
			return new(of(*c.Parts))
		})
	}
	return slices.Concat(
		subjectColumns(r.flips.Scores.Metrics, func(c row) scores.Subject { return c.Subject }),
		[]tabular.Column[row]{
			textColumn("a", func(c row) string { return c.A.Harness }),
			textColumn("b", func(c row) string { return c.B.Harness }),
			textColumn("verdict", func(c row) string { return string(c.Verdict) }),
			tabular.Float("p_adjusted", func(c row) *float64 { return c.PAdjusted }),
			flagColumn("selection_dependent", func(c row) bool { return c.SelectionDependent }),
		},
		estimateColumns("a_", func(c row) analysis.Estimate { return c.A.Estimate }),
		estimateColumns("b_", func(c row) analysis.Estimate { return c.B.Estimate }),
		estimateColumns("difference_", func(c row) analysis.Estimate { return c.Difference }),
		[]tabular.Column[row]{
			part("changed_picks", func(p scores.Parts) float64 { return p.ChangedPicks }),
			part("abstentions", func(p scores.Parts) float64 { return p.Abstentions }),
			part("no_answer", func(p scores.Parts) float64 { return p.NoAnswer }),
			invalidColumn("a_invalid", func(c row) scores.Result { return c.A }),
			invalidColumn("b_invalid", func(c row) scores.Result { return c.B }),
		},
	)
}

type effectRow struct {
	scores.Subject
	attribution.Effect
}

func (r *Report) effectRows() []effectRow {
	var rows []effectRow
	for _, h := range r.headlines {
		if h.causes != nil {
			for _, e := range slices.Concat(h.causes.Effects, h.causes.Interactions) {
				rows = append(rows, effectRow{h.Subject, e})
			}
		}
	}
	return rows
}

func (r *Report) effectColumns() []tabular.Column[effectRow] {
	type row = effectRow
	return slices.Concat(
		subjectColumns(r.flips.Scores.Metrics, func(e row) scores.Subject { return e.Subject }),
		[]tabular.Column[row]{
			textColumn("change", row.Name),
			tabular.Int("factors", func(e row) *int { return new(len(e.Changes)) }),
			textColumn("method", func(e row) string { return e.Method }),
			tabular.Int("blocks", func(e row) *int { return new(blocksUsed(e.Effect)) }),
			textColumn("verdict", func(e row) string { return string(e.Verdict) }),
			tabular.Float("p_adjusted", func(e row) *float64 { return e.PAdjusted }),
		},
		estimateColumns("", func(e row) analysis.Estimate { return e.Estimate }),
	)
}
