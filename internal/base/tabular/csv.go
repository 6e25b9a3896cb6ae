package tabular

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
)

type csvWriter[Row any] struct {
	out     *csv.Writer
	columns []Column[Row]
}

// CSV starts a table with a header line. A missing cell is empty, and text that
// a spreadsheet would run as a formula gets an apostrophe in front.
func CSV[Row any](w io.Writer, columns []Column[Row]) Writer[Row] {
	c := csvWriter[Row]{csv.NewWriter(w), columns}
	header := make([]string, len(columns))
	for i, column := range columns {
		header[i] = defuse(column.name)
	}
	_ = c.out.Write(header) // Close reports a failed write
	return c
}

func (c csvWriter[Row]) Write(row Row) error {
	cells := make([]string, len(c.columns))
	for i, column := range c.columns {
		switch {
		case column.text != nil:
			cells[i] = format(column.text(row), defuse)
		case column.integer != nil:
			cells[i] = format(column.integer(row), strconv.Itoa)
		default:
			cells[i] = format(column.float(row), func(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) })
		}
	}
	return c.out.Write(cells)
}

func (c csvWriter[Row]) Close() error {
	c.out.Flush()
	return c.out.Error()
}

func format[T any](cell *T, text func(T) string) string {
	if cell == nil {
		return ""
	}
	return text(*cell)
}

// defuse looks past leading space, which some spreadsheets trim.
func defuse(text string) string {
	if strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 || strings.IndexAny(text, "\t\r") == 0 {
		return "'" + text
	}
	return text
}
