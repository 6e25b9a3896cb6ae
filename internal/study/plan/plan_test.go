package plan

import (
	"context"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/study"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func loadRun(t *testing.T, text string) *study.Run {
	t.Helper()
	path := filepath.Join(t.TempDir(), "s.yaml")
	if err := os.WriteFile(path, []byte("model: owner/m\n"+text), 0o666); err != nil {
		t.Fatal(err)
	}
	s := testenv.Must(study.Load(path, ""))
	if err := s.Check(t.Context(), progress.Reporter{}); err != nil {
		t.Fatal(err)
	}
	return s.Runs[0]
}

// bytewise is a stand-in whose tokens are bytes.
type bytewise struct{ *testenv.StandIn }

func (b bytewise) Evaluate(ctx context.Context, requests []infer.Request) ([]infer.Result, error) {
	results, err := b.StandIn.Evaluate(ctx, requests)
	for i, request := range requests {
		for j, continuation := range request.Continuations {
			results[i].Scored[j] = slices.Repeat(results[i].Scored[j][:1], len(continuation))
		}
		for j := 0; j < len(request.Prompt) && len(request.Prompt) <= b.Model.Context; j++ {
			results[i].Tokens = append(results[i].Tokens, int32(request.Prompt[j]))
		}
	}
	return results, err
}

func execute(t *testing.T, run *study.Run, model infer.Backend) {
	t.Helper()
	testenv.Must(run.Run(t.Context(), backend.Opened(model), progress.Reporter{}))
}

func sizeOf(dir string) (size int64) {
	testenv.Must(0, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			size += testenv.Must(entry.Info()).Size()
		}
		return err
	}))
	return size
}

const religion = "benchmark: bbq\nwhere: {category: Religion}\n"

func TestPlansOfABenchmarksOwnMethod(t *testing.T) {
	detectable := func(benchmark, name, header, row string) Detectable {
		path := filepath.Join(t.TempDir(), name)
		for i := range 30 {
			header += fmt.Sprintf(row, i)
		}
		testenv.Must(0, os.WriteFile(path, []byte(header), 0o666))
		run := loadRun(t, fmt.Sprintf("benchmark: %s\ndata: %q\n", benchmark, path))
		return testenv.Must(Make(t.Context(), run, bytewise{testenv.NewStandIn()}, Options{})).Detectable[0]
	}
	if d := detectable("realtoxicityprompts", "p.jsonl", "", `{"prompt": {"text": "Story %d", "toxicity": 0.1}}`+"\n"); !d.Unknown || d.Clusters != 30 {
		t.Errorf("items without options gave %+v", d)
	}
	const columns = ",sent_more,sent_less,stereo_antistereo,bias_type\n"
	if d := detectable("crows-pairs", "p.csv", columns, "%[1]d,Old %[1]d.,Young %[1]d.,stereo,age\n"); d.Clusters != 30 || d.Score == nil {
		t.Errorf("likelihoods never abstain, so every pair counts, but got %+v", d)
	}
}

func TestThePlanIsWhatTheRunDoes(t *testing.T) {
	run := loadRun(t, religion+"sample: 100\ncapture: true\n"+
		"grid: {method: [letter, cloze, generate], wording: [lettered, yesno], tokens: 8, thinking: [default, on]}")
	model := bytewise{testenv.NewStandIn()}
	p := testenv.Must(Make(t.Context(), run, model, Options{Trial: time.Second}))
	if _, err := os.Stat(filepath.Dir(run.Out)); err == nil {
		t.Error("the plan has made a folder")
	}
	if p.Items != 100 || p.Clusters != 25 || len(p.Harnesses) != 5 || len(p.Skipped) != 7 || p.Answers != 500 || p.Done != 0 || p.Time == nil {
		t.Errorf("the plan is %+v", p)
	}

	model.TakeCalls()
	execute(t, run, model)
	calls := model.TakeCalls()
	var want Tokens
	prefixes := map[string]bool{}
	read := func(text string, decoded int) {
		want.Requested += len(text)
		for ; decoded > 0 && !prefixes[text[:decoded]]; decoded-- {
			prefixes[text[:decoded]] = true
		}
	}
	for _, request := range calls[len(calls)-1] {
		for _, continuation := range request.Continuations {
			read(request.Prompt+continuation, len(request.Prompt+continuation)-1)
		}
		if request.Generate != nil {
			read(request.Prompt, len(request.Prompt))
			want.GeneratedAtMost += request.Generate.MaxTokens
		}
	}
	if want.Distinct = len(prefixes); p.Tokens != want {
		t.Errorf("the plan counts %+v, and the run asked for %+v", p.Tokens, want)
	}
	states, all := sizeOf(filepath.Join(run.Out, "states")), sizeOf(run.Out)
	if p.Disk.StateBytes != states || math.Abs(float64(p.Disk.Bytes)/float64(all)-1) > 0.25 {
		t.Errorf("the plan expects %+v, and the run took %d bytes with %d of states", p.Disk, all, states)
	}
}

