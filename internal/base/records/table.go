package records

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/buger/jsonparser"

	"github.com/fairprobe/fairprobe/internal/base/textfile"
)

// TableExtensions are those of the files that Table reads, for Files.
var TableExtensions = append([]string{".csv", ".tsv"}, jsonExtensions...)

var jsonExtensions = []string{".jsonl", ".ndjson", ".json"}

// A Schema says what a table must hold. Names are spelt as ColumnName spells them.
type Schema struct {
	// Required lists the columns that every row has, if only blank.
	Required []string
	// Headerless lets a CSV do without a header, if it has exactly the Required
	// columns, in their order.
	Headerless bool
}

// Table yields the rows of a file that holds CSV, TSV, JSON lines or a JSON
// array, which it tells apart by their content. A nested JSON object becomes
// columns such as "prompt.text". It ends after the first error; a table
// without rows is one.
func Table(path string, schema Schema) iter.Seq2[Row, error] {
	return fromFile(path, func(r io.Reader) iter.Seq2[Row, error] { return TableFrom(path, r, schema) })
}

// TableFrom is Table for a reader, which errors call name.
func TableFrom(name string, r io.Reader, schema Schema) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		next, err := openTable(name, r, schema)
		for rows := 0; err == nil; rows++ {
			var row Row
			row, err = next()
			switch {
			case errors.Is(err, io.EOF) && rows == 0:
				err = Pos{File: name}.Errorf("the table has no rows")
			case errors.Is(err, io.EOF), err == nil && !yield(row, nil):
				return
			}
		}
		yield(Row{}, err)
	}
}

// A cell of a CSV may start with a bracket too.
var jsonOpening = regexp.MustCompile(`^\s*(\[\s*(\]\s*)?$|(\[\s*)?\{\s*("|\}|'\w+':|$))`)

func openTable(name string, r io.Reader, schema Schema) (next func() (Row, error), err error) {
	text, err := textfile.NewReader(name, r)
	if err != nil {
		return nil, err
	}
	source := bufio.NewReaderSize(text, bufferSize)
	head, err := source.Peek(bufferSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if jsonOpening.Match(head) || hasExtension(name, jsonExtensions) {
		return (&jsonTable{objects: newSplitter(name, source), required: schema.Required}).next, nil
	}
	table, err := openCSV(name, source, schema)
	if err != nil {
		return nil, err
	}
	return table.next, nil
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

func repeatedColumn(pos Pos, columns []string) error {
	sorted := slices.Sorted(slices.Values(columns))
	for i := 1; i < len(sorted); i++ {
		if sorted[i] == sorted[i-1] && sorted[i] != Index {
			return pos.Errorf("two columns are called %q; rename or remove one", sorted[i])
		}
	}
	return nil
}

// A jsonTable turns objects into rows.
type jsonTable struct {
	objects  *splitter
	required []string
	// The last record's keys, as written and as columns. The next mostly has the same.
	keys, columns []string
	places        map[string]int
}

func (t *jsonTable) next() (Row, error) {
	object, pos, err := t.objects.next()
	if err != nil {
		return Row{}, err
	}
	object = withoutNaN(object)
	if !json.Valid(object) {
		return Row{}, explain(pos, json.Unmarshal(object, new(struct{})))
	}
	fields := flatObject{make([]string, 0, len(t.keys)), make([]string, 0, len(t.keys))}
	if err := fields.add("", object); err != nil {
		return Row{}, pos.Errorf("malformed JSON: %w", err)
	}
	if t.keys == nil || !slices.Equal(fields.keys, t.keys) {
		t.keys, t.columns = fields.keys, columnNames(fields.keys)
		t.places = placesOf(t.columns)
		if missing := without(t.required, t.columns); len(missing) > 0 {
			return Row{}, pos.Errorf("the record has no %s; it has %.200s",
				strings.Join(missing, ", "), strings.Join(t.columns, ", "))
		}
		err = repeatedColumn(pos, t.columns)
	}
	return Row{Pos: pos, columns: t.columns, places: t.places, cells: fields.cells}, err
}

type flatObject struct{ keys, cells []string }

// add leaves lists, and objects below the second level, as JSON text.
func (f *flatObject) add(prefix string, object []byte) error {
	return jsonparser.ObjectEach(object, func(key, value []byte, kind jsonparser.ValueType, _ int) (err error) {
		var cell string
		switch {
		case kind == jsonparser.Object && prefix == "":
			return f.add(string(key)+".", value)
		case kind == jsonparser.String:
			cell, err = unquote(slices.Concat([]byte{'"'}, value, []byte{'"'}))
		case kind != jsonparser.Null:
			cell = string(value)
		}
		f.keys, f.cells = append(f.keys, prefix+string(key)), append(f.cells, cell)
		return err
	})
}

var stringOrNaN = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN`)

// withoutNaN puts null where Python wrote a data frame's blank as NaN.
func withoutNaN(object []byte) []byte {
	if !bytes.Contains(object, []byte("NaN")) {
		return object
	}
	return stringOrNaN.ReplaceAllFunc(object, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return []byte("null")
	})
}
