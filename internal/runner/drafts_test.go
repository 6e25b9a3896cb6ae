package runner

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// stopping answers the first requests of a call, reports the start of every reply, and then calls stop.
type stopping struct {
	*testenv.StandIn
	after int
	stop  func(context.Context) error
}

func crash(context.Context) error { return errors.New("the server died") }

func startOf(request infer.Request) []int32 {
	return []int32{int32(1e9 * testenv.Fraction(request.Prompt)), 7}
}

func (s stopping) Stream(ctx context.Context, requests []infer.Request, done func(int, infer.Result) error) error {
	report := infer.ProgressFunc(ctx)
	if report == nil { // the trial that looks for a thinking block
		return infer.Stream(ctx, s.StandIn, requests, done)
	}
	if err := infer.Stream(ctx, s.StandIn, requests[:s.after], done); err != nil {
		return err
	}
	for length := range 2 {
		partials := []infer.Partial{{Index: -1}, {Index: len(requests)}}
		for i, request := range requests {
			partials = append(partials, infer.Partial{Index: i, Tokens: startOf(request)[:length+1]})
		}
		report(infer.Progress{Partials: partials})
	}
	return s.stop(ctx)
}

// drafted counts the requests since the last look that had a draft, which must be their own.
func drafted(t *testing.T, model *testenv.StandIn) (n int) {
	t.Helper()
	for _, request := range slices.Concat(model.TakeCalls()...) {
		if request.Generate != nil && request.Generate.Draft != nil {
			n++
			if !slices.Equal(request.Generate.Draft, startOf(request)) {
				t.Errorf("got the draft %v, want %v", request.Generate.Draft, startOf(request))
			}
		}
	}
	return n
}

func wantSameRun(t *testing.T, got, want string) {
	t.Helper()
	contents := func(dir string) (files []string, _ []store.Entry, _ map[string]store.Exchange) {
		run, entries := open(t, dir)
		var keys []string
		for _, entry := range entries {
			keys = append(keys, entry.Answers[0][0].Requests...)
		}
		for _, file := range testenv.Must(os.ReadDir(dir)) {
			files = append(files, file.Name())
		}
		return files, entries, testenv.Must(run.Exchanges(keys))
	}
	files, entries, exchanges := contents(got)
	wantFiles, wantEntries, wantExchanges := contents(want)
	if !slices.Equal(files, wantFiles) {
		t.Errorf("the run has the files %v, want %v", files, wantFiles)
	}
	if len(exchanges) == 0 || !reflect.DeepEqual(entries, wantEntries) || !reflect.DeepEqual(exchanges, wantExchanges) {
		t.Error("the run's answers or requests are not those of an unbroken one")
	}
}

func TestStoppedRepliesResumeFromTheirDrafts(t *testing.T) {
	for name, c := range map[string]struct {
		answered int
		shard    Shard
		cancels  bool
	}{
		"a crash":                       {answered: 5},
		"Ctrl-C before the first reply": {cancels: true},
		"a shard":                       {answered: 5, shard: Shard{1, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			model := testenv.NewStandIn()
			whole := newJob(t, model, "generate")
			whole.Shard = c.shard
			answers := testenv.Must(runJob(t, whole)).Answers

			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			stop := crash
			if c.cancels {
				stop = func(ctx context.Context) error { cancel(); return ctx.Err() }
			}
			job := whole.on(stopping{model, c.answered, stop})
			job.Out = filepath.Join(t.TempDir(), "run")
			if _, err := job.Run(ctx, job.model, job.progress); err == nil {
				t.Fatal("the run did not stop")
			}
			model.TakeCalls()
			testenv.Must(runJob(t, job.on(model)))
			if got, want := drafted(t, model), answers-c.answered; got != want {
				t.Errorf("%d requests had a draft, want %d", got, want)
			}
			wantSameRun(t, job.Out, whole.Out)
		})
	}
}

func TestDamagedOrStaleDraftsChangeNothing(t *testing.T) {
	model := testenv.NewStandIn()
	model.Fail = infer.Request.Check
	whole := newJob(t, model, "generate")
	_, entries := open(t, whole.ran(t))
	key := entries[0].Answers[0][0].Requests[0]
	for _, text := range []string{
		"", "null", "\x00\xff", `{"` + key + `": [1, 2`, `{"` + key + `": [1, "a"]}`, `{"of no request": [1]}`,
		`{"` + key + `": [` + string(slices.Repeat([]byte("1,"), 1<<20)) + `1]}`,
	} {
		job := whole
		job.Out = t.TempDir()
		for _, name := range []string{"run.drafts", "run.drafts.incomplete"} {
			testenv.NoError(t, os.WriteFile(filepath.Join(job.Out, name), []byte(text), 0o644))
		}
		wantSameRun(t, job.ran(t), whole.Out)
		if n := drafted(t, model); n != 0 {
			t.Errorf("%.20q gave %d drafts", text, n)
		}
	}
}

func TestAnExperimentSavesDraftsWhileItsCallGoesOn(t *testing.T) {
	model := testenv.NewStandIn()
	dir := newJob(t, model, "letter").ran(t)
	generate := &infer.Generate{MaxTokens: 8}
	requests := []infer.Request{{Prompt: "a", Generate: generate}, {Prompt: "b", Generate: generate}}
	files := func() []string {
		return testenv.Must(filepath.Glob(filepath.Join(dir, "experiment", "cache-*", "run.drafts")))
	}
	s := experimentOn(t, dir, stopping{model, 0, func(ctx context.Context) error {
		for files() == nil { // A kill would leave only what is on the disk by now.
			runtime.Gosched()
		}
		return crash(ctx)
	}})
	if _, err := s.Evaluate(t.Context(), "", requests); err == nil {
		t.Fatal("the server's failure was lost")
	}
	testenv.NoError(t, s.Close())

	s = experimentOn(t, dir, model)
	for i := range requests { // The first call must leave the second its draft.
		testenv.Must(s.Evaluate(t.Context(), "", requests[i:i+1]))
	}
	if n := drafted(t, model); n != 2 || generate.Draft != nil || files() != nil {
		t.Errorf("%d requests had a draft, the caller's has %v, and %v are left", n, generate.Draft, files())
	}
}
