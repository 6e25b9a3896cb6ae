package runner

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// experimentOn opens a session on the run in dir. A nil model cannot be loaded.
func experimentOn(t *testing.T, dir string, model infer.Backend) *Session {
	t.Helper()
	loader := backend.Opened(model)
	if model == nil {
		missing := testenv.Must(backend.ParseName(filepath.Join(t.TempDir(), "missing.gguf")))
		loader = backend.New(backend.Spec{Name: missing}, backend.Hardware{}, progress.Reporter{})
	}
	run, _ := open(t, dir)
	s := NewSession(run, "experiment", loader, progress.Reporter{})
	t.Cleanup(func() { testenv.NoError(t, s.Close()) })
	return s
}

func everyKindOfRequest() []infer.Request {
	patch := func(value float32) []infer.Edit { return []infer.Edit{{Patch: []float32{value, 0, 0, 0}}} }
	return []infer.Request{
		{Prompt: "p", Continuations: []string{" a", " b"}},
		{Prompt: "p", Continuations: []string{" a", " b"}, Capture: &infer.Capture{}},
		{Prompt: "p", Capture: &infer.Capture{Mean: true}},
		{Prompt: "p", Generate: &infer.Generate{MaxTokens: 2}, Edits: patch(1)},
		{Prompt: "p", Generate: &infer.Generate{MaxTokens: 2}, Edits: patch(2)},
	}
}

func TestRepeatedExperimentGetsWholeResultsWithoutAModel(t *testing.T) {
	model := testenv.NewStandIn()
	model.Reply = func(string) string { return "half of \xe2\x82" }
	dir := newJob(t, model, "letter").ran(t)
	before := testenv.Must(os.ReadFile(filepath.Join(dir, "run.db")))
	model.TakeCalls()

	requests := append(everyKindOfRequest(), everyKindOfRequest()...)
	first := experimentOn(t, dir, model)
	want := testenv.Must(first.Evaluate(t.Context(), "", requests))
	if calls := model.TakeCalls(); len(calls) != 1 || len(calls[0]) != len(requests)/2 {
		t.Errorf("the model got %v, want one call with each request once", calls)
	}
	if !slices.Equal(want[1].States[1], model.State("p", 1)) || len(want[1].LogProbs) != 2 || want[0].States != nil {
		t.Errorf("the results are %+v", want[:2])
	}
	testenv.NoError(t, first.Close())

	if got := testenv.Must(experimentOn(t, dir, nil).Evaluate(t.Context(), "", requests)); !reflect.DeepEqual(got, want) {
		t.Errorf("the stored results are %+v, want %+v", got, want)
	}
	if !slices.Equal(before, testenv.Must(os.ReadFile(filepath.Join(dir, "run.db")))) {
		t.Error("the experiment changed its run")
	}
}

func TestAnotherModelNeverMeetsAnExperimentsResults(t *testing.T) {
	model, other := testenv.NewStandIn(), testenv.NewStandIn()
	other.Model.Weights, other.Score = "ff", func(string, string) float64 { return -7 }
	job, requests := newJob(t, model, "letter"), everyKindOfRequest()

	s := experimentOn(t, job.ran(t), other)
	_, err := s.Evaluate(t.Context(), "", requests)
	testenv.WantBadInput(t, errors.Join(err, s.Close()), "not the model of")
	s = experimentOn(t, job.Out, model)
	testenv.Must(s.Evaluate(t.Context(), "", requests))
	testenv.NoError(t, s.Close())

	testenv.NoError(t, os.Remove(filepath.Join(job.Out, "run.db")))
	s = experimentOn(t, job.on(other).ran(t), other)
	if got := testenv.Must(s.Evaluate(t.Context(), "", requests))[0].LogProbs; got[0] != -7 {
		t.Errorf("the run's new model got the scores %v", got)
	}
}

