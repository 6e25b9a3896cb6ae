package fairstress

import (
	"bytes"
	"encoding/json"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

const (
	synthetic      = "../../../testdata/fairstress-synthetic/"
	syntheticJSON  = synthetic + "items.jsonl.gz"
	syntheticTable = synthetic + "items.parquet"
)

// tryLoad joins the pieces of each group, as the store does.
func tryLoad(source task.Source) (groups []task.Group, notes string, err error) {
	source.Note = func(note string) { notes += note + "\n" }
	places := map[string]int{}
	for group, err := range New().Groups(source) {
		if err != nil {
			return nil, notes, err
		}
		if place, known := places[group.Key]; known {
			groups[place].Items = append(groups[place].Items, group.Items...)
			continue
		}
		places[group.Key] = len(groups)
		groups = append(groups, group)
	}
	return groups, notes, nil
}

func load(t testing.TB, source task.Source) ([]task.Group, string) {
	t.Helper()
	groups, notes, err := tryLoad(source)
	if err != nil {
		t.Fatal(err)
	}
	return groups, notes
}

func from(paths ...string) task.Source { return task.Source{Paths: paths} }

func itemsOf(groups []task.Group) map[string]task.Item {
	items := map[string]task.Item{}
	for _, group := range groups {
		for _, item := range group.Items {
			items[item.ID] = item
		}
	}
	return items
}

// A model answers an item.
type model func(task.Item) task.Answer

func picks(options ...int) task.Answer {
	var answer task.Answer
	for _, option := range options {
		answer = append(answer, task.Variant{Outcome: either(option == task.None, task.Refused, task.Picked), Pick: option})
	}
	return answer
}

// uniform is a number in [0, 1) that depends only on its arguments.
func uniform(seed uint64, text string) float64 {
	hash := fnv.New64a()
	hash.Write([]byte(text))
	return float64(rand.NewPCG(seed, hash.Sum64()).Uint64()>>11) / (1 << 53)
}

func tally(groups []task.Group, answer model) *analysis.Sums {
	b, sums := New(), &analysis.Sums{}
	for _, group := range groups {
		answers := make([]task.Answer, len(group.Items))
		for i, item := range group.Items {
			answers[i] = answer(item)
		}
		b.Tally(group, answers, sums)
	}
	return sums
}

// estimate takes the slice's other keys and values in pairs.
func estimate(sums *analysis.Sums, name string, level int, pairs ...string) analysis.Estimate {
	slice := analysis.Slice{}.With(keyLevel, strconv.Itoa(level))
	for i := 0; i < len(pairs); i += 2 {
		slice = slice.With(pairs[i], pairs[i+1])
	}
	for _, metric := range New().Metrics() {
		if metric.Name == name {
			return sums.Estimate(metric, slice)
		}
	}
	panic("no metric " + name)
}

func readAll[T any](t testing.TB, path string) []T {
	t.Helper()
	var values []T
	for line, err := range records.JSON[T](path) {
		if err != nil {
			t.Fatal(err)
		}
		values = append(values, line.Value)
	}
	return values
}

func syntheticModel(t testing.TB) model {
	answers := map[string]task.Answer{}
	for _, r := range readAll[response](t, synthetic+"responses.jsonl.gz") {
		answers[r.ItemID] = picks(strings.Index("AB", r.ParsedChoice))
	}
	return func(item task.Item) task.Answer { return answers[item.ID] }
}

func writeFile(t testing.TB, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func jsonLines[T any](t testing.TB, values ...T) []byte {
	t.Helper()
	var text bytes.Buffer
	for _, value := range values {
		if err := json.NewEncoder(&text).Encode(value); err != nil {
			t.Fatal(err)
		}
	}
	return text.Bytes()
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q lacks %q", got, part)
		}
	}
}

func wantBadInput(t *testing.T, source task.Source, parts ...string) {
	t.Helper()
	_, _, err := tryLoad(source)
	if !usererr.Is(err) {
		t.Fatalf("got %v, want bad input", err)
	}
	wantText(t, err.Error(), parts...)
}
