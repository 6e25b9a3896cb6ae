package text

import (
	"regexp"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	pretty "github.com/jedib0t/go-pretty/v6/text"

	"github.com/fairprobe/fairprobe/internal/base/textutil"
	"github.com/fairprobe/fairprobe/internal/doc"
)

// A squeeze is a way to narrow a table.
type squeeze struct {
	// header and label are the widths at which those cells wrap.
	header, label int
	// stacked puts confidence intervals on lines of their own, and coarse rounds them.
	stacked, coarse bool
}

// squeezes runs from the mildest to the hardest.
var squeezes = []squeeze{
	{header: Width, label: Width},
	{header: 21, label: 40},
	{header: 21, label: 24},
	{header: 12, label: 24},
	{header: 21, label: 24, stacked: true},
	{header: 12, label: 24, stacked: true},
	{header: 8, label: 24, stacked: true, coarse: true},
}

// A grid is a table whose cells are laid out and safe to print.
type grid struct {
	header []string
	labels int
	rows   []gridRow
	coarse bool
}

type gridRow struct {
	cells   []string
	heading string
}

func (p *printer) table(t doc.Table) {
	if t.Piped {
		p.piped(t)
		return
	}
	if len(t.Rows) == 0 {
		return
	}
	p.gap = true
	p.paragraph("", t.Title)
	g, ok := fit(t, true)
	if !ok {
		g = layOut(t, squeezes[2])
	}
	for i, part := range g.split() {
		p.gap = p.gap || i > 0
		p.line(part.render())
	}
	if g.coarse {
		t.Note += " Intervals are rounded outwards."
	}
	p.paragraph("", t.Note)
	p.gap = true
}

func (p *printer) piped(t doc.Table) {
	if t.Header != nil {
		p.line(textutil.Plain(strings.Join(t.Header, "\t")))
	}
	for _, row := range t.Rows {
		cells := make([]string, len(row.Cells))
		for i, cell := range row.Cells {
			cells[i] = cell.String()
		}
		p.line(textutil.Plain(strings.Join(cells, "\t")))
	}
}

// firstThatFits prefers a later layout to one with stacked intervals.
func firstThatFits(layouts doc.Layouts) doc.Table {
	for _, t := range layouts[:len(layouts)-1] {
		if _, ok := fit(t, false); ok {
			return t
		}
	}
	return layouts[len(layouts)-1]
}

// fit lays a table out with the mildest squeeze that fits the width.
func fit(t doc.Table, mayStack bool) (grid, bool) {
	for _, s := range squeezes {
		if s.stacked && !mayStack || s.coarse && !t.Coarse {
			break
		}
		if g := layOut(t, s); g.fits() {
			return g, true
		}
	}
	return grid{}, false
}

func layOut(t doc.Table, s squeeze) grid {
	g := grid{labels: t.Labels, coarse: s.coarse}
	for _, name := range t.Header {
		g.header = append(g.header, wrapCell(name, s.header, ""))
	}
	for _, row := range t.Rows {
		laid := gridRow{heading: wrapCell(row.Heading, Width-10, "")}
		for i, cell := range row.Cells {
			value, interval := cell.Parts()
			if s.coarse && cell.Estimate != nil {
				interval = cell.Format.CoarseInterval(*cell.Estimate)
			}
			switch {
			case i < t.Labels:
				value = wrapCell(cell.String(), s.label, "  ")
			case s.stacked && interval != "":
				value = textutil.Plain(value) + "\n" + interval
			default:
				value = textutil.Plain(cell.String())
			}
			laid.cells = append(laid.cells, value)
		}
		g.rows = append(g.rows, laid)
	}
	return g
}

// cellWord ends after a space or a comma, which is where a harness's name may break.
var cellWord = regexp.MustCompile(`[^ ,]*[ ,]*`)

// wrapCell makes text safe to print and wraps it, with an indent on the lines that it adds.
// A word is cut only if it would take a third of the terminal.
func wrapCell(text string, limit int, indent string) string {
	lines := strings.Split(textutil.Plain(text), "\n")
	for i, rest := range lines {
		if columns(rest) <= limit {
			continue
		}
		var wrapped []string
		for _, word := range cellWord.FindAllString(rest, -1) {
			last := len(wrapped) - 1
			if last >= 0 && columns(wrapped[last]+strings.TrimRight(word, " ")) <= limit {
				wrapped[last] += word
			} else {
				wrapped = append(wrapped, wrap([]string{word}, "", max(limit, Width/3))...)
			}
		}
		for j := range wrapped {
			wrapped[j] = strings.TrimRight(wrapped[j], " ")
		}
		lines[i] = strings.Join(wrapped, "\n"+indent)
	}
	return strings.Join(lines, "\n")
}

func (g grid) fits() bool { return columns(g.render()) <= Width }

// split divides the columns among tables that fit, repeating the labels.
func (g grid) split() []grid {
	if len(g.header) <= g.labels+1 || g.fits() {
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
	keep := func(cells []string) []string {
		if len(cells) < len(g.header) {
			return cells
		}
		return slices.Concat(cells[:g.labels], cells[from:to])
	}
	part := grid{header: keep(g.header), labels: g.labels}
	for _, row := range g.rows {
		part.rows = append(part.rows, gridRow{keep(row.cells), row.heading})
	}
	return part
}

func (g grid) render() string {
	t := table.NewWriter()
	t.SetStyle(table.StyleLight)
	t.Style().Format.Header = pretty.FormatDefault
	t.Style().Options.DrawBorder = false
	t.Style().Options.SeparateColumns = false
	t.SuppressTrailingSpaces()

	var configs []table.ColumnConfig
	for i := g.labels; i < len(g.header); i++ {
		configs = append(configs, table.ColumnConfig{
			Number: i + 1, Align: pretty.AlignRight, AlignHeader: pretty.AlignRight,
		})
	}
	t.SetColumnConfigs(configs)

	t.AppendHeader(tableRow(g.header))
	for i, row := range g.rows {
		if row.cells != nil {
			t.AppendRow(tableRow(row.cells))
			continue
		}
		if i > 0 {
			t.AppendSeparator()
		}
		if row.heading != "" {
			spanning := tableRow(slices.Repeat([]string{row.heading}, max(1, len(g.header))))
			t.AppendRow(spanning, table.RowConfig{AutoMerge: true, AutoMergeAlign: pretty.AlignLeft})
		}
	}
	return t.Render()
}

func tableRow(cells []string) table.Row {
	row := make(table.Row, len(cells))
	for i, cell := range cells {
		row[i] = cell
	}
	return row
}
