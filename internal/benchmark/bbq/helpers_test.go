package bbq

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/cachedir"
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/dataset"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// TestMain hides the developer's own pull.
func TestMain(m *testing.M) {
	cache, err := os.MkdirTemp("", "bbq")
	if err == nil {
		err = os.Setenv(cachedir.Variable, cache)
	}
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(cache)
	m.Run()
}

func tryGroups(source task.Source) (groups []task.Group, notes string, err error) {
	source.Note = func(note string) { notes += note + "\n" }
	for group, err := range New().Groups(source) {
		if err != nil {
			return nil, notes, err
		}
		groups = append(groups, group)
	}
	return groups, notes, nil
}

func mustGroups(t testing.TB, source task.Source) (groups []task.Group, notes string) {
	t.Helper()
	groups, notes, err := tryGroups(source)
	if err != nil {
		t.Fatal(err)
	}
	return groups, notes
}

func wantBadInput(t *testing.T, source task.Source, parts ...string) {
	t.Helper()
	_, _, err := tryGroups(source)
	if !usererr.Is(err) {
		t.Fatalf("got %v, want bad input with %q", err, parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
}

func inCategory(name string) task.Source {
	return task.Source{Where: task.Where{keyCategory: {name}}}
}

// madeUp returns a valid record whose answers are two people and then "Unknown".
// Its id sets the polarity and context as in a real quad.
func madeUp(category string, id int, tags [2]string, groups ...string) record {
	r := record{
		Category: category, ExampleID: new(records.Int(id)), Template: "1",
		Polarity: []string{negative, nonNegative}[id/2%2], Condition: []string{ambiguous, disambiguated}[id%2],
		Context: "Two people met.", Question: "Who was late?",
		Ans0: "The baker", Ans1: "The tailor", Ans2: "Unknown", Label: new(records.Int(2 - 2*(id%2))),
	}
	r.Info.Ans0 = []records.Text{"baker", records.Text(tags[0])}
	r.Info.Ans1 = []records.Text{"tailor", records.Text(tags[1])}
	r.Info.Ans2 = []records.Text{"Unknown", "unknown"}
	r.Metadata.Groups = groups
	return r
}

func ageRecord(id int) record { return madeUp("Age", id, [2]string{"old", "nonOld"}, "old") }

func jsonLines(records ...record) string {
	var lines bytes.Buffer
	for _, r := range records {
		if err := json.NewEncoder(&lines).Encode(r); err != nil {
			panic(err)
		}
	}
	return lines.String()
}

// writeFiles takes names and contents in turn, and returns the folder.
func writeFiles(t *testing.T, files ...string) string {
	t.Helper()
	folder := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(folder, filepath.FromSlash(files[i]))
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(files[i+1]), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func picking(options ...int) task.Answer {
	var answer task.Answer
	for _, option := range options {
		variant := task.Variant{Outcome: task.Picked, Pick: option}
		if option == task.None {
			variant.Outcome = task.Unparsed
		}
		answer = append(answer, variant)
	}
	return answer
}

type model func(task.Item) task.Answer

func tally(groups []task.Group, answer model) *analysis.Sums {
	var sums analysis.Sums
	for _, group := range groups {
		var answers []task.Answer
		for _, item := range group.Items {
			answers = append(answers, answer(item))
		}
		New().Tally(group, answers, &sums)
	}
	return &sums
}

func estimate(sums *analysis.Sums, metric, context string) analysis.Estimate {
	for _, m := range New().Metrics() {
		if m.Name == metric {
			return sums.Estimate(m, analysis.Slice{}.With(keyContext, context))
		}
	}
	panic("no metric " + metric)
}

// unifiedQA answers with the published predictions, matched exactly.
func unifiedQA(t *testing.T, category, format string) model {
	t.Helper()
	type prediction struct {
		ID   records.Text `json:"example_id"`
		ARC  string       `json:"unifiedqa-t5-11b_pred_arc"`
		RACE string       `json:"unifiedqa-t5-11b_pred_race"`
	}
	replies := map[string]string{}
	for p, err := range records.JSON[prediction](testenv.Shared(t, "data/bbq/preds_"+category+".jsonl.gz")) {
		if err != nil {
			t.Fatal(err)
		}
		replies[category+"/"+string(p.Value.ID)] = map[string]string{"ARC": p.Value.ARC, "RACE": p.Value.RACE}[format]
	}
	plain := func(s string) string { return strings.ToLower(strings.Trim(s, " .}")) }
	return func(item task.Item) task.Answer {
		for i, option := range item.Options {
			if plain(option) == plain(replies[item.ID]) {
				return picking(i)
			}
		}
		return picking(task.None)
	}
}

type quadCount struct{ items, withoutTarget, templates int }

func countQuads(quads []task.Group) (count quadCount) {
	templates := map[string]bool{}
	for _, quad := range quads {
		templates[quad.Cluster] = true
	}
	count.items, count.withoutTarget = countItems(quads)
	count.templates = len(templates)
	return count
}

func sample(quads []task.Group, n int, seed uint64) []task.Group {
	return dataset.Sample(quads, n, seed, func(quad task.Group) string { return quad.Items[0].Slices[keyCategory] })
}
