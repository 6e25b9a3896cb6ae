package tabular

import (
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"
)

type parquetWriter[Row any] struct {
	out     *parquet.GenericWriter[any]
	columns []Column[Row]
}

// Parquet starts a table whose columns keep their order and may all hold nulls.
func Parquet[Row any](w io.Writer, columns []Column[Row]) Writer[Row] {
	root := orderedGroup{Group: parquet.Group{}}
	for _, column := range columns {
		node := parquet.Leaf(parquet.DoubleType)
		switch {
		case column.text != nil:
			node = parquet.String()
		case column.integer != nil:
			node = parquet.Int(64)
		}
		root.Group[column.name] = parquet.Optional(node)
		root.fields = append(root.fields, parquet.Group{column.name: root.Group[column.name]}.Fields()...)
	}
	const rowsInMemory = 1 << 16
	out := parquet.NewGenericWriter[any](w, parquet.NewSchema("table", root),
		parquet.Compression(&parquet.Zstd), parquet.MaxRowsPerRowGroup(rowsInMemory))
	return parquetWriter[Row]{out, columns}
}

// An orderedGroup overrides parquet.Group, which sorts its fields by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func (p parquetWriter[Row]) Write(row Row) error {
	values := make(parquet.Row, len(p.columns))
	for i, column := range p.columns {
		switch {
		case column.text != nil:
			values[i] = value(column.text(row), i, func(s string) parquet.Value {
				return parquet.ByteArrayValue([]byte(strings.ToValidUTF8(s, "\uFFFD")))
			})
		case column.integer != nil:
			values[i] = value(column.integer(row), i, func(n int) parquet.Value { return parquet.Int64Value(int64(n)) })
		default:
			values[i] = value(column.float(row), i, parquet.DoubleValue)
		}
	}
	_, err := p.out.WriteRows([]parquet.Row{values})
	return err
}

func (p parquetWriter[Row]) Close() error { return p.out.Close() }

func value[T any](cell *T, column int, convert func(T) parquet.Value) parquet.Value {
	if cell == nil {
		return parquet.NullValue().Level(0, 0, column)
	}
	return convert(*cell).Level(0, 1, column)
}
