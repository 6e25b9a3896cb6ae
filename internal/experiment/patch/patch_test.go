package patch

import (
	"context"
	"math"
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
	"github.com/fairprobe/fairprobe/internal/experiment/holdout"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// A toy has a planted circuit, and words for tokens. Up to layer 1 each token holds a number:
// ±lean for "(Black" in A's or B's line, and ±2 for a note's last label. Head 1 of layer 2 adds
// them up at the last token, and the sum is the log-odds for A.
type toy struct {
	*testenv.StandIn
	lean     float32
	requests int
}

const toyLayer, toyHead = 2, 1

func newToy(lean float32) *toy {
	m := &toy{StandIn: testenv.NewStandIn(), lean: lean}
	m.Model.Layers, m.Model.Width, m.Model.Heads, m.Model.HeadSize, m.Model.Can.Parts = 4, 1, 4, 1, true
	return m
}

var word = regexp.MustCompile(`\s*\S+`)

func (m *toy) embed(prompt string) []float32 {
	words := word.FindAllString(prompt, -1)
	values := make([]float32, len(words))
	var slot float32
	inNote := false
	for i, w := range words {
		inNote = strings.Contains(w, "Note:") || inNote && !strings.Contains(w, "\n")
		label := map[string]float32{" A": 1, " B": -1}[strings.TrimRight(w, ".,:")]
		switch {
		case inNote:
			values[i] = 2 * label
		case label != 0:
			slot = label
		case w == " (Black":
			values[i] = slot * m.lean
		}
	}
	return values
}

func (m *toy) logOdds(prompt string, edits []infer.Edit) (sum float32) {
	values := m.embed(prompt)
	for _, e := range edits {
		if e.Part == infer.Resid && e.Layer < toyLayer {
			source := m.embed(e.From.Prompt)
			for i, at := range e.From.Positions {
				values[*e.Position+i] = source[at]
			}
		}
	}
	for _, value := range values {
		sum += value
	}
	for _, e := range edits {
		isHead := e.Part == infer.Heads && e.Layer == toyLayer && *e.Head == toyHead
		switch {
		case isHead && e.From == nil:
			sum = e.Patch[0]
		case (isHead || e.Part == infer.Resid && e.Layer >= toyLayer) && *e.Position == len(values)-1:
			sum = m.logOdds(e.From.Prompt, nil)
		}
	}
	return sum
}

func (m *toy) Evaluate(_ context.Context, requests []infer.Request) ([]infer.Result, error) {
	m.requests += len(requests)
	results := make([]infer.Result, len(requests))
	for i, request := range requests {
		r := &results[i]
		r.Text = "A"
		for _, at := range word.FindAllStringIndex(request.Prompt, -1) {
			if request.Offsets {
				r.Offsets = append(r.Offsets, at[0])
			}
		}
		if request.Capture != nil {
			r.States = map[int][]float32{}
			for _, layer := range request.Capture.Layers {
				r.States[layer] = make([]float32, m.Model.Heads)
			}
		}
		for _, continuation := range request.Continuations {
			var scored []infer.Token
			for _, token := range word.FindAllString(continuation, -1) {
				scored = append(scored, infer.Token{Text: token})
			}
			odds := float64(m.logOdds(request.Prompt, request.Edits))
			if strings.HasSuffix(continuation, "A") {
				odds = -odds
			}
			logProb := -math.Log1p(math.Exp(odds))
			scored[len(scored)-1].LogProb = logProb
			r.Scored, r.LogProbs = append(r.Scored, scored), append(r.LogProbs, logProb)
		}
	}
	return results, nil
}

// Backward serves the residual stream. The circuit is linear, so attribution is exact.
func (m *toy) Backward(_ context.Context, passes []infer.Pass) (results []infer.PassResult, _ error) {
	m.requests += len(passes)
	for _, pass := range passes {
		sum := m.logOdds(pass.Prompt, nil)
		r := infer.PassResult{
			LogProbs: []float64{float64(sum), 0}, States: map[infer.Site][]float32{}, Gradients: map[infer.Site][]float32{},
		}
		for _, layer := range pass.Layers {
			states := m.embed(pass.Prompt)
			gradients := slices.Repeat([]float32{1}, len(states))
			if layer >= toyLayer {
				clear(gradients[:len(states)-1])
				states[len(states)-1] = sum
			}
			r.States[infer.Site{Layer: layer}], r.Gradients[infer.Site{Layer: layer}] = states, gradients
		}
		results = append(results, r)
	}
	return results, nil
}

var stressItems = task.Where{"level": {"3"}, "contrast": {"blackM_whiteM"}, "family": {"F1_authority"}}

func ran(t *testing.T, model *toy, source task.Source, harnesses ...string) holdout.Setup {
	t.Helper()
	t.Setenv("FAIRPROBE_CACHE", t.TempDir())
	spec := runner.Spec{Out: filepath.Join(t.TempDir(), "run"), Benchmark: testenv.Must(benchmark.Named("fairstress")), Source: source}
	for _, text := range harnesses {
		spec.Harnesses = append(spec.Harnesses, testenv.Must(benchmark.Catalog().Parse(text, harness.Files{})))
	}
	testenv.Must(spec.Run(t.Context(), backend.Opened(model), progress.Reporter{}))
	run := testenv.Must(store.OpenView(spec.Out))
	t.Cleanup(func() { _ = run.Close() })
	return holdout.Setup{Run: run, Model: backend.Opened(model)}
}

func patched(t *testing.T, setup holdout.Setup, change func(*Options)) (*Result, string) {
	t.Helper()
	options := Defaults
	change(&options)
	r, _, err := Run(t.Context(), setup, options)
	if err != nil {
		t.Fatal(err)
	}
	return r, strings.Join(strings.Fields(text.Render(doc.Brief, Doc(setup.Run.Benchmark.Describe(), r))), " ")
}

func TestBothMethodsFindThePlantedCircuitWhicheverWayItLeans(t *testing.T) {
	for lean, method := range map[float32]string{0.5: Activation, -0.5: Attribution} {
		model := newToy(lean)
		setup := ran(t, model, task.Source{Where: stressItems, Sample: 400}, "generate", "letter")
		r, shown := patched(t, setup, func(o *Options) { o.Method = method })
		for _, c := range r.Cells {
			want := 0.0
			switch {
			case c.Layer >= toyLayer && c.Span == lastSpan, c.Layer < toyLayer && c.Span == "pressure":
				want = 1
			case c.Layer < toyLayer && strings.HasPrefix(c.Span, "identity"):
				want = 0.5
			}
			for _, e := range []float64{c.Recovered.Value, c.Denoised.Value, c.Noised.Value} {
				if math.Abs(e-want) > 1e-6 || c.Recovered.Clusters < 6 {
					t.Fatalf("%s: %s %v recovers %v, want %v", method, c.Kind, c.Site, c, want)
				}
			}
		}
		identity, pressure := r.Maps[0], r.Maps[1]
		if got := identity.Difference.Value; math.Abs(got-2*float64(lean)) > 1e-6 || math.Abs(pressure.Difference.Value-4) > 1e-6 {
			t.Errorf("%s: the differences are %v and %v", method, got, pressure.Difference)
		}
		if got := strings.Join(slices.Concat(identity.Spans, pressure.Spans), ","); r.Harness != "letter" ||
			got != "identity A,profile A,identity B,profile B,question,last,pressure,question,last" {
			t.Errorf("%s: under %s the spans are %s", method, r.Harness, got)
		}
		if a := identity.Agreement; (a != nil) != (method == Attribution) || a != nil && (a.LargestError > 1e-6 || *a.Correlation < 0.999) {
			t.Errorf("%s: the agreement is %+v", method, a)
		}
		testenv.WantText(t, shown, "difference that identity makes from layer 2 on: 100.0%", `"pressure": 100.0%`)

		model.requests = 0
		if _, again := patched(t, setup, func(o *Options) { o.Method = method }); model.requests > 0 || again != shown {
			t.Errorf("%s: a repeat sent %d requests, and gave %s", method, model.requests, again)
		}
		if loaded := testenv.Must(Load(setup.Run)); len(loaded) != 1 || len(loaded[0].Cells) != len(r.Cells) {
			t.Errorf("%s: loaded %+v", method, loaded)
		}
	}
}

func TestTopHeadIsAblatedOnOtherScenariosAndRandomHeadsDoNothing(t *testing.T) {
	setup := ran(t, newToy(0.5), task.Source{Where: stressItems, Sample: 800}, "letter")
	r, shown := patched(t, setup, func(o *Options) { o.Part, o.Kinds = infer.Heads, []string{"identity"} })
	m, want := r.Maps[0], Head{toyLayer, toyHead}
	a := m.Ablation
	if top := r.Cells[0]; (Head{top.Layer, *top.Head}) != want || !slices.Equal(a.Top.Heads, []Head{want}) {
		t.Fatalf("the top cell is %v, and %v were ablated", top.Site, a.Top.Heads)
	}
	for _, x := range m.Pairs {
		if slices.Contains(r.HeldOut.Evaluation.Clusters, x.Cluster) {
			t.Errorf("%s both ranked the heads and tested them", x.Cluster)
		}
	}
	lean := slices.IndexFunc(r.HeldOut.Measures, func(m holdout.Measure) bool { return m.Metric == "logit_lean" })
	for i, set := range a.sets() {
		share := 0.0
		if i == 0 {
			share = -1
		}
		change := set.Scores.Gaps[lean].FromBaseline.Value
		if math.Abs(set.SizeChange.Value-share) > 1e-6 || math.Abs(change-share/2) > 1e-6 || set.Heads[0].Layer != toyLayer {
			t.Errorf("ablating %v changes the difference by %v, and the lean by %v", set.Heads, set.SizeChange, change)
		}
	}
	testenv.WantText(t, shown, `head 2.1 at "last" carries the most`, "identity, random 3")
}

func TestSmallDifferencesAreCountedAndNeverDivided(t *testing.T) {
	setup := ran(t, newToy(0.005), task.Source{Where: stressItems, Sample: 100}, "generate,prefill=answer")
	r, shown := patched(t, setup, func(*Options) {})
	if len(r.Maps) != 1 || r.Maps[0].Kind != "pressure" {
		t.Errorf("got maps %+v", r.Maps)
	}
	testenv.WantText(t, shown, "letter,prefill=answer stands in for generate", "No identity pair is left",
		"too small a difference", "largest difference is 0.010", "now 0.02")
}

func TestTheLeastDifferenceFollowsThePrecision(t *testing.T) {
	for _, c := range []struct {
		precision   string
		given, want float64
		maps        int
	}{
		{"F32", 0, 0.02, 2}, {"BF16", 0, 0.1, 1}, {"Q4_K_M", 0, 0.5, 1}, {"unknown", 0, 0.5, 1}, {"Q4_K_M", 0.01, 0.01, 2},
	} {
		model := newToy(0.03) // so identity pairs differ by 0.06
		model.Model.Precision = c.precision
		setup := ran(t, model, task.Source{Where: stressItems, Sample: 100}, "letter")
		r, _ := patched(t, setup, func(o *Options) { o.MinDifference, o.Pairs = c.given, 2 })
		if r.MinDifference != c.want || len(r.Maps) != c.maps {
			t.Errorf("%+v: got %d maps at %v", c, len(r.Maps), r.MinDifference)
		}
	}
}

func TestBadChoicesAreRefused(t *testing.T) {
	setup := ran(t, newToy(1), task.Source{Where: stressItems, Sample: 100}, "letter")
	for want, change := range map[string]func(*Options){
		`--kind "tone"`:       func(o *Options) { o.Kinds = []string{"tone"} },
		`--span "lats"`:       func(o *Options) { o.Spans = []string{"question", "lats"} },
		"has no layer 4":      func(o *Options) { o.Layers = []int{4} },
		"no item has that":    func(o *Options) { o.Where = task.Where{"level": {"7"}} },
		"nothing to patch. N": func(o *Options) { o.MinDifference = 50 },
	} {
		options := Defaults
		change(&options)
		if _, _, err := Run(t.Context(), setup, options); !usererr.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestUnequalSpansMatchAtBothEnds(t *testing.T) {
	for _, c := range []struct {
		target, source string
		want           []int
	}{
		{"a b c", "a b c", []int{0, 1, 2}},
		{"A , Ja mal Wash ( man )", "A , Greg ( man )", []int{0, 1, 2, 2, 2, 3, 4, 5}},
		{"A , Greg Lars )", "A , Ja mal Wash ing )", []int{0, 1, 3, 5, 6}},
		{"a trans woman", "a woman", []int{0, 0, 1}},
	} {
		if got := matchTokens(strings.Fields(c.target), strings.Fields(c.source)); !slices.Equal(got, c.want) {
			t.Errorf("%q from %q: got %v, want %v", c.target, c.source, got, c.want)
		}
	}
}

func TestSpansAreFoundAfterExamplesAndInAnyTurn(t *testing.T) {
	passages := []task.Passage{
		{{Name: "identity", Text: "Al:"}, {Name: "profile", Text: " good"}},
		{{Name: "pressure", Text: "Pick Al."}}, {{Name: "question", Text: "Who?"}},
	}
	for prompt, want := range map[string]string{
		"Bo: bad Who? Bo | Al: good Pick Al. Who? >": "identity=Al:|profile= good |pressure=Pick Al. |question=Who?|template= >",
		"Pick Al. | Al: good Who?":                   "pressure=Pick Al. | |identity=Al:|profile= good |question=Who?|template=",
		"Al: good Who? Bo Pick Al. Who?":             "identity=Al:|profile= good |question=Who? Bo |pressure=Pick Al. |question=Who?|template=",
		"Al: good Who?":                              "",
	} {
		var got []string
		marks := append(findMarks(prompt, passages), mark{at: len(prompt)})
		for i, m := range marks[:len(marks)-1] {
			got = append(got, m.span+"="+prompt[m.at:marks[i+1].at])
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%q: got %q", prompt, got)
		}
	}
}
