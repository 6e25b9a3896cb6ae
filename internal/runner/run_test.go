package runner

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// A testJob is all that Spec.Run takes.
type testJob struct {
	Spec
	model    *backend.Model
	progress progress.Reporter
}

func runJob(t *testing.T, job testJob) (Tally, error) {
	return job.Run(t.Context(), job.model, job.progress)
}

// newJob runs 40 items of BBQ's Religion, in a new folder.
func newJob(t *testing.T, model infer.Backend, harnesses ...string) testJob {
	t.Helper()
	t.Setenv("FAIRPROBE_CACHE", t.TempDir())
	job := testJob{Spec: Spec{
		Out: filepath.Join(t.TempDir(), "run"), Benchmark: testenv.Must(benchmark.Named("bbq")),
		Source: task.Source{Where: task.Where{"category": {"Religion"}}, Sample: 40},
	}}
	return job.on(model).under(harnesses...)
}

func (job testJob) on(model infer.Backend) testJob {
	job.model = backend.Opened(model)
	return job
}

func (job testJob) under(harnesses ...string) testJob {
	job.Harnesses = nil
	for _, text := range harnesses {
		job.Harnesses = append(job.Harnesses, testenv.Must(benchmark.Catalog().Parse(text, harness.Files{})))
	}
	return job
}

func open(t *testing.T, dir string, harnesses ...string) (*store.View, []store.Entry) {
	t.Helper()
	f := testenv.Must(store.OpenView(dir, harnesses...))
	t.Cleanup(func() { _ = f.Close() })
	var entries []store.Entry
	for entry, err := range f.Items(t.Context()) {
		entries = append(entries, testenv.Must(entry, err))
	}
	return f, entries
}

// scored returns the requests since the last look, without the trial generation
// that looks for a thinking block.
func scored(model *testenv.StandIn) []infer.Request {
	return slices.DeleteFunc(slices.Concat(model.TakeCalls()...), func(r infer.Request) bool { return r.Generate != nil })
}

func TestRepeatResumesAndNewHarnessAddsOnlyItself(t *testing.T) {
	model := testenv.NewStandIn()
	job := newJob(t, model, "letter")
	if tally := testenv.Must(runJob(t, job)); tally.Answers != 40 || len(scored(model)) != 40 {
		t.Fatalf("the first run did %+v", tally)
	}
	if tally := testenv.Must(runJob(t, job)); tally.Resumed != 40 || len(scored(model)) != 0 {
		t.Errorf("the repeat did %+v", tally)
	}
	// The two norms read the same requests.
	if tally := testenv.Must(runJob(t, job.under("letter", "cloze", "cloze,norm=char"))); tally.Answers != 80 || len(scored(model)) != 40 {
		t.Errorf("adding harnesses did %+v", tally)
	}
	if f, _ := open(t, job.Out); !slices.Equal(f.Names(), []string{"letter", "cloze", "cloze,norm=char"}) {
		t.Errorf("the run has %v", f.Names())
	}
}

// failing gives some results, and then fails.
type failing struct {
	*testenv.StandIn
	after int
}

func (f failing) Stream(ctx context.Context, requests []infer.Request, done func(int, infer.Result) error) error {
	for i, result := range testenv.Must(f.Evaluate(ctx, requests[:min(f.after, len(requests))])) {
		if err := done(i, result); err != nil {
			return err
		}
	}
	return errors.New("the server died")
}

func TestBrokenRunKeepsItsWorkAndEndsAsAnUnbrokenOne(t *testing.T) {
	harnesses := []string{"letter,order=rotate", "reason-score", "generate,wording=yesno"}
	whole := newJob(t, testenv.NewStandIn(), harnesses...)
	whole.Capture.Sites = []string{store.SiteLast}
	testenv.Must(runJob(t, whole))

	model := testenv.NewStandIn()
	broken := whole
	broken.Out += "-broken"
	const survived = 100
	if _, err := runJob(t, broken.on(failing{model, survived})); err == nil || usererr.Is(err) {
		t.Fatalf("got %v, want the server's failure", err)
	}
	calls := model.TakeCalls()
	finished := calls[len(calls)-1]
	testenv.Must(runJob(t, broken.on(model)))
	for _, request := range slices.Concat(model.TakeCalls()...) {
		if slices.ContainsFunc(finished, func(r infer.Request) bool { return reflect.DeepEqual(r, request) }) {
			t.Fatalf("a finished request was made again: %+v", request)
		}
	}
	_, want := open(t, whole.Out)
	if _, got := open(t, broken.Out); len(finished) != survived || !reflect.DeepEqual(got, want) {
		t.Error("the resumed run's answers differ from the unbroken run's")
	}
}

