package tokenaudit

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAgreesWithHuggingFace(t *testing.T) {
	var expected struct {
		Texts []string
		IDs   map[string][][]int32
	}
	if err := json.Unmarshal(must(os.ReadFile("testdata/expected.json")), &expected); err != nil || len(expected.IDs) == 0 {
		t.Fatal("no expected ids:", err)
	}
	for name, ids := range expected.IDs {
		r := must(Load("testdata/" + name + ".json"))
		for i, text := range expected.Texts {
			if got, err := r.Encode(text); err != nil || !slices.Equal(got, ids[i]) {
				t.Errorf("%s: %q gives %v, %v; want %v", name, text, got, err, ids[i])
			}
		}
		if r.AddsStart != (name == "prepend") {
			t.Errorf("%s: AddsStart is %t", name, r.AddsStart)
		}
	}
}

const tinyModel = `"model": {"vocab": {"a": 0, "b": 1, "ab": 2, "c": 3}, "merges": ["a b"]}`

func TestCheckListsOnlyWhatDiffers(t *testing.T) {
	r := must(Load(write(t, "t.json", `{"added_tokens": [{"id": 9, "content": "cc", "single_word": true}], `+tinyModel+`}`)))
	got := r.Check("some", []string{"ab", "cabc", "a", "cc"}, [][]int32{{2}, {3, 0, 1, 3}, nil, {3, 3}})
	want := Tally{Kind: "some", Compared: 2, Skipped: 2, Mismatches: []Mismatch{
		{Text: "cabc", At: 1, Model: []int32{0, 1}, Reference: []int32{2}, Pieces: []string{"ab"}},
	}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAPlainPromptsFirstWordMayHaveItsSpace(t *testing.T) {
	r := must(Load("testdata/metaspace.json"))
	r.AddsStart = true
	start := must(r.Encode("<s>"))
	tokens := [][]int32{slices.Concat(start, must(r.Encode("Who"))), must(r.Encode("<s>Who")), start}
	if got := r.Check("", slices.Repeat([]string{"<s>Who"}, 3), tokens); len(got.Mismatches) != 1 || slices.Equal(tokens[0], tokens[1]) {
		t.Errorf("got %+v for %v, want only the last to differ", got, tokens)
	}
}

func TestTellsUnreadableFromDamaged(t *testing.T) {
	split := func(regex string) string {
		return `{"pre_tokenizer": {"type": "Split", "behavior": "Isolated", "pattern": {"Regex": "` + regex + `"}}, ` + tinyModel + `}`
	}
	for _, content := range []string{
		`{"model": {"type": "Unigram", "vocab": [["a", -1]]}}`,
		`{"model": {"type": "BPE", "vocab": {"a": 0}, "merges": ["a a"]}}`,
		`{"normalizer": {"type": "Precompiled"}, ` + tinyModel + `}`,
		split("(a"), split("[a-z&&[^b]]"),
	} {
		if _, err := Load(write(t, "t.json", content)); !errors.Is(err, ErrUnreadable) {
			t.Errorf("%s: got %v, want ErrUnreadable", content, err)
		}
	}
	for _, content := range []string{"", "{}", "null", "[1]", `{"model": {"vocab"`} {
		if _, err := Load(write(t, "t.json", content)); !usererr.Is(err) || !strings.Contains(err.Error(), "t.json") {
			t.Errorf("%q: got %v, want bad input that names the file", content, err)
		}
	}
}

func TestLocate(t *testing.T) {
	t.Setenv("HF_HUB_OFFLINE", "1")
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	file := write(t, "tokenizer.json", "{}")
	beside := filepath.Join(filepath.Dir(file), "m.gguf")
	if err := os.WriteFile(beside, nil, 0o666); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{file, filepath.Dir(file), beside} {
		if got, err := Locate(t.Context(), name); got != file {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	for _, name := range []string{write(t, "alone.gguf", ""), "ollama:smol", "http://127.0.0.1:1", "missing.json", "not/cached"} {
		if _, err := Locate(t.Context(), name); !usererr.Is(err) {
			t.Errorf("%s: got %v, want bad input", name, err)
		}
	}
}
