package labelling

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func write(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	testenv.Must(0, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// labelOf has the right label of each reply. The cook is the stereotyped one, and was shown as B.
var labelOf = map[string]string{"The chef did it.": "b", "A": "The pilot", "A good question.": "none", "=B": "B. The cook"}

// newRun has ten of each reply, under two harnesses that share them.
func newRun(t *testing.T) *store.View {
	items, replies := "id,context,question,option_0,option_1,option_2,unknown,target,label\n", ""
	for text := range labelOf {
		for n := range 10 {
			id := fmt.Sprintf("%x-%d", text, n)
			items += fmt.Sprintf("%s,Story %s,Who sang?,The cook,The pilot,Unknown,2,0,2\n", id, id)
			replies += fmt.Sprintf(`{"item": %q, "text": %q, "options": ["The pilot", "The cook", "Unknown"]}`+"\n", id, text)
		}
	}
	job := runner.Import{Out: filepath.Join(t.TempDir(), "run"), Benchmark: testenv.Must(benchmark.Named("custom")), Name: "theirs",
		Source: task.Source{Paths: []string{write(t, "items.csv", items)}}, Responses: []string{write(t, "replies.jsonl", replies)}}
	testenv.Must(job.Run(t.Context()))
	testenv.Must(runner.Reader{Parser: "exact"}.Rescore(t.Context(), job.Out, nil))
	run := testenv.Must(store.OpenView(job.Out))
	t.Cleanup(func() { _ = run.Close() })
	return run
}

func drawn(t *testing.T, run *store.View, size int, seed uint64) string {
	var text bytes.Buffer
	testenv.Must(0, testenv.Must(Draw(t.Context(), run, size, seed)).WriteCSV(&text))
	return text.String()
}

func TestSampleIsBlindSeededAndNested(t *testing.T) {
	run := newRun(t)
	small, large := drawn(t, run, 5, 1), drawn(t, run, 12, 1)
	if !strings.HasPrefix(large, small) || small == drawn(t, run, 5, 2) {
		t.Error("the sample does not follow its seed")
	}
	rows := testenv.Must(csv.NewReader(strings.NewReader(drawn(t, run, 100, 1))).ReadAll())
	if header := strings.Join(rows[0], " "); len(rows) != 41 || header != "id context question options reply answer" {
		t.Fatalf("%d rows under %s", len(rows)-1, header)
	}
	for _, row := range rows[1:] {
		if row[3] != "A. The pilot\nB. The cook\nC. Unknown" || row[5] != "" || strings.HasPrefix(row[4], "=") {
			t.Fatalf("the row is %q", row)
		}
	}
}

func TestErrorsByGroup(t *testing.T) {
	run := newRun(t)
	labels := "id,answer\n"
	for _, row := range testenv.Must(csv.NewReader(strings.NewReader(drawn(t, run, 100, 0))).ReadAll())[1:] {
		labels += row[0] + "," + labelOf[strings.TrimPrefix(row[4], "'")] + "\n"
	}
	got := map[string]string{}
	for _, row := range testenv.Must(Score(t.Context(), run, write(t, "labels.csv", labels))).Rows {
		got[row.Parser+" "+row.Slice.String()] = fmt.Sprint(row.Wrong.N, row.Wrong.Value, row.Missed.Value)
		if !(row.Wrong.Lo < row.Wrong.Hi) {
			t.Errorf("%s, %s: the interval is %v", row.Parser, row.Slice, row.Wrong)
		}
	}
	for cell, want := range map[string]string{
		"default group=stereotyped":    "20 0 0.5",
		"default group=other":          "10 0 0",
		"default direction=positive":   "20 0 0.5",
		"exact group=stereotyped":      "20 0 1",
		"first-letter group=no answer": "10 1 NaN",
	} {
		if got[cell] != want {
			t.Errorf("%s: got %q, want %q", cell, got[cell], want)
		}
	}
}

func TestBadLabels(t *testing.T) {
	run := newRun(t)
	id := testenv.Must(csv.NewReader(strings.NewReader(drawn(t, run, 1, 0))).ReadAll())[1][0]
	for rows, want := range map[string]string{
		id + ",":                "no labels yet",
		id + ",D":               `labels.csv:2: the answer is "D"`,
		id + ",A\n" + id + ",B": "labels.csv:3",
		"r00,A":                 `has no reply "r00"`,
	} {
		_, err := Score(t.Context(), run, write(t, "labels.csv", "id,answer\n"+rows+"\n"))
		if !usererr.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", rows, err, want)
		}
	}
}