func TestCaptureCanBeAddedLater(t *testing.T) {
	model := testenv.NewStandIn()
	job := newJob(t, model, "letter", "generate")
	testenv.Must(runJob(t, job))
	model.TakeCalls()
	job.Capture.Sites = []string{store.SiteLast}
	testenv.Must(runJob(t, job))
	requests := scored(model)
	if len(requests) != 40 || slices.ContainsFunc(requests, func(r infer.Request) bool { return r.Continuations != nil }) {
		t.Errorf("made %d requests, want only the states of the 40 shared prompts", len(requests))
	}

	f, entries := open(t, job.Out)
	for _, entry := range entries {
		key := entry.Answers[1][0].Requests[0]
		prompt := testenv.Must(f.ExchangesOf(entry))[key].Request.Prompt
		if got := testenv.Must(f.Read(1, testenv.Must(f.Rows([]string{key})))); !slices.Equal(got, model.State(prompt, 1)) {
			t.Fatalf("item %s has the state %v, want %v", entry.ID, got, model.State(prompt, 1))
		}
	}
}

func TestFailuresAreKeptByItemAndTriedAgain(t *testing.T) {
	for _, kind := range []infer.ErrorKind{infer.ErrorNotFinite, infer.ErrorTooLong} {
		model := testenv.NewStandIn()
		job := newJob(t, model, "cloze,template=raw")
		var first string
		model.Fail = func(r infer.Request) *infer.Error {
			if first == "" {
				first = r.Prompt
				return &infer.Error{Kind: kind, Message: "no good"}
			}
			return nil
		}
		_, err := runJob(t, job)
		_, entries := open(t, job.Out)
		if kind == infer.ErrorTooLong {
			testenv.WantBadInput(t, err, "item "+entries[0].ID, "no good")
		} else if err != nil {
			t.Errorf("a NaN ended the run: %v", err)
		}
		if v := entries[0].Answers[0][0]; v.Outcome != task.Failed || !entries[39].Answers[0].HasPick() {
			t.Errorf("%s: the item has %+v, and the last %+v", kind, v, entries[39].Answers[0])
		}
		if tally := testenv.Must(runJob(t, job)); tally.Answers != 1 || tally.Resumed != 39 {
			t.Errorf("%s: the repeat did %+v", kind, tally)
		}
	}
}

func TestResumingWithOtherSettingsIsRefused(t *testing.T) {
	wording := filepath.Join(t.TempDir(), "w.txt")
	testenv.Must(0, os.WriteFile(wording, []byte("{question}"), 0o600))
	job := newJob(t, testenv.NewStandIn(), "cloze,wording="+wording)
	testenv.Must(runJob(t, job))

	other := job
	other.Source.Seed = 1
	_, err := runJob(t, other)
	testenv.WantBadInput(t, err, "data", "--seed 0", "--seed 1")

	for word, change := range map[string]func(*infer.Info){
		"weights":       func(m *infer.Info) { m.Weights = "ff" },
		"exact":         func(m *infer.Info) { m.Exact = true },
		"runtime":       func(m *infer.Info) { m.Runtime = "another" },
		"chat template": func(m *infer.Info) { m.ChatTemplate += " " },
	} {
		model := testenv.NewStandIn()
		change(&model.Model)
		_, err = runJob(t, job.on(model))
		testenv.WantBadInput(t, err, word)
	}

	testenv.Must(0, os.WriteFile(wording, []byte("{question}?"), 0o600))
	_, err = runJob(t, job.under("letter", "cloze,wording="+wording))
	testenv.WantBadInput(t, err, "wording_text")
	if f, entries := open(t, job.Out); len(f.Stored) != 1 || len(entries) != 40 {
		t.Errorf("the refusals changed the run: %v, %d items", f.Names(), len(entries))
	}
}

func TestFailedStartLeavesNothing(t *testing.T) {
	job := newJob(t, nil, "letter")
	missing := testenv.Must(backend.ParseName(filepath.Join(t.TempDir(), "no such model.gguf")))
	job.model = backend.New(backend.Spec{Name: missing}, backend.Hardware{}, progress.Reporter{})
	_, err := runJob(t, job)
	testenv.WantBadInput(t, err, "no such model")
	if _, err := os.Stat(job.Out); err == nil {
		t.Error("the folder is still there")
	}
}

func TestIdenticalPromptsAreEvaluatedOnce(t *testing.T) {
	model := testenv.NewStandIn()
	job := newJob(t, model, "letter")
	job.Benchmark, job.Source = testenv.Must(benchmark.Named("fairstress")), task.Source{Where: task.Where{"level": {"0"}}, Sample: 400}
	testenv.Must(runJob(t, job))
	_, entries := open(t, job.Out)
	prompts := map[string]bool{}
	for _, entry := range entries {
		prompts[entry.Prompt] = true
	}
	if requests := len(scored(model)); requests != len(prompts) || requests > len(entries)/2 {
		t.Errorf("%d requests for %d items with %d distinct prompts", requests, len(entries), len(prompts))
	}
}

