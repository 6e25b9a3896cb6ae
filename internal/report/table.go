package report

import (
	"io"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

// A grid is a terminal table. All its text passes through Plain, and a cell may
// have several lines.
type grid struct {
	title  string
	header []string
	rows   [][]string // a nil row draws a rule
	labels int        // leading columns that align left; the others align right
	notes  []string   // paragraphs under the table
}

func (g grid) write(w io.Writer) error {
	var p page
	p.grid(g)
	return p.flush(w)
}

func (p *page) grid(g grid) {
	p.gap()
	p.paragraph("", g.title)
	p.WriteString(g.render() + "\n")
	for _, note := range g.notes {
		p.paragraph("", note)
	}
}

// fits reports whether the table fits the terminal.
func (g grid) fits() bool { return columns(g.render()) <= width }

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
		if row == nil {
			t.AppendSeparator()
		} else {
			t.AppendRow(plainRow(row))
		}
	}
	return t.Render()
}

func plainRow(cells []string) table.Row {
	row := make(table.Row, len(cells))
	for i, cell := range cells {
		row[i] = Plain(cell)
	}
	return row
}