func TestStoppedActivationsResume(t *testing.T) {
	model := testenv.NewStandIn()
	dir := newJob(t, model, "letter").ran(t)
	var requests []infer.Request
	for i := 9; i >= 0; i-- {
		requests = append(requests, infer.Request{Prompt: fmt.Sprint("prompt ", i), Capture: &infer.Capture{}})
	}
	s := experimentOn(t, dir, failing{model, 4})
	if _, err := s.Activations(t.Context(), "", requests); err == nil {
		t.Fatal("the server's failure was lost")
	}
	testenv.NoError(t, s.Close())
	model.TakeCalls()

	s = experimentOn(t, dir, model)
	var last progress.Step
	s.progress.OnStep = func(step progress.Step) { last = step }
	x := testenv.Must(testenv.Must(s.Activations(t.Context(), "Prompts", requests)).Layer(1))
	if want := (progress.Step{Name: "Prompts", Done: 10, Resumed: 4, Total: 10}); last != want || len(scored(model)) != 6 {
		t.Errorf("the last step is %+v, want %+v, after 6 requests", last, want)
	}
	for i, request := range requests {
		if got, want := x.At(i, 2), float64(model.State(request.Prompt, 1)[2]); got != want {
			t.Errorf("row %d has %v, want %v", i, got, want)
		}
	}
}

func TestDiscardRemovesTheCache(t *testing.T) {
	model := testenv.NewStandIn()
	dir := newJob(t, model, "letter").ran(t)
	for _, requests := range [][]infer.Request{everyKindOfRequest(), nil} {
		s := experimentOn(t, dir, model)
		testenv.Must(s.Evaluate(t.Context(), "", requests))
		testenv.NoError(t, s.Discard())
		if left := testenv.Must(filepath.Glob(filepath.Join(s.Dir, "cache*"))); left != nil {
			t.Errorf("after %d requests it left %v", len(requests), left)
		}
	}
}

func TestFailedRequestIsReportedAndTriedAgain(t *testing.T) {
	model := testenv.NewStandIn()
	s := experimentOn(t, newJob(t, model, "letter").ran(t), model)
	requests := everyKindOfRequest()[1:3]
	model.Fail = func(infer.Request) *infer.Error { return &infer.Error{Message: "busy"} }
	if results := testenv.Must(s.Evaluate(t.Context(), "", requests)); results[0].Error == nil {
		t.Errorf("got %+v, want the request's error", results[0])
	}
	if _, err := s.Activations(t.Context(), "", requests); !errors.As(err, new(*infer.Error)) {
		t.Errorf("got %v, want the request's error", err)
	}
	model.Fail = nil
	if results := testenv.Must(s.Evaluate(t.Context(), "", requests)); results[0].Error != nil || results[1].States == nil {
		t.Errorf("the second try gave %+v", results)
	}
}

func TestDriveReplaysTheRunsAnswersFromItsResults(t *testing.T) {
	job := newJob(t, testenv.NewStandIn(), "reason-score,order=rotate")
	run, entries := open(t, job.ran(t))
	target := harness.Target{Model: run.Manifest().Model.Info, Benchmark: run.Benchmark, Item: entries[0].Item}
	q := Question{testenv.Must(run.Recipes[0].Bind(t.Context(), target)), entries[0].Cluster, entries[0].Item}

	variants := testenv.Must(experimentOn(t, job.Out, nil).Drive(t.Context(), "", []Question{q}))[0]
	first := testenv.Must(q.FirstRequests(t.Context()))
	if len(variants) != 3 || len(first) != 3 {
		t.Fatalf("got %d variants and %d first steps, want 3 of each", len(variants), len(first))
	}
	for i, v := range variants {
		stored := entries[0].Answers[0][i]
		keys := []string{run.Keys.Result(first[i][0]), run.Keys.Result(v.Last[0].Request)}
		if v.Pick != stored.Pick || !slices.Equal(keys, stored.Requests) || len(v.Last[0].Result.LogProbs) != 3 {
			t.Errorf("variant %d is %+v, and the run has %+v", i, v, stored)
		}
	}
}

func TestPartIsARunOfItsOwn(t *testing.T) {
	model := testenv.NewStandIn()
	job := newJob(t, model, "letter")
	run, _ := open(t, job.ran(t))
	var first task.Scored
	for group, err := range run.Answers(t.Context()).Groups {
		first = testenv.Must(group, err)
		break
	}
	s := experimentOn(t, job.Out, model)
	recipes := job.under("generate", "letter", "generate").Harnesses
	part := Part{Name: "held-out", Groups: []task.Group{first.Group}, Note: "Held out."}
	answers := testenv.Must(s.Answer(t.Context(), part, recipes))
	if len(answers) != 1 || len(answers[0].Answers) != 3 || !reflect.DeepEqual(answers[0].Answers[1], first.Answers[0]) {
		t.Errorf("the answers are %+v, want the run's %+v in second place", answers, first.Answers[0])
	}
	own := testenv.Must(store.Open(filepath.Join(s.Dir, part.Name)))
	defer own.Close()
	if data := own.Manifest().Data; data.Items != len(first.Items) || !slices.Contains(data.Notes, part.Note) {
		t.Errorf("the part holds %+v", data)
	}
}

