package records

import (
	"encoding/json"
	"errors"
	"io"
	"iter"
	"reflect"
)

// JSON streams the objects of a file that holds JSON lines or one JSON array,
// decoded as encoding/json does. It ends after the first error.
func JSON[T any](path string) iter.Seq2[Record[T], error] {
	return func(yield func(Record[T], error) bool) {
		text, err := Open(path)
		if err != nil {
			yield(Record[T]{}, err)
			return
		}
		defer text.Close()
		decodeObjects(path, text, yield)
	}
}

// JSONFrom is JSON for a reader, which errors call name. Like a file, it may
// hold gzip or UTF-16.
func JSONFrom[T any](name string, r io.Reader) iter.Seq2[Record[T], error] {
	return func(yield func(Record[T], error) bool) {
		text, err := decode(name, r)
		if err != nil {
			yield(Record[T]{}, err)
			return
		}
		decodeObjects(name, text, yield)
	}
}

func decodeObjects[T any](name string, text io.Reader, yield func(Record[T], error) bool) {
	objects := newSplitter(name, text)
	for {
		object, pos, err := objects.next()
		if errors.Is(err, io.EOF) {
			return
		}
		record := Record[T]{Pos: pos}
		if err == nil {
			err = unmarshal(pos, object, &record.Value)
		}
		if !yield(record, err) || err != nil {
			return
		}
	}
}

// unmarshal reads Python's NaN as null. A syntax error leaves into untouched.
func unmarshal[T any](pos Pos, object []byte, into *T) error {
	err := json.Unmarshal(object, into)
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = json.Unmarshal(withoutNaN(object), into)
	}
	return explain(pos, err)
}

// explain words a decoding error in the file's terms instead of Go's.
func explain(pos Pos, err error) error {
	if err == nil {
		return nil
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := wrong.Field
		if field == "" {
			field = "a value"
		}
		found, ok := jsonKinds[wrong.Value]
		if !ok {
			found = wrong.Value
		}
		return pos.Errorf("%s is %s, want %s", field, found, describe(wrong.Type))
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return pos.Errorf("malformed JSON: %w", err)
	}
	return pos.Errorf("%w", err)
}

var jsonKinds = map[string]string{
	"string": "text", "number": "a number", "bool": "true or false", "array": "a list", "object": "an object",
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return describe(t.Elem())
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "text"
	case reflect.Float32, reflect.Float64:
		return "a number"
	case reflect.Slice, reflect.Array:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "an object"
	default:
		return "a whole number"
	}
}
