package study

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/textfile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// runFile runs a study of one run, as the command does.
func runFile(ctx context.Context, path, out string, model infer.Backend) (tally runner.Tally, skipped []Skipped, err error) {
	s := testenv.Must(Load(path, out))
	if err := s.Check(ctx, progress.Reporter{}); err != nil {
		return tally, nil, err
	}
	running, err := s.Runs[0].Start(ctx, backend.Opened(model), progress.Reporter{})
	if err != nil {
		return tally, nil, err
	}
	tally, err = running.Finish(ctx)
	return tally, s.Runs[0].AllSkipped(running), errors.Join(err, running.Close())
}

func mustRun(t *testing.T, path, out string) runner.Tally {
	t.Helper()
	tally, _, err := runFile(t.Context(), path, out, testenv.NewStandIn())
	if err != nil {
		t.Fatal(err)
	}
	return tally
}

func TestTheWrittenFileRepeatsTheRun(t *testing.T) {
	dir := t.TempDir()
	first, again := filepath.Join(dir, "first"), filepath.Join(t.TempDir(), "again")
	const common = small + "seed: 7\ncapture: true\nprimary: {metric: accuracy, slice: {context: ambig}}\n"
	writeFile(t, dir, "my system.txt", "  Be \"brief\": # é\\n\t\r\n\r\nReally. ")
	for method, wording := range map[string]string{"letter": "{question}\n{options}\n", "generate": "Edited: {question} {options}"} {
		writeFile(t, dir, "w.txt", wording)
		mustRun(t, writeFile(t, dir, "s.yaml", common+"grid: {method: "+method+", wording: [w.txt, yesno], system: my system.txt}"), first)
	}
	if err := errors.Join(os.Remove(filepath.Join(dir, "w.txt")), os.Remove(filepath.Join(dir, "my system.txt"))); err != nil {
		t.Fatal(err)
	}

	written := filepath.Join(first, store.StudyFile)
	if tally := mustRun(t, written, ""); tally.Answers != 0 || tally.Resumed != 4*8 {
		t.Errorf("resuming gives %+v", tally)
	}
	mustRun(t, written, again)
	a, b := testenv.Must(store.OpenView(first)), testenv.Must(store.OpenView(again))
	defer a.Close()
	defer b.Close()
	ofA, ofB := a.Manifest(), b.Manifest()
	ofB.Created = ofA.Created
	if !reflect.DeepEqual(a.Recipes, b.Recipes) || !reflect.DeepEqual(ofA, ofB) {
		t.Errorf("the repeat differs:\n%+v %+v\n%+v %+v", ofA, a.Recipes, ofB, b.Recipes)
	}
}

func TestTheWrittenFileNamesTheDatasEncoding(t *testing.T) {
	t.Cleanup(func() { _ = textfile.SetEncoding("") })
	dir := t.TempDir()
	out := filepath.Join(dir, "run")
	writeFile(t, dir, "items.csv", "id,context,question,option_0,option_1\nq,A caf\xe9.,Who left?,Zo\xeb,Ann\n")
	mustRun(t, writeFile(t, dir, "s.yaml", "model: a/m\nbenchmark: custom\ndata: items.csv\nharness: cloze\nencoding: windows-1252"), out)

	// A later command, such as merge, knows the encoding only from the run.
	testenv.NoError(t, errors.Join(textfile.SetEncoding(""), Refresh(out)))
	if tally := mustRun(t, filepath.Join(out, store.StudyFile), filepath.Join(dir, "again")); tally.Answers != 1 {
		t.Errorf("repeating gives %+v", tally)
	}
}

func TestAnyTextSurvivesTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.yaml")
	rapid.Check(t, func(r *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("\\\"' \n\t#:{}xu0é\u00a0\u2028\x7f")))).Draw(r, "text") + "."
		if _, err := benchmark.Catalog().Parse("letter,system=a", harness.Files{Inline: map[string]string{"a": text}}); err != nil {
			r.Skip("no run can hold a text with a placeholder")
		}
		var d document
		d.WriteString(small)
		d.harnesses([]harness.Recipe{{Name: "letter,system=a: b", System: "a: b", SystemText: text}})
		if err := os.WriteFile(path, d.Bytes(), 0o666); err != nil {
			r.Fatal(err)
		}
		if got := testenv.Must(Load(path, "")).Runs[0].Harnesses[0].SystemText; got != text {
			r.Fatalf("%q comes back as %q", text, got)
		}
	})
}

func TestAnInterruptedRunHasItsFile(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	model := testenv.NewStandIn()
	// The second round of reason-score is the first to ask for scores.
	model.Score = func(string, string) float64 { cancel(); return -1 }
	out := filepath.Join(dir, "run")
	if _, _, err := runFile(ctx, writeFile(t, dir, "s.yaml", small+"harness: reason-score"), out, model); !errors.Is(err, context.Canceled) {
		t.Fatalf("the run ends with %v", err)
	}
	if tally := mustRun(t, filepath.Join(out, store.StudyFile), ""); tally.Answers != 8 {
		t.Errorf("resuming gives %+v", tally)
	}
}

func TestCellsAreSkippedAndListedHarnessesAreNot(t *testing.T) {
	dir := t.TempDir()
	base := testenv.NewStandIn()
	base.Model.ChatTemplate = ""
	const grid = small + "grid: {method: cloze, template: [chat, raw]}\n"

	tally, skipped, err := runFile(t.Context(), writeFile(t, dir, "a.yaml", grid+"harness: letter"), "", base)
	if err != nil || tally.Answers != 2*8 || len(skipped) != 1 || !strings.Contains(skipped[0].Why, "no chat template") {
		t.Errorf("the run gives %+v, skips %v and ends with %v", tally, skipped, err)
	}
	_, _, err = runFile(t.Context(), writeFile(t, dir, "b.yaml", grid+"harness: letter,template=chat"), "", base)
	if !usererr.Is(err) || !strings.Contains(err.Error(), "b.yaml:6: harness letter: stand-in has no chat template") {
		t.Errorf("a listed harness gives %v", err)
	}
}

func TestAUsersOwnFileInTheRunIsKept(t *testing.T) {
	dir := t.TempDir()
	out := filepath.Join(dir, "run")
	mustRun(t, writeFile(t, dir, "s.yaml", small), out)
	own := writeFile(t, out, store.StudyFile, small+"out: . # mine")
	mustRun(t, own, "")
	if kept := string(testenv.Must(os.ReadFile(own + ".old"))); !strings.HasSuffix(kept, "# mine") {
		t.Errorf("the kept file is %q", kept)
	}
}

func TestRefreshListsRescoredAndImportedHarnesses(t *testing.T) {
	dir := t.TempDir()
	out := filepath.Join(dir, "run")
	path := writeFile(t, dir, "s.yaml", small+"harness: generate")
	mustRun(t, path, out)
	testenv.Must(runner.Reader{Parser: "exact"}.Rescore(t.Context(), out, nil))
	run := testenv.Must(store.OpenView(out))
	replies := writeFile(t, dir, "r.jsonl", `{"item": "`+testenv.Must(run.FirstItem()).ID+`", "text": "A"}`)
	testenv.Must(runner.Import{Out: out, Name: "theirs\nsample: 1", Benchmark: run.Benchmark, Responses: []string{replies}}.Run(t.Context()))
	if err := errors.Join(run.Close(), Refresh(out)); err != nil {
		t.Fatal(err)
	}

	written := filepath.Join(out, store.StudyFile)
	listed, _ := names(testenv.Must(Load(written, "")).Runs[0])
	if text := string(testenv.Must(os.ReadFile(written))); strings.Join(listed, " ") != "generate generate,parser=exact" ||
		!strings.Contains(text, `# "theirs\nsample: 1" holds imported replies`) {
		t.Errorf("the file is\n%s", text)
	}
}
