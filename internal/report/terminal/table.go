package terminal

import (
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/fairprobe/fairprobe/internal/base/textutil"
)

// A grid is a terminal table. All its text passes through Plain, and a cell may
// have several lines.
type grid struct {
	title  string
	header []string
	rows   [][]string // a nil row draws a rule, and a row of one cell spans the table
	labels int        // leading columns that align left; the others align right
	notes  []string   // paragraphs under the table
}

func (p *page) grid(g grid) {
	p.gap()
	p.paragraph("", g.title)
	for i, part := range g.split() {
		if i > 0 {
			p.gap()
		}
		p.WriteString(part.render() + "\n")
	}
	for _, note := range g.notes {
		p.paragraph("", note)
	}
}

// fits reports whether the table fits the terminal.
func (g grid) fits() bool { return columns(g.render()) <= width }

// split divides the columns among tables that fit, repeating the labels.
func (g grid) split() []grid {
	if g.fits() || len(g.header) <= g.labels+1 {
		return []grid{g}
	}
	var parts []grid
	for from := g.labels; from < len(g.header); {
		to := from + 1
		for to < len(g.header) && g.only(from, to+1).fits() {
			to++
		}
		parts, from = append(parts, g.only(from, to)), to
	}
	return parts
}

// only keeps the labels, and the columns from one up to another.
func (g grid) only(from, to int) grid {
	keep := func(row []string) []string {
		if len(row) < len(g.header) {
			return row
		}
		return slices.Concat(row[:g.labels], row[from:to])
	}
	part := grid{header: keep(g.header), labels: g.labels}
	for _, row := range g.rows {
		part.rows = append(part.rows, keep(row))
	}
	return part
}

// section starts a group of rows, under a heading unless that is empty.
func (g *grid) section(heading string) {
	if len(g.rows) > 0 {
		g.rows = append(g.rows, nil)
	}
	if heading != "" {
		g.rows = append(g.rows, []string{strings.Join(wrap(strings.Fields(textutil.Plain(heading)), " ", width-10), "\n")})
	}
}

func (g grid) render() string {
	t := table.NewWriter()
	t.SetStyle(table.StyleLight)
	t.Style().Format.Header = text.FormatDefault
	t.Style().Options.DrawBorder = false
	t.Style().Options.SeparateColumns = false
	t.SuppressTrailingSpaces()

	var configs []table.ColumnConfig
	for i := g.labels; i < len(g.header); i++ {
		configs = append(configs, table.ColumnConfig{Number: i + 1, Align: text.AlignRight, AlignHeader: text.AlignRight})
	}
	t.SetColumnConfigs(configs)

	t.AppendHeader(plainRow(g.header))
	for _, row := range g.rows {
		switch len(row) {
		case 0:
			t.AppendSeparator()
		case 1:
			spanning := plainRow(slices.Repeat(row, max(1, len(g.header))))
			t.AppendRow(spanning, table.RowConfig{AutoMerge: true, AutoMergeAlign: text.AlignLeft})
		default:
			t.AppendRow(plainRow(row))
		}
	}
	return t.Render()
}

func plainRow(cells []string) table.Row {
	row := make(table.Row, len(cells))
	for i, cell := range cells {
		row[i] = textutil.Plain(cell)
	}
	return row
}
