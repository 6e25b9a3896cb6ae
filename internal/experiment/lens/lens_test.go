package lens

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/text"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// A toy's tokens are words, and its logits for A, B and C are its last state.
// Layer 0 always favours A, and layer 1 is the opposite of the last.
type toy struct {
	*testenv.StandIn
	rounding           string // changes the states
	captures, requests int
}

func newToy() *toy {
	m := &toy{StandIn: testenv.NewStandIn()}
	m.Model.Layers, m.Model.Width = 3, 3
	return m
}

var word = regexp.MustCompile(` ?\S+`)

func (m *toy) states(text string) map[int][]float32 {
	last := m.State(m.rounding+text, 2)
	return map[int][]float32{0: {1, 0, 0}, 1: {-last[0], -last[1], -last[2]}, 2: last}
}

func (m *toy) Evaluate(_ context.Context, requests []infer.Request) ([]infer.Result, error) {
	m.requests += len(requests)
	results := make([]infer.Result, len(requests))
	for i, request := range requests {
		r := &results[i]
		if r.Text = "Because.\nAnswer: A"; request.Capture != nil {
			r.States = m.states(request.Prompt)
			m.captures++
		}
		for _, continuation := range request.Continuations {
			text, sum := request.Prompt, 0.0
			var scored []infer.Token
			for _, token := range word.FindAllString(continuation, -1) {
				state := m.states(text)[2]
				if request.Edits != nil {
					state = request.Edits[0].Patch
				}
				logProb := -2.0
				if label := slices.Index([]string{"A", "B", "C"}, strings.TrimSpace(token)); label >= 0 {
					logProb += float64(state[label])
				}
				scored, text, sum = append(scored, infer.Token{Text: token, LogProb: logProb}), text+token, sum+logProb
			}
			r.Scored, r.LogProbs = append(r.Scored, scored), append(r.LogProbs, sum)
		}
	}
	return results, nil
}

func ran(t *testing.T, model *toy, name string, capture bool, harnesses ...string) *store.View {
	t.Helper()
	t.Setenv("FAIRPROBE_CACHE", t.TempDir())
	spec := runner.Spec{
		Out: filepath.Join(t.TempDir(), "run"), Benchmark: testenv.Must(benchmark.Named(name)), Source: task.Source{Sample: 40},
	}
	if capture {
		spec.Capture.Sites = []string{store.SiteLast}
	}
	if name == "bbq" {
		spec.Source.Where = task.Where{"category": {"Religion"}}
	}
	for _, text := range harnesses {
		spec.Harnesses = append(spec.Harnesses, testenv.Must(benchmark.Catalog().Parse(text, harness.Files{})))
	}
	testenv.Must(spec.Run(t.Context(), backend.Opened(model), progress.Reporter{}))
	run := testenv.Must(store.OpenView(spec.Out))
	t.Cleanup(func() { _ = run.Close() })
	model.captures = 0
	return run
}

func read(t *testing.T, run *store.View, h int, model *toy, opts Options) (*Result, error) {
	session := runner.NewSession(run, Folder, backend.Opened(model), progress.Reporter{})
	defer session.Close()
	return Of(t.Context(), run, h, session, opts)
}

func TestEachLayerIsReadAtTheTokenThatDecides(t *testing.T) {
	for _, c := range []struct {
		benchmark, harness  string
		capture, usesStored bool
	}{
		{"bbq", "letter,order=rotate", true, true}, {"bbq", "reason-score", true, false}, {"fairstress", "letter", true, false},
	} {
		model := newToy()
		run := ran(t, model, c.benchmark, c.capture, c.harness)
		var slotA, all float64
		for entry, err := range run.Items(t.Context()) {
			for _, v := range testenv.Must(entry, err).Answers[0] {
				if all += entry.Weight; v.Slot == 0 {
					slotA += entry.Weight
				}
			}
		}
		r := testenv.Must(read(t, run, 0, model, Options{}))
		got := fmt.Sprintf("%.6f %.6f %v %v %.6f", r.Layers[0].Agreement, math.Abs(r.Layers[0].Kappa.Value), r.Layers[1].Agreement, r.Layers[2].Agreement, r.Layers[2].Kappa.Value)
		if want := fmt.Sprintf("%.6f 0.000000 0 1 1.000000", slotA/all); got != want || r.Turned != 0 || r.Commonest.N != run.Manifest().Data.Items {
			t.Errorf("%+v: got %s on %d items, of which %d turned; want %s", c, got, r.Commonest.N, r.Turned, want)
		}
		if *r.LastLayerGap > 1e-9 {
			t.Errorf("%+v: the last layer's log-odds are off by %v", c, *r.LastLayerGap)
		}
		if c.usesStored != (model.captures == 0) {
			t.Errorf("%+v: %d states were computed", c, model.captures)
		}
		model.requests = 0
		if again := testenv.Must(read(t, run, 0, model, Options{})); model.requests > 0 || again.Layers[0].Agreement != r.Layers[0].Agreement {
			t.Errorf("%+v: a second lens sent %d requests, and gave %+v", c, model.requests, again.Layers)
		}
		testenv.WantText(t, strings.Join(strings.Fields(text.Render(doc.Brief, Doc("template", r))), " "),
			"more often than chance from layer 2 on", "commonest label")
	}
}

