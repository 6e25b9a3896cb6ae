package text

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/doc"
)

func render(view doc.View, blocks ...doc.Block) string {
	return Render(view, doc.Section{Blocks: blocks})
}

// scores has a row for each of two harnesses with long names, and an estimate in each further column.
func scores(estimates int) doc.Table {
	t := doc.Table{Header: append([]string{"harness"}, slices.Repeat([]string{"a score with a long name"}, estimates)...), Labels: 1}
	cell := doc.SignedPoints.Cell(analysis.Estimate{Value: -0.123, Lo: -0.204, Hi: 0.102})
	for _, name := range []string{"generate,template=raw,wording=yesno,decide=strict,tokens=16", strings.Repeat("x", 150)} {
		t.Row(name, slices.Repeat([]doc.Cell{cell}, estimates))
	}
	return t
}

func TestTablesFitAndKeepEveryNumber(t *testing.T) {
	coarse := scores(6)
	coarse.Coarse = true
	coarse.Row("one cluster", doc.Points.Cell(analysis.Estimate{Value: -1, Lo: math.NaN(), Hi: math.NaN()}))
	for name, c := range map[string]struct {
		table    doc.Table
		interval string
		parts    int
	}{
		"wrapped": {scores(2), "-12.3 [-20.4, +10.2]", 1},
		"stacked": {scores(3), "  [-20.4, +10.2]", 1},
		"coarse":  {coarse, "[-21,11]", 1},
		"split":   {scores(6), "-12.3 [-20.4, +10.2]", 3},
	} {
		got, cells := render(doc.Brief, c.table), 2*(len(c.table.Header)-1)
		if columns(got) > Width || strings.Count(got, c.interval) != cells || strings.Count(got, "harness") != c.parts {
			t.Errorf("%s: want %d times %q in %d parts that fit:\n%s", name, cells, c.interval, c.parts, got)
		}
		if strings.Contains(got, "rounded outwards") != c.table.Coarse {
			t.Errorf("%s: the note on rounding is wrong:\n%s", name, got)
		}
	}
}

func TestFirstLayoutThatFitsIsTaken(t *testing.T) {
	wide, narrow, narrowest := scores(6), scores(2), scores(1)
	if got, want := render(doc.Brief, doc.Layouts{wide, narrow, narrowest}), render(doc.Brief, narrow); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestViewsAndHints(t *testing.T) {
	short, long := doc.Paragraph("short"), doc.Bullets(slices.Repeat([]string{"line"}, screenLines))
	hint := doc.Hint("hint")
	for _, c := range []struct {
		view  doc.View
		block doc.Block
		want  string
	}{
		{doc.Brief, doc.Detail(short), "hint\n"},
		{doc.Detailed, doc.Detail(short), "short\n"},
		{doc.Brief, doc.Detail(doc.Table{Title: "no rows"}, doc.Figure{}), ""},
		{doc.Brief, doc.Only(doc.Page, short), ""},
		{doc.Detailed, doc.Only(doc.Brief, short), ""},
		{doc.Brief, doc.IfRoom(short), "short\n"},
		{doc.Brief, doc.IfRoom(long), "hint\n"},
		{doc.Brief, doc.Fold{Title: "title", Blocks: []doc.Block{short}}, "short\n"},
	} {
		if got := render(c.view, c.block, hint); got != c.want {
			t.Errorf("%+v in view %d gives %q, want %q", c.block, c.view, got, c.want)
		}
	}
}

func TestUntrustedTextEmitsNoEscapeCodes(t *testing.T) {
	const bad = "\x1b[2J\r\u009b\u202e"
	table := doc.Table{Title: bad, Header: []string{bad, bad}, Labels: 1, Note: bad}
	table.Group(bad)
	table.Row(bad, doc.Cell{Text: bad, Estimate: &analysis.Estimate{}, Mark: bad})
	piped := table
	piped.Piped = true
	s := doc.Section{Blocks: []doc.Block{
		doc.Paragraph(bad), doc.Heading(bad), doc.Note(bad), doc.Notice(bad), doc.Bullets{bad}, table, piped,
		doc.Facts{{Name: bad, Value: bad}}, doc.Verbatim{Title: bad, Text: bad, Mark: [2]int{0, len(bad)}},
		doc.Warning{Subject: "a\x1b", Text: "few\x1b."},
	}}
	if got := Render(doc.Brief, s); strings.ContainsAny(got, "\x1b\r\u009b\u202e") || strings.Contains(got, "few") {
		t.Errorf("got %q", got)
	}
	if got, want := Warnings(doc.Brief, s), `warning: a\x1b: few\x1b.`+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnIndentedLongWordLeavesNoBlankLine(t *testing.T) {
	const cell = "accuracy\n category=Disability_status\n context=ambig"
	if got := wrapCell(cell, 24, "  "); got != cell {
		t.Errorf("got %q", got)
	}
}
