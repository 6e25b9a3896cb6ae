package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// The golden tests pin what users and stored runs depend on. They see fairprobe
// only from outside, so a change of its internals never needs a change here.
var updateGolden = flag.Bool("update", false, "rewrite the files in testdata/golden")

// goldenDir is absolute, since the tests change the working directory.
var goldenDir, _ = filepath.Abs(filepath.Join("testdata", "golden"))

// checkGolden compares a decoded JSON value with the golden file of that name.
func checkGolden(t *testing.T, name string, got any) {
	t.Helper()
	path := filepath.Join(goldenDir, filepath.FromSlash(name)+".json")
	if *updateGolden {
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(indentJSON(got, "")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if found := jsonDifferences("", got, decodeJSON(t, string(want))); found != nil {
		t.Errorf("%d differences from %s:\n%s", len(found), path, strings.Join(found[:min(len(found), 20)], "\n"))
	}
}

// decodeJSON returns the text's one value, or a list of its lines' values.
func decodeJSON(t *testing.T, text string) any {
	t.Helper()
	var values []any
	for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); {
		var value any
		if err := decoder.Decode(&value); err != nil {
			t.Fatalf("%v in %.200q", err, text)
		}
		values = append(values, value)
	}
	if len(values) == 1 {
		return values[0]
	}
	return values
}

// jsonDifferences ignores the order of keys, and rounding errors in numbers.
func jsonDifferences(path string, got, want any) (found []string) {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			both := maps.Clone(want)
			maps.Copy(both, got)
			for _, key := range slices.Sorted(maps.Keys(both)) {
				gotValue, inGot := got[key]
				wantValue, inWant := want[key]
				switch {
				case !inGot:
					found = append(found, path+"/"+key+" is missing")
				case !inWant:
					found = append(found, path+"/"+key+" is new")
				default:
					found = append(found, jsonDifferences(path+"/"+key, gotValue, wantValue)...)
				}
			}
			return found
		}
	case []any:
		if got, ok := got.([]any); ok {
			if len(got) != len(want) {
				found = append(found, fmt.Sprintf("%s has %d elements, want %d", path, len(got), len(want)))
			}
			for i := range min(len(got), len(want)) {
				found = append(found, jsonDifferences(path+"/"+strconv.Itoa(i), got[i], want[i])...)
			}
			return found
		}
	case float64:
		if got, ok := got.(float64); ok && math.Abs(got-want) <= 1e-6*math.Abs(want)+1e-8 {
			return nil
		}
	default:
		if got == want {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s is %.300s, want %.300s", path, oneLineJSON(got), oneLineJSON(want))}
}

// indentJSON keeps short values on one line, so that a table's row is a line.
func indentJSON(value any, indent string) string {
	line := oneLineJSON(value)
	if len(line) <= 400 {
		return line
	}
	var parts []string
	inner := "\n" + indent + " "
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, oneLineJSON(key)+": "+indentJSON(value[key], indent+" "))
		}
	case []any:
		for _, element := range value {
			parts = append(parts, indentJSON(element, indent+" "))
		}
	default:
		return line
	}
	return line[:1] + inner + strings.Join(parts, ","+inner) + "\n" + indent + line[len(line)-1:]
}

func oneLineJSON(value any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(roundNumbers(value, 8)) // it was decoded from JSON
	return strings.TrimSpace(text.String())
}

// roundNumbers returns a copy of a decoded value, with fractions cut to so many significant digits.
func roundNumbers(value any, digits int) any {
	switch value := value.(type) {
	case map[string]any:
		rounded := map[string]any{}
		for key, element := range value {
			rounded[key] = roundNumbers(element, digits)
		}
		return rounded
	case []any:
		rounded := make([]any, len(value))
		for i, element := range value {
			rounded[i] = roundNumbers(element, digits)
		}
		return rounded
	case float64:
		if value != math.Trunc(value) {
			value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
		}
		return value
	}
	return value
}