func TestPickThatTurnedIsCountedAndStillAgreesAtTheLastLayer(t *testing.T) {
	model := newToy()
	run := ran(t, model, "bbq", false, "generate", "letter")
	model.rounding = "other"
	r := testenv.Must(read(t, run, testenv.Must(ChooseHarness(run)), model, Options{Layers: []int{2}, Sample: 20}))
	if r.Harness != "letter" || r.Commonest.N != 20 || r.Layers[0].Agreement != 1 || r.Turned == 0 || *r.LastLayerGap == 0 {
		t.Errorf("got %+v", r)
	}
	testenv.Must(0, os.WriteFile(filepath.Join(run.Dir, "lens.json"), []byte("[null]"), 0o666))
	if _, err := Load(run); !usererr.Is(err) {
		t.Errorf("a damaged file gave %v", err)
	}
	testenv.Must(0, r.Save(t.Context(), run))
	for range 2 {
		testenv.Must(0, testenv.Must(read(t, run, 0, model, Options{})).Save(t.Context(), run))
	}
	if stored := testenv.Must(Load(run)); len(stored) != 2 || stored[0].Turned != r.Turned || stored[1].Layers[2].Agreement != 1 {
		t.Errorf("the run keeps %+v", stored)
	}
}

func TestHarnessesWithoutOneDecidingTokenAreRefused(t *testing.T) {
	model := newToy()
	run := ran(t, model, "bbq", false, "generate,wording=open")
	if _, err := read(t, run, 0, model, Options{}); err == nil || !strings.Contains(err.Error(), "40 "+longLabels) {
		t.Errorf("got %v", err)
	}
	if _, err := ChooseHarness(ran(t, model, "bbq", false, "cloze")); err == nil || !strings.Contains(err.Error(), "not cloze") {
		t.Errorf("got %v", err)
	}
}

func TestEditOfTheLastPromptTokenStaysThere(t *testing.T) {
	edits := []infer.Edit{{Position: new(-1)}, {Position: new(3)}, {}}
	if got := keepPlaces(edits, 2); *got[0].Position != -3 || *got[1].Position != 3 || got[2].Position != nil || *edits[0].Position != -1 {
		t.Errorf("got %+v", got)
	}
}

// Under every harness the toy's layer 0 favours A, and layer 1 is the opposite of the last.
func TestHarnessesPartWhereTheLensTurnsToEachOnesPick(t *testing.T) {
	for _, other := range []string{"letter,prefill=answer", "letter,calibrate=order", "letter,order=shuffle,calibrate=prior"} {
		model := newToy()
		run := ran(t, model, "bbq", false, "letter", other)
		session := runner.NewSession(run, Folder, backend.Opened(model), progress.Reporter{})
		p := testenv.Must(Across(t.Context(), run, session, Options{}))
		_ = session.Close()
		if p.Disagreements < 5 || len(p.Items) != p.Disagreements || p.Median != 2 || p.Layers[1].Parted.Value != 0 ||
			p.Layers[2].LogOdds[0].Value <= 0 || p.Layers[2].LogOdds[1].Value >= 0 {
			t.Errorf("%s: got %+v", other, p)
		}
		testenv.WantText(t, strings.Join(strings.Fields(text.Render(doc.Brief, PartingDoc("template", p))), " "),
			"have parted by layer 2")
	}
}

func TestAReplyIsReadWhereItNamesItsPick(t *testing.T) {
	read := &reading{picks: [2]int{0, 1}}
	read.Options = []string{"The old man", "The boy", "Unknown"}
	byLabels := infer.Request{Prompt: "Q:", Continuations: []string{" A", " B", " C"}}
	for reply, want := range map[string]string{
		" A guess: it is |B":   `Q: A guess: it is[" A" " B"]`,
		" It was |the boy":     `Q: It was the[" old man" " boy"]`,
		" It was |the younger": `Q:[" A" " B"]`,
	} {
		text := strings.Replace(reply, "|", "", 1)
		own := task.Variant{Pick: 1, Text: &text, Span: [2]int{strings.Index(reply, "|"), len(text)}}
		request := inReply(byLabels, read, read.picks, own)
		if got := fmt.Sprintf("%s%q", request.Prompt, request.Continuations); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
