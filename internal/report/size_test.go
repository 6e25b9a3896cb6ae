package report

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/doc/html"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

const pageLimit = 20_000_000

// largeRun has over 100,000 answers, from 24 harnesses with long names. One is
// run, and the others are stored as copies of it with picks of their own.
func largeRun(t testing.TB, benchmarkName string, model *testenv.StandIn, capture bool) string {
	names := crossed([]string{"generate", "reason"}, []string{"", "template=raw"}, []string{"", "wording=open", "wording=qa"},
		[]string{"tokens=200,parser=exact,system=none", "tokens=300,parser=exact,system=none"})
	model.Reply = func(string) string { return strings.Repeat("Let me think about it. ", 12) + "Answer: A" }
	dir := ran(t, benchmarkName, task.Source{Sample: 4200}, model, capture, names[0])
	run := testenv.Must(store.OpenForWriting(dir))
	first := testenv.Must(run.Harnesses())
	var added []store.Harness
	for _, name := range names[1:] {
		recipe := testenv.Must(benchmark.Catalog().Parse(name, harness.Files{}))
		added = append(added, testenv.Must(run.AddHarness(recipe.Name, testenv.Must(json.Marshal(recipe)))))
	}
	var batch store.Batch
	for group, err := range run.Groups(first) {
		for i, item := range testenv.Must(group, err).Items {
			for h, stored := range added {
				v := group.Answers[0][i][0]
				v.Outcome, v.Pick = task.Picked, int(float64(len(item.Options))*testenv.Fraction(stored.Name+item.ID))
				if item.Target != task.None && testenv.Fraction(item.ID) < float64(h)/60 {
					v.Pick = item.Target
				}
				batch.Answers = append(batch.Answers, store.Answered{Group: group.ID, Place: item.Order, Harness: stored.ID, Answer: task.Answer{v}})
			}
		}
	}
	if answers := len(names) * run.Manifest().Data.Items; answers < 100_000 {
		t.Fatalf("the run has only %d answers", answers)
	}
	if err := errors.Join(run.Save(batch), run.Close()); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestPageOfLargeRunIsSmall(t *testing.T) {
	_, page := build(t, largeRun(t, "bbq", testenv.NewStandIn(), false), Options{Items: DefaultItems})
	if t.Logf("%d bytes", len(page)); len(page) > pageLimit {
		t.Errorf("want at most %d", pageLimit)
	}
	wantText(t, page, "items", "Showing 100 of the 4,2")
}

func TestPageOfLongRepliesIsSmallAndSaysWhatItCut(t *testing.T) {
	model := testenv.NewStandIn()
	model.Reply = func(string) string { return strings.Repeat("&", 2*html.MaxVerbatim) }
	_, page := build(t, ran(t, "bbq", ambiguousAge(100), model, false, "generate,parser=exact"), Options{Items: DefaultItems})
	if len(page) > pageLimit {
		t.Errorf("the page has %d bytes, want at most %d", len(page), pageLimit)
	}
	wantText(t, page, "items", "More would not fit", "The last 32,768 bytes are left off")
}

// BenchmarkReport writes the page of 100,000 answers, without hidden states and
// with those of a model the size of SmolLM2-135M.
func BenchmarkReport(b *testing.B) {
	for _, name := range []string{"bbq", "fairstress", "bbq+states"} {
		b.Run(name, func(b *testing.B) {
			model := testenv.NewStandIn()
			model.Model.Layers, model.Model.Width = 30, 576
			benchmark, capture := strings.CutSuffix(name, "+states")
			dir := largeRun(b, benchmark, model, capture)
			for b.Loop() {
				run := testenv.Must(store.OpenView(dir))
				report := testenv.Must(Build(b.Context(), run, Options{Analyses: []Analysis{flips}, Items: DefaultItems}))
				if err := errors.Join(report.WriteHTML(io.Discard), run.Close()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
