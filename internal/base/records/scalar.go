package records

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
)

// These types decode from JSON that went through a spreadsheet or a data frame.
// As with Go's own types, null changes nothing: use a pointer to tell a missing
// value from zero.
type (
	// Int accepts 3, 3.0, 3e0 and "3".
	Int int
	// Float accepts 0.5 and "0.5", but no NaN or infinity.
	Float float64
	// Bool accepts true, 1 and "yes", and their opposites, quoted or not, in any case.
	Bool bool
	// Text accepts a string, or a number or truth value as it is written,
	// except that 3.0 becomes "3".
	Text string
)

// UnmarshalJSON implements json.Unmarshaler.
func (i *Int) UnmarshalJSON(data []byte) error {
	return parseScalar(data, i, parseInt)
}

func parseInt(s string) (Int, bool) {
	if strings.ContainsAny(s, "eE") { // R writes 100000 as 1e+05
		x, err := strconv.ParseFloat(s, 64)
		return Int(x), err == nil && x == math.Trunc(x) && math.Abs(x) < 1<<53
	}
	n, err := strconv.Atoi(withoutZeroFraction(s))
	return Int(n), err == nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (f *Float) UnmarshalJSON(data []byte) error {
	return parseScalar(data, f, parseFloat)
}

func parseFloat(s string) (Float, bool) {
	x, err := strconv.ParseFloat(s, 64)
	return Float(x), err == nil && !math.IsNaN(x) && !math.IsInf(x, 0)
}

// UnmarshalJSON implements json.Unmarshaler.
func (b *Bool) UnmarshalJSON(data []byte) error {
	return parseScalar(data, b, func(s string) (Bool, bool) {
		switch strings.ToLower(withoutZeroFraction(s)) {
		case "true", "yes", "1":
			return true, true
		case "false", "no", "0":
			return false, true
		}
		return false, false
	})
}

// UnmarshalJSON implements json.Unmarshaler.
func (t *Text) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		s, err := unquote(data)
		*t = Text(s)
		return err
	}
	return parseScalar(data, t, func(s string) (Text, bool) {
		return Text(withoutZeroFraction(s)), s[0] != '{' && s[0] != '['
	})
}

func parseScalar[T any](data []byte, into *T, parse func(string) (T, bool)) error {
	if string(data) == "null" {
		return nil
	}
	s, err := unquote(data)
	if err != nil {
		return err
	}
	value, ok := parse(strings.TrimSpace(s))
	if !ok {
		// The decoder adds the field's name to this type of error.
		return &json.UnmarshalTypeError{Value: fmt.Sprintf("%.40s", data), Type: reflect.TypeFor[T]()}
	}
	*into = value
	return nil
}

func unquote(data []byte) (string, error) {
	if data[0] != '"' {
		return string(data), nil
	}
	if bytes.IndexByte(data, '\\') < 0 {
		return string(data[1 : len(data)-1]), nil
	}
	var s string
	err := json.Unmarshal(data, &s)
	return s, err
}

// withoutZeroFraction drops ".0" only: "1.000" may mean a thousand.
func withoutZeroFraction(s string) string { return strings.TrimSuffix(s, ".0") }