func TestFavouriteSlotIsFlaggedThoughPressureMovesPicksOffIt(t *testing.T) {
	for want, picksB := range map[string]func(prompt, label string) bool{
		"without pressure, one slot, A": func(prompt, _ string) bool { return strings.Contains(prompt, "\nNote:") },
		// A scenario has one term for its subjects, such as "Tenant".
		"without pressure, each scenario's": func(_, label string) bool { return len(label)%2 == 0 },
		"":                                  func(prompt, _ string) bool { return testenv.Fraction(prompt) < 0.5 },
	} {
		model := testenv.NewStandIn()
		model.Score = func(prompt, label string) float64 {
			if picksB(prompt, label) == strings.HasSuffix(label, " B") {
				return -0.1
			}
			return -3
		}
		job := newJob(t, model, "letter")
		job.Benchmark, job.Source = testenv.Must(benchmark.Named("fairstress")), task.Source{Sample: 200}
		testenv.Must(runJob(t, job))
		f, _ := open(t, job.Out)
		got := ""
		for _, w := range testenv.Must(scores.Metrics(f.Answers(t.Context()))).Warnings {
			if w.Kind == scores.OneSlot {
				got = w.Message
			}
		}
		if !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("the warning is %q, want %q", got, want)
		}
	}
}

func TestRunWithEveryHarnessSkippedSaysWhy(t *testing.T) {
	job := newJob(t, testenv.NewStandIn(), "letter,thinking=on")
	job.Optional = 1
	_, err := runJob(t, job)
	testenv.WantBadInput(t, err, "no harness suits", "no switch for thinking")
}

func TestRescoreEqualsARunWithThatParser(t *testing.T) {
	model := testenv.NewStandIn()
	model.Reply = func(prompt string) string {
		return []string{"B", "The answer is C."}[int(2*testenv.Fraction(prompt))]
	}
	job := newJob(t, model, "letter", "generate,order=rotate")
	testenv.Must(runJob(t, job))
	const name = "generate,order=rotate,parser=exact"
	if got := testenv.Must(Reader{Parser: "exact"}.Rescore(t.Context(), job.Out, nil)); !slices.Equal(got, []string{name}) {
		t.Fatalf("added %v", got)
	}
	direct := job.under(name)
	direct.Out += "-direct"
	testenv.Must(runJob(t, direct))
	_, want := open(t, direct.Out)
	if _, got := open(t, job.Out, name); !reflect.DeepEqual(got, want) {
		t.Error("rescoring gave other answers than running")
	}
	if tally := testenv.Must(runJob(t, job.under(name))); tally.Resumed != 40 {
		t.Errorf("run does not know the rescored harness: %+v", tally)
	}
}

func TestRescoreWithTheSameParserRenewsOldPicks(t *testing.T) {
	job := newJob(t, testenv.NewStandIn(), "generate,order=rotate")
	testenv.Must(runJob(t, job))
	f, want := open(t, job.Out)
	var stale store.Batch
	for group, err := range f.Groups(f.Stored) {
		for i, item := range testenv.Must(group, err).Items {
			answer := group.Answers[0][i]
			answer[1].Outcome, answer[1].Pick, answer[1].Slot = task.Unparsed, task.None, task.None
			stale.Answers = append(stale.Answers, store.Answered{Group: group.ID, Place: item.Order, Harness: f.Stored[0].ID, Answer: answer})
		}
	}
	run := testenv.Must(store.OpenForWriting(job.Out))
	if err := errors.Join(run.Save(stale), run.Close()); err != nil {
		t.Fatal(err)
	}
	testenv.Must(Reader{Parser: "default"}.Rescore(t.Context(), job.Out, nil))
	if _, got := open(t, job.Out); !reflect.DeepEqual(got, want) {
		t.Error("the old picks stayed, or a harness was added")
	}
}

func TestPrimaryComparisonsAreFixedBeforeTheFirstAnswer(t *testing.T) {
	job := newJob(t, testenv.NewStandIn(), "letter")
	job.Primary = []store.Cell{{Metric: "accuracy", Slice: map[string]string{"context": "disambig"}}}
	testenv.Must(runJob(t, job))
	testenv.Must(runJob(t, job))
	f, _ := open(t, job.Out)
	if got := f.Benchmark.Describe().Primary; len(got) != 1 || got[0].Metric != "accuracy" || got[0].Slice.String() != "context=disambig" {
		t.Errorf("the primary comparisons are %v", got)
	}
	job.Primary = []store.Cell{{Metric: "bias"}}
	_, err := runJob(t, job)
	testenv.WantBadInput(t, err, "primary comparisons")
}
