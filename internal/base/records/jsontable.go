package records

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/buger/jsonparser"
)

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