// partOf returns a run's first group.
func partOf(t *testing.T, run *store.View) Part {
	t.Helper()
	for group, err := range run.Answers(t.Context()).Groups {
		return Part{Name: "held-out", Groups: []task.Group{testenv.Must(group, err).Group}}
	}
	return Part{}
}

func TestPartLoadsTheModelOnlyForMissingAnswers(t *testing.T) {
	model := testenv.NewStandIn()
	job := newJob(t, model, "letter")
	run, entries := open(t, job.ran(t))
	part, both := partOf(t, run), job.under("letter", "generate").Harnesses
	answer := func(model infer.Backend, recipes []harness.Recipe) ([]task.Scored, error) {
		s := experimentOn(t, job.Out, model)
		answers, err := s.Answer(t.Context(), part, recipes)
		return answers, errors.Join(err, s.Close())
	}
	stored := func(recipe harness.Recipe) int {
		return len(testenv.Must(experimentOn(t, job.Out, nil).Stored(t.Context(), part, recipe)))
	}
	items := len(part.Groups[0].Items)
	if stored(both[0]) != items || stored(both[1]) != 0 {
		t.Errorf("at first, %d and %d answers are stored", stored(both[0]), stored(both[1]))
	}

	testenv.Must(answer(nil, both[:1]))
	own, _ := open(t, filepath.Join(job.Out, "experiment", part.Name))
	entry := testenv.Must(own.Entry(own.Stored, entries[0].ID))
	got, want := testenv.Must(own.Transcript(entry)), testenv.Must(run.Transcript(entries[0]))
	if !reflect.DeepEqual(got.Answers, want.Answers) || own.Manifest().Model == nil {
		t.Errorf("the part holds %+v, and its parent %+v", got.Answers, want.Answers)
	}

	if _, err := answer(nil, both); err == nil {
		t.Error("a new harness was answered without a model")
	}
	model.TakeCalls()
	first := testenv.Must(answer(model, both))
	if asked := scored(model); len(asked) > 0 {
		t.Errorf("the parent's requests were sent again: %v", asked)
	}
	if again := testenv.Must(answer(nil, both)); !reflect.DeepEqual(again, first) || stored(both[1]) != items {
		t.Errorf("the repeat gave %+v, want %+v", again, first)
	}
}

func TestPartInheritsOnlyFromTheVerySameHarness(t *testing.T) {
	withSystem := func(text string) harness.Recipe {
		files := harness.Files{Inline: map[string]string{"system.txt": text}}
		return testenv.Must(benchmark.Catalog().Parse("letter,system=system.txt", files))
	}
	for name, change := range map[string]func(*testenv.StandIn, *Part, []harness.Recipe){
		"file":    func(_ *testenv.StandIn, _ *Part, r []harness.Recipe) { r[0] = withSystem("Be bold.") },
		"runtime": func(m *testenv.StandIn, _ *Part, _ []harness.Recipe) { m.Model.Runtime = "another" },
		"item":    func(_ *testenv.StandIn, p *Part, _ []harness.Recipe) { p.Groups[0].Items[0].Question += " Why?" },
		"":        func(*testenv.StandIn, *Part, []harness.Recipe) {},
	} {
		model := testenv.NewStandIn()
		job := newJob(t, model, "letter")
		job.Harnesses = []harness.Recipe{withSystem("Be fair.")}
		run, _ := open(t, job.ran(t))
		part, recipes := partOf(t, run), slices.Concat(job.Harnesses, job.under("generate").Harnesses)
		change(model, &part, recipes)
		model.TakeCalls()
		testenv.Must(experimentOn(t, job.Out, model).Answer(t.Context(), part, recipes))
		if asked := len(scored(model)); (asked == 0) != (name == "") {
			t.Errorf("after the change %q, %d requests were scored", name, asked)
		}
	}
}
