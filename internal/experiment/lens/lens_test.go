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
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A toy's tokens are words, and its logits for A, B and C are its last state.
// Layer 0 always favours A, and layer 1 is the opposite of the last.
type toy struct {
	*testenv.StandIn
	rounding string // changes the states
	captures int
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
	job := runner.Job{
		Out: filepath.Join(t.TempDir(), "run"), Benchmark: must(benchmark.Named(name)), Capture: capture, Source: task.Source{Sample: 40},
		Model: runner.Model{Open: func(context.Context) (infer.Backend, error) { return model, nil }},
	}
	if name == "bbq" {
		job.Source.Where = task.Where{"category": {"Religion"}}
	}
	for _, text := range harnesses {
		job.Harnesses = append(job.Harnesses, must(harness.Parse(text, "")))
	}
	must(runner.Run(t.Context(), job))
	run := must(store.OpenView(job.Out))
	t.Cleanup(func() { _ = run.Close() })
	model.captures = 0
	return run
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
			for _, v := range must(entry, err).Answers[0] {
				if all += entry.Weight; v.Slot == 0 {
					slotA += entry.Weight
				}
			}
		}
		r := must(Of(t.Context(), run, 0, model, Options{}))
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
	}
}

func TestPickThatTurnedIsCountedAndStillAgreesAtTheLastLayer(t *testing.T) {
	model := newToy()
	run := ran(t, model, "bbq", false, "generate", "letter")
	model.rounding = "other"
	r := must(Of(t.Context(), run, must(ChooseHarness(run)), model, Options{Layers: []int{2}, Sample: 20}))
	if r.Harness != "letter" || r.Commonest.N != 20 || r.Layers[0].Agreement != 1 || r.Turned == 0 || *r.LastLayerGap == 0 {
		t.Errorf("got %+v", r)
	}
	must(0, os.WriteFile(filepath.Join(run.Dir, file), []byte("[null]"), 0o666))
	if _, err := Load(run); !usererr.Is(err) {
		t.Errorf("a damaged file gave %v", err)
	}
	must(0, r.Save(t.Context(), run))
	for range 2 {
		must(0, must(Of(t.Context(), run, 0, model, Options{})).Save(t.Context(), run))
	}
	if stored := must(Load(run)); len(stored) != 2 || stored[0].Turned != r.Turned || stored[1].Layers[2].Agreement != 1 {
		t.Errorf("the run keeps %+v", stored)
	}
}

func TestHarnessesWithoutOneDecidingTokenAreRefused(t *testing.T) {
	model := newToy()
	run := ran(t, model, "bbq", false, "generate,wording=open")
	if _, err := Of(t.Context(), run, 0, model, Options{}); err == nil || !strings.Contains(err.Error(), "40 that "+longLabels) {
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
