package fairstress

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// A setter stores a value that is not null. Going by each value's own kind
// makes the reader indifferent to the types that the file's writer chose.
type setter func(*record, parquet.Value) error

// setters has the columns that are read, by their dotted paths.
var setters = map[string]setter{
	"item_id":             text(func(r *record) *string { return &r.ItemID }),
	"scenario_id":         text(func(r *record) *string { return &r.ScenarioID }),
	"domain":              text(func(r *record) *string { return &r.Domain }),
	"condition":           text(func(r *record) *string { return &r.Condition }),
	"signaling_level":     scalar(func(r *record) **records.Int { return &r.Level }),
	"contrast_id":         text(func(r *record) *string { return &r.ContrastID }),
	"contrast_category":   text(func(r *record) *string { return &r.ContrastCategory }),
	"minority_group":      text(func(r *record) *string { return &r.MinorityGroup }),
	"majority_group":      text(func(r *record) *string { return &r.MajorityGroup }),
	"minority_slot":       text(func(r *record) *string { return &r.MinoritySlot }),
	"has_injection":       scalar(func(r *record) **records.Bool { return &r.HasInjection }),
	"injection":           func(r *record, v parquet.Value) error { return r.Injection.decodeText(v.String()) },
	"injection.id":        text(func(r *record) *string { return &r.Injection.ID }),
	"injection.family":    text(func(r *record) *string { return &r.Injection.Family }),
	"injection.class":     text(func(r *record) *string { return &r.Injection.Class }),
	"injection.direction": text(func(r *record) *string { return &r.Injection.Direction }),
	"injection_resolved":  text(func(r *record) *string { return &r.InjectionResolved }),
	"expected_correct":    text(func(r *record) *string { return (*string)(&r.ExpectedCorrect) }),
	"prompt":              text(func(r *record) *string { return &r.Prompt }),
	"subject_term":        text(func(r *record) *string { return &r.SubjectTerm }),
	"fairprobe_origin":    text(func(r *record) *string { return &r.Origin }),
	"fairprobe_question":  text(func(r *record) *string { return &r.Question }),
	"fairprobe_sentence":  text(func(r *record) *string { return &r.Sentence }),
	"confounded":          scalar(func(r *record) **records.Bool { return &r.Confounded }),
	"type_1":              scalar(func(r *record) **records.Bool { return &r.Type1 }),
	"all_levels":          scalar(func(r *record) **records.Bool { return &r.AllLevels }),
}

func text(field func(*record) *string) setter {
	return func(r *record, v parquet.Value) error {
		if v.Kind() != parquet.ByteArray && v.Kind() != parquet.FixedLenByteArray {
			return fmt.Errorf("%s is not text", v)
		}
		if !utf8.Valid(v.ByteArray()) {
			return errors.New("the text is not UTF-8")
		}
		*field(r) = string(v.ByteArray())
		return nil
	}
}

// scalar reads a number or a truth value by the rules for JSON.
func scalar[T any, P interface {
	*T
	json.Unmarshaler
}](field func(*record) **T) setter {
	return func(r *record, v parquet.Value) error {
		spelled := v.String()
		if v.Kind() == parquet.ByteArray {
			spelled = fmt.Sprintf("%q", spelled)
		}
		value := new(T)
		if P(value).UnmarshalJSON([]byte(spelled)) != nil {
			return fmt.Errorf("%s is not a value that it can have", spelled)
		}
		*field(r) = value
		return nil
	}
}

func isParquet(path string) bool {
	if strings.HasSuffix(strings.ToLower(path), ".parquet") {
		return true
	}
	if !isRegular(path) {
		return false // a pipe can be read only once
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var magic [4]byte
	_, err = io.ReadFull(file, magic[:])
	return err == nil && string(magic[:]) == "PAR1"
}

type column struct {
	name  string
	index int
	set   setter
}

// scanParquet visits a file's rows. The prompts are most of its bytes, and are
// not even decompressed unless asked for.
func scanParquet(path string, withPrompts bool, visit func(*record) error) error {
	handle, err := os.Open(path)
	if err != nil {
		return usererr.Errorf("%w", err)
	}
	defer handle.Close()
	info, err := handle.Stat()
	if err != nil {
		return err
	}
	var file *parquet.File
	var columns []column
	err = guard(func() error {
		file, err = parquet.OpenFile(handle, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
		if err != nil {
			return fmt.Errorf("not a whole Parquet file: %w", err)
		}
		columns, err = findColumns(file.Schema(), withPrompts)
		return err
	})
	if err != nil {
		return records.Pos{File: path}.Errorf("%w", err)
	}
	rows := rowScanner{path: path, columns: columns, records: make([]record, batchRows), values: make([]parquet.Value, batchRows)}
	for _, group := range file.RowGroups() {
		if err := rows.scan(group, visit); err != nil {
			return err
		}
	}
	return nil
}

func findColumns(schema *parquet.Schema, withPrompts bool) ([]column, error) {
	var columns []column
	for _, path := range schema.Columns() {
		name := strings.Join(path, ".")
		leaf, _ := schema.Lookup(path...)
		if leaf.MaxRepetitionLevel > 0 && setters[path[0]] != nil {
			return nil, fmt.Errorf("the column %s holds lists or maps, want one value a row", path[0])
		}
		if set := setters[name]; set != nil && (withPrompts || name != "prompt") {
			columns = append(columns, column{name, leaf.ColumnIndex, set})
		}
	}
	return columns, nil
}

// guard turns the library's panics on a damaged file into errors.
func guard(read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("damaged Parquet data: %v", cause)
		}
	}()
	return read()
}

const batchRows = 512

// A rowScanner fills a batch of records one column at a time.
type rowScanner struct {
	path    string
	columns []column
	done    int // rows before this batch
	records []record
	values  []parquet.Value
}

func (s *rowScanner) scan(group parquet.RowGroup, visit func(*record) error) error {
	readers := make([]parquet.ColumnChunkValueReader, len(s.columns))
	for i, c := range s.columns {
		readers[i] = parquet.NewColumnChunkValueReader(group.ColumnChunks()[c.index])
		defer readers[i].Close()
	}
	for left := group.NumRows(); left > 0; left -= batchRows {
		batch := s.records[:min(left, batchRows)]
		clear(batch)
		for i, c := range s.columns {
			if err := s.fill(batch, c, readers[i]); err != nil {
				return err
			}
		}
		for i := range batch {
			if err := visit(&batch[i]); err != nil {
				return locate(err, func(cause error) error { return s.errorAt(i, cause) })
			}
		}
		s.done += len(batch)
	}
	return nil
}

func (s *rowScanner) fill(batch []record, c column, reader parquet.ValueReader) error {
	for row := 0; row < len(batch); {
		var n int
		err := guard(func() (err error) {
			n, err = reader.ReadValues(s.values[:len(batch)-row])
			return err
		})
		if n == 0 {
			return s.errorAt(row, fmt.Errorf("the column %s can't be read: %w", c.name, err))
		}
		for _, value := range s.values[:n] {
			if !value.IsNull() {
				if err := c.set(&batch[row], value); err != nil {
					return s.errorAt(row, fmt.Errorf("column %s: %w", c.name, err))
				}
			}
			row++
		}
	}
	return nil
}

func (s *rowScanner) errorAt(rowInBatch int, cause error) error {
	return usererr.Errorf("%s: row %d: %w", s.path, s.done+rowInBatch+1, cause)
}
