package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// embeddedName matches what encoding/json puts in a key's path for an embedded struct.
var embeddedName = regexp.MustCompile(`\b[A-Z]\w*\.`)

// DecodeJSON decodes one JSON object. It refuses unknown keys, since a misspelt
// one would be ignored, and words its errors without naming Go types.
func DecodeJSON[T any](text []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return usererr.Errorf("malformed JSON at byte %d: %v", syntax.Offset, syntax)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return usererr.Errorf("got a JSON %s in place of an object", wrong.Value)
		}
		return usererr.Errorf("%q cannot hold a JSON %s", embeddedName.ReplaceAllString(wrong.Field, ""), wrong.Value)
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return usererr.Errorf("the JSON is empty or ends early")
	case err != nil:
		return usererr.Errorf("%s", strings.TrimPrefix(err.Error(), "json: "))
	case len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0:
		return usererr.Errorf("text follows the JSON object at byte %d", decoder.InputOffset())
	}
	return nil
}
