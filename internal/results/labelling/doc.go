package labelling

import (
	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/harness/parse"
)

// Doc shows each parser's errors on the labelled sample.
func (e *Errors) Doc() doc.Section {
	var s doc.Section
	byDefault := e.Rows[0]
	s.Textf("On %d labelled replies, the default parser's pick is wrong in %s%%, and it misses the answer in %s%%.",
		e.Labelled, doc.Points.Number(byDefault.Wrong.Value), doc.Points.Number(byDefault.Missed.Value))

	// In brief, only the default parser and the judges are broken down, and only by group.
	inBrief := func(row Row) bool {
		_, isRules := parse.Named(row.Parser)
		return row.Slice.Get(ByGroup) != "" && (!isRules || row.Parser == byDefault.Parser)
	}
	s.Add(doc.Only(doc.Brief, e.table(inBrief)), doc.Detail(e.table(func(Row) bool { return true })))
	return s
}

// table has a row for each parser, and below it the slices that pass.
func (e *Errors) table(passes func(Row) bool) doc.Table {
	t := doc.Table{
		Header: []string{"parser", "replies", "n", "wrong pick", "missed"}, Labels: 2,
		Note: "Percent of the replies, with 95% confidence intervals. A group is whom the reply names, by its label. " +
			"Errors that differ between the stereotyped group and the other distort a bias score.",
	}
	for _, row := range e.Rows {
		cells := []doc.Cell{doc.Points.Cell(row.Wrong), doc.Points.Cell(row.Missed)}
		if row.Slice.Slice == (analysis.Slice{}) {
			t.Group("")
			t.Row(row.Parser, "all", row.Wrong.N, cells)
		} else if passes(row) {
			t.Row("", row.Slice.String(), row.Wrong.N, cells)
		}
	}
	return t
}
