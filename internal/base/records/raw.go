package records

import (
	"encoding/json"
	"errors"
	"io"
	"iter"
)

// RawJSON is JSON for a caller that decodes the objects itself, with Decode.
// Each is unchecked, and valid only until the next.
func RawJSON(path string) iter.Seq2[Record[json.RawMessage], error] {
	return func(yield func(Record[json.RawMessage], error) bool) {
		text, err := Open(path)
		if err != nil {
			yield(Record[json.RawMessage]{}, err)
			return
		}
		defer text.Close()
		for objects := newSplitter(path, text); ; {
			object, pos, err := objects.next()
			if errors.Is(err, io.EOF) || !yield(Record[json.RawMessage]{Pos: pos, Value: object}, err) || err != nil {
				return
			}
		}
	}
}

// Decode decodes an object of RawJSON, and words an error as JSON does.
func Decode[T any](object Record[json.RawMessage], into *T) error {
	return unmarshal(object.Pos, object.Value, into)
}
