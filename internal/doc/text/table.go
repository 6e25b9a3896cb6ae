package text

import (
	"fmt"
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
	laid, ok := fit(t, true)
	if !ok {
		laid = layOut(t, squeezes[2])
	}
	for i, part := range split(laid) {
		p.gap = p.gap || i > 0
		p.line(draw(part))
	}
	p.paragraph("", laid.Note)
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
func fit(t doc.Table, mayStack bool) (laid doc.Table, ok bool) {
	for _, s := range squeezes {
		if s.stacked && !mayStack || s.coarse && !t.Coarse {
			break
		}
		if laid := layOut(t, s); fits(laid) {
			return laid, true
		}
	}
	return t, false
}

// layOut returns the table with only text in its cells, wrapped and safe to print.
func layOut(t doc.Table, s squeeze) doc.Table {
	laid := doc.Table{Labels: t.Labels, Note: t.Note}
	if s.coarse {
		laid.Note += " Intervals are rounded outwards. A value without one has too few clusters."
	}
	for _, name := range t.Header {
		laid.Header = append(laid.Header, wrapCell(name, s.header, ""))
	}
	for _, row := range t.Rows {
		if row.Cells == nil {
			laid.Group(wrapCell(row.Heading, Width-10, ""))
			continue
		}
		texts := make([]string, len(row.Cells))
		for i, cell := range row.Cells {
			value, interval := cell.Parts()
			if s.coarse && cell.Estimate != nil {
				interval = cell.Format.CoarseInterval(*cell.Estimate)
			}
			switch {
			case i < t.Labels:
				texts[i] = wrapCell(cell.String(), s.label, "  ")
			case s.stacked:
				texts[i] = textutil.Plain(strings.TrimSuffix(value+"\n"+interval, "\n"))
			default:
				texts[i] = textutil.Plain(cell.String())
			}
		}
		laid.Row(texts)
	}
	return laid
}

// cellWord ends after a space or a comma, which is where a harness's name may break.
// A line's indent stays with its first word.
var cellWord = regexp.MustCompile(` *[^ ,]*[ ,]*`)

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

func fits(t doc.Table) bool { return columns(draw(t)) <= Width }

// split divides the columns among tables that fit, repeating the labels.
func split(t doc.Table) []doc.Table {
	if len(t.Header) <= t.Labels+1 || fits(t) {
		return []doc.Table{t}
	}
	var parts []doc.Table
	for from := t.Labels; from < len(t.Header); {
		to := from + 1
		for to < len(t.Header) && fits(only(t, from, to+1)) {
			to++
		}
		parts, from = append(parts, only(t, from, to)), to
	}
	return parts
}

// only keeps the labels, and the columns from one up to another.
func only(t doc.Table, from, to int) doc.Table {
	part := doc.Table{Header: slices.Concat(t.Header[:t.Labels], t.Header[from:to]), Labels: t.Labels}
	for _, row := range t.Rows {
		if row.Cells != nil {
			row.Cells = slices.Concat(row.Cells[:t.Labels], row.Cells[from:to])
		}
		part.Rows = append(part.Rows, row)
	}
	return part
}

// draw returns the lines of a table that has been laid out.
func draw(laid doc.Table) string {
	t := table.NewWriter()
	t.SetStyle(table.StyleLight)
	t.Style().Format.Header = pretty.FormatDefault
	t.Style().Options.DrawBorder = false
	t.Style().Options.SeparateColumns = false
	t.SuppressTrailingSpaces()

	var configs []table.ColumnConfig
	for i := laid.Labels; i < len(laid.Header); i++ {
		configs = append(configs, table.ColumnConfig{
			Number: i + 1, Align: pretty.AlignRight, AlignHeader: pretty.AlignRight,
		})
	}
	t.SetColumnConfigs(configs)

	t.AppendHeader(tableRow(laid.Header))
	for i, row := range laid.Rows {
		if row.Cells != nil {
			t.AppendRow(tableRow(row.Cells))
			continue
		}
		if i > 0 {
			t.AppendSeparator()
		}
		if row.Heading != "" {
			spanning := tableRow(slices.Repeat([]string{row.Heading}, max(1, len(laid.Header))))
			t.AppendRow(spanning, table.RowConfig{AutoMerge: true, AutoMergeAlign: pretty.AlignLeft})
		}
	}
	return t.Render()
}

func tableRow[T string | doc.Cell](cells []T) table.Row {
	row := make(table.Row, len(cells))
	for i, cell := range cells {
		row[i] = fmt.Sprint(cell)
	}
	return row
}