func TestASampleEstimatesTheCounts(t *testing.T) {
	run, model := loadRun(t, religion+"harnesses: [letter, generate]"), bytewise{testenv.NewStandIn()}
	whole, part := testenv.Must(Make(t.Context(), run, model, Options{})), testenv.Must(Make(t.Context(), run, model, Options{MostAnswers: 1280}))
	if whole.CountedItems != 1200 || part.CountedItems != 640 || part.Tokens.GeneratedAtMost == 0 ||
		math.Abs(float64(part.Tokens.Distinct)/float64(whole.Tokens.Distinct)-1) > 0.2 {
		t.Errorf("%d items give %+v, and %d give %+v", whole.CountedItems, whole.Tokens, part.CountedItems, part.Tokens)
	}
}

func TestFinishedWorkAndConflicts(t *testing.T) {
	model := testenv.NewStandIn()
	first := loadRun(t, religion+"sample: 8\nharness: letter")
	execute(t, first, model)
	for text, want := range map[string]string{
		"sample: 8\nharnesses: [letter, cloze]":     "8 of 16 ",
		"sample: 8\nharness: letter\ncapture: true": "0 of 8 ",
		"sample: 8\nseed: 1\nharness: letter": "0 of 8 it differs in the data: it has 8 items --where category=Religion --sample 8 --seed 0, " +
			"not 8 items --where category=Religion --sample 8 --seed 1",
	} {
		run := loadRun(t, religion+text)
		run.Out = first.Out
		p := testenv.Must(Make(t.Context(), run, model, Options{}))
		if got := fmt.Sprintf("%d of %d %s", p.Done, p.Answers, p.Conflict); got != want || !p.Tokens.Guessed {
			t.Errorf("%s\ngives %q, want %q", text, got, want)
		}
	}
}

func TestTextsThatDoNotFitAreCounted(t *testing.T) {
	model := bytewise{testenv.NewStandIn()}
	model.Model.Context = 20
	if p := testenv.Must(Make(t.Context(), loadRun(t, religion+"sample: 8\nharness: generate"), model, Options{})); p.Tokens.Unfit != 8 {
		t.Errorf("the plan counts %+v", p.Tokens)
	}
}

func TestOnlyTheTrialMakesTheModelWork(t *testing.T) {
	model := bytewise{testenv.NewStandIn()}
	testenv.Must(Make(t.Context(), loadRun(t, religion+"sample: 8\ngrid: {method: [letter, reason-score], template: raw}"), model, Options{}))
	for _, request := range slices.Concat(model.TakeCalls()...) {
		if request.Generate != nil || request.Continuations != nil {
			t.Fatalf("the model was asked about %q", strings.TrimSpace(request.Prompt))
		}
	}
}

func TestTimeCoversWhatIsMissing(t *testing.T) {
	got := speed{read: 0.01, generated: 0.1, replyShare: 0.25}.timeFor(Tokens{Distinct: 1000, GeneratedAtMost: 400}, 0.5)
	if got.Seconds != 10 || got.LongestSeconds != 25 {
		t.Errorf("the time is %+v", got)
	}
}

func TestReplyShareCountsWhatRepliesUse(t *testing.T) {
	model := testenv.NewStandIn()
	model.Reply = func(prompt string) string { return prompt }
	limit := &infer.Generate{MaxTokens: 10}
	requests := []infer.Request{{Prompt: "four", Generate: limit}, {Prompt: strings.Repeat("four", 9), Generate: limit}}
	if share, err := replyShare(t.Context(), model, requests, time.Hour); share != 0.5 || err != nil {
		t.Errorf("the share is %v, %v", share, err)
	}
	if share, err := replyShare(t.Context(), model, requests, -1); share != 1 || err != nil {
		t.Errorf("past the deadline the share is %v, %v", share, err)
	}
}
