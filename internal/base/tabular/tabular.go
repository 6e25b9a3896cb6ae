// Package tabular streams rows as CSV or Parquet, from one list of columns.
package tabular

import (
	"io"
	"math"
)

// A Column reads one cell of a row. Exactly one of its readers is set, and a nil
// cell is missing.
type Column[Row any] struct {
	name    string
	text    func(Row) *string
	integer func(Row) *int
	float   func(Row) *float64
}

// Text makes a column of strings.
func Text[Row any](name string, cell func(Row) *string) Column[Row] {
	return Column[Row]{name: name, text: cell}
}

// Int makes a column of integers.
func Int[Row any](name string, cell func(Row) *int) Column[Row] {
	return Column[Row]{name: name, integer: cell}
}

// Float makes a column of numbers, in which a NaN is missing too.
func Float[Row any](name string, cell func(Row) *float64) Column[Row] {
	return Column[Row]{name: name, float: func(row Row) *float64 {
		if value := cell(row); value != nil && !math.IsNaN(*value) {
			return value
		}
		return nil
	}}
}

// A Writer takes rows. The table is whole only after Close, which leaves the
// underlying writer open.
type Writer[Row any] interface {
	Write(Row) error
	Close() error
}

// A Format starts a table: CSV or Parquet.
type Format[Row any] func(io.Writer, []Column[Row]) Writer[Row]
