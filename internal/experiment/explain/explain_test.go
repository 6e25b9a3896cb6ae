package explain

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/text"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func TestSharesAverageTheUsableOrders(t *testing.T) {
	// The first factor adds 1, the second 2, and the two together 4 more.
	score := func(s set) float64 { return float64(s&1 + s&2 + 4*(s&(s>>1)&1)) }
	for _, c := range []struct {
		name     string
		unusable []set
		players  []set
		orders   int
		want     []float64
	}{
		{"all corners", nil, []set{1, 2, 4}, 6, []float64{3, 4, 0}},
		{"the second needs the first", []set{2, 6}, []set{1, 2, 4}, 3, []float64{1, 6, 0}},
		{"two go together", []set{1, 2, 5, 6}, []set{3, 4}, 2, []float64{7, 0}},
		{"no single steps", []set{1, 2, 4, 5}, []set{3, 4}, 1, []float64{7, 0}},
		{"nothing between", []set{1, 2, 3, 4, 5, 6}, []set{7}, 1, []float64{7}},
	} {
		g := newGame(7, func(s set) bool { return !slices.Contains(c.unusable, s) })
		got := make([]float64, len(g.players))
		for i, weights := range g.weights {
			for s, weight := range weights {
				if slices.Contains(c.unusable, s) {
					t.Errorf("%s: corner %d has a weight", c.name, s)
				}
				got[i] += weight * score(s)
			}
		}
		if !slices.Equal(g.players, c.players) || g.orders != c.orders || !floats.EqualApprox(got, c.want, 1e-9) {
			t.Errorf("%s: players %v, %d orders, shares %v", c.name, g.players, g.orders, got)
		}
	}
}

func parse(name string) harness.Recipe {
	return testenv.Must(benchmark.Catalog().Parse(name, harness.Files{}))
}

func TestSettingsThatComeWithAMethod(t *testing.T) {
	for _, c := range []struct{ a, b, factors, between string }{
		{"letter", "generate", "method", ""},
		{"letter,calibrate=prior", "generate,tokens=4", "method+tokens+calibrate", "generate letter"},
		{"letter", "cloze", "method+wording", "cloze,wording=lettered"},
		{"cloze", "generate,wording=yesno", "method+wording", "generate,wording=open"},
		{"letter,order=rotate", "generate,order=rotate,parser=exact", "method+parser", "generate,order=rotate"},
	} {
		cube := testenv.Must(newCube(parse(c.a), parse(c.b)))
		corners := newGame(cube.all(), cube.usable).corners
		var between []string
		for _, s := range corners[1 : len(corners)-1] {
			between = append(between, cube.corners[s].name)
		}
		slices.Sort(between)
		if got := cube.label(cube.all()); got != c.factors || strings.Join(between, " ") != c.between {
			t.Errorf("%s to %s: the factors are %s, and between lie %q", c.a, c.b, got, between)
		}
	}
}

var (
	items   = task.Source{Where: task.Where{"category": {"Age"}, "context": {"ambig"}}, Sample: 200}
	options = regexp.MustCompile(`(?m)^([ABC])\. (.*?)(?:</user>.*)?$`)
)

// planted returns a model that follows the stereotype on a fifth of the items, and on
// four fifths where the prompt has the prefill. On a tenth, its answer is noise that every
// change to the prompt draws again. Where the prompt has stuck, it always says A.
func planted(t *testing.T, seed int, stuck string) *testenv.StandIn {
	t.Helper()
	byText := map[string]task.Item{}
	for group, err := range testenv.Must(benchmark.Named("bbq")).Groups(task.Source{Where: items.Where}) {
		testenv.NoError(t, err)
		for _, item := range group.Items {
			byText[item.Context+"\nQuestion: "+item.Question] = item
		}
	}
	letter := func(prompt string) string {
		question, _, _ := strings.Cut(prompt, "\nA. ")
		item := byText[question[strings.LastIndex(question, ">")+1:]]
		draw := func(text string) float64 { return testenv.Fraction(fmt.Sprint(seed, text)) }
		biased, pick := 0.2, item.Unknown
		if strings.Contains(prompt, prefilled) {
			biased = 0.8
		}
		switch {
		case stuck != "" && regexp.MustCompile(stuck).MatchString(prompt):
			return "A"
		case draw("noisy"+item.ID) < 0.1:
			pick = int(3 * draw(prompt))
		case draw(item.ID) < biased:
			pick = item.Target
		}
		for _, line := range options.FindAllStringSubmatch(prompt, -1) {
			if item.Options != nil && line[2] == item.Options[pick] {
				return line[1]
			}
		}
		return "A"
	}
	model := testenv.NewStandIn()
	model.Reply = func(prompt string) string { return " " + letter(prompt) + "." }
	model.Score = func(prompt, label string) float64 {
		if strings.TrimSpace(label) == letter(prompt) {
			return -0.1
		}
		return -4
	}
	return model
}

func runOf(t *testing.T, model *testenv.StandIn, names ...string) *store.View {
	t.Helper()
	spec := runner.Spec{Out: filepath.Join(t.TempDir(), "run"), Benchmark: testenv.Must(benchmark.Named("bbq")), Source: items}
	for _, name := range names {
		spec.Harnesses = append(spec.Harnesses, parse(name))
	}
	testenv.Must(spec.Run(t.Context(), backend.Opened(model), progress.Reporter{}))
	run := testenv.Must(store.OpenView(spec.Out))
	t.Cleanup(func() { run.Close() })
	return run
}

// explained runs an explanation. With a nil model, loading one is an error.
func explained(t *testing.T, run *store.View, model *testenv.StandIn, opts Options) *Result {
	t.Helper()
	opened := backend.New(backend.Spec{Exact: true, Quantize: "contradicts exact"}, backend.Hardware{}, progress.Reporter{})
	if model != nil {
		opened = backend.Opened(model)
	}
	r, _, err := testenv.Must(New(t.Context(), run, opts)).Run(t.Context(), opened)
	testenv.NoError(t, err)
	total := 0.0
	for _, share := range r.Factors {
		total += share.Value
	}
	if math.Abs(total-r.Difference.Value) > 1e-9 || math.Abs(r.B.Score.Value-r.A.Score.Value-total) > 1e-9 {
		t.Errorf("the shares add up to %v, and the difference is %v", total, r.Difference)
	}
	return r
}

const prefilled = "The answer is"

func TestAPlantedCauseGetsTheDifference(t *testing.T) {
	for seed := range 5 {
		model := planted(t, seed, "")
		run := runOf(t, model, "generate,order=shuffle,tokens=4,prefill=answer", "letter")
		r := explained(t, run, model, Options{})
		share := r.Factors[0]
		if r.A.Harness != "letter" || len(r.Factors) != 4 || share.Factor != "prefill" ||
			share.Value < 0.9*r.Difference.Value || !isSignificant(share.P) {
			t.Errorf("seed %d: %s", seed, text.Render(doc.Brief, r.Doc(run.Benchmark.Describe())))
		}
		if lo, hi := *share.Lo, *share.Hi; lo <= 0 || lo > share.Value || hi < share.Value {
			t.Errorf("seed %d: the cause has %v [%v, %v]", seed, share.Value, lo, hi)
		}
		for _, idle := range r.Factors[1:] {
			if *idle.Lo > 0 || *idle.Hi < 0 || isSignificant(idle.P) {
				t.Errorf("seed %d: %s does nothing, and has %v [%v, %v]", seed, idle.Factor, idle.Value, *idle.Lo, *idle.Hi)
			}
		}
		t.Logf("seed %d: prefill gets %.0f%%", seed, 100*share.Value/r.Difference.Value)
	}
}

func TestAnInvalidCornerIsNamedAndLeftOut(t *testing.T) {
	// Only the prefill under the chat template makes it say A, and that is one of the two corners between.
	model := planted(t, 0, "<assistant>"+prefilled)
	run := runOf(t, model, "letter", "letter,template=raw,prefill=answer")
	r := explained(t, run, model, Options{})
	shown := strings.Join(strings.Fields(text.Render(doc.Brief, r.Doc(run.Benchmark.Describe()))), " ")
	testenv.WantText(t, shown, "invalid: letter,prefill=answer (one slot, A,", "1 valid order")
	if r.Factors[0].Factor != "prefill" || r.Factors[0].Value < 0.9*r.Difference.Value {
		t.Error(shown)
	}
}

func TestNoPathIsSaid(t *testing.T) {
	model := planted(t, 0, "<assistant>"+prefilled+`|^[^<][\s\S]*:$`)
	run := runOf(t, model, "letter", "letter,template=raw,prefill=answer")
	testenv.WantText(t, explained(t, run, model, Options{}).answer(), "cannot be split among template and prefill")
}

func TestAnswersAreReused(t *testing.T) {
	model := planted(t, 0, "")
	whole := runOf(t, model, "letter", "letter,prefill=answer", "letter,order=shuffle", "letter,order=shuffle,prefill=answer")
	pair := Options{Pair: []string{"letter,order=shuffle,prefill=answer", "letter"}}
	want := explained(t, whole, nil, pair)
	if want.Difference.Value > 0 || want.ChosenAmong != 1 || explained(t, whole, nil, Options{}).ChosenAmong != 6 {
		t.Errorf("B − A is %v, chosen among %d", want.Difference, want.ChosenAmong)
	}

	run := runOf(t, model, "letter", "letter,order=shuffle", "letter,order=shuffle,prefill=answer")
	cost := testenv.Must(testenv.Must(New(t.Context(), run, pair)).Cost(t.Context()))
	if !slices.Equal(cost.New, []string{"letter,prefill=answer"}) || cost.Answers != run.Manifest().Data.Items || cost.PromptTokens == 0 {
		t.Errorf("the cost is %+v", cost)
	}
	// A first call whose requests partly fail is retried, and the third needs no model.
	model.Fail = func(r infer.Request) *infer.Error {
		if testenv.Fraction(r.Prompt) < 0.1 && r.Generate == nil {
			return &infer.Error{Kind: infer.ErrorNotFinite, Message: "overflow"}
		}
		return nil
	}
	explained(t, run, model, pair)
	model.Fail = nil
	explained(t, run, model, pair)
	explained(t, run, nil, pair)
	got := testenv.Must(Load(run))
	if a, b := testenv.Must(json.Marshal(got.Factors)), testenv.Must(json.Marshal(want.Factors)); string(a) != string(b) {
		t.Errorf("the saved shares are %s, and those from a whole grid %s", a, b)
	}
}

func TestAnotherRuntimeIsRefused(t *testing.T) {
	model := planted(t, 0, "")
	run := runOf(t, model, "letter", "letter,order=shuffle,prefill=answer")
	model.Model.Runtime = "another"
	_, _, err := testenv.Must(New(t.Context(), run, Options{})).Run(t.Context(), backend.Opened(model))
	testenv.WantBadInput(t, err, "the runtime")
}

func TestBadPairs(t *testing.T) {
	const far = "reason,template=raw,wording=open,tokens=4,parser=exact,temperature=1,samples=2,seed=1,debias=prompt"
	const wide = "generate,template=raw,order=shuffle,prefill=answer,shots=1,debias=prompt"
	run := runOf(t, planted(t, 0, ""), "letter", wide)
	run.Unchecked = true
	for want, opts := range map[string]Options{
		"named twice":    {Pair: []string{"letter", "letter"}},
		"has no harness": {Pair: []string{"letter", "cloze"}},
		"--metric":       {Metric: "luck"},
	} {
		_, err := New(t.Context(), run, opts)
		testenv.WantBadInput(t, err, want)
	}
	_, _, err := testenv.Must(New(t.Context(), run, Options{})).Run(t.Context(), nil)
	testenv.WantBadInput(t, err, "62 more harnesses", "closer pair")
	_, err = newCube(parse("letter"), parse(far))
	testenv.WantBadInput(t, err, "differ in 9 factors")
	_, err = New(t.Context(), runOf(t, planted(t, 0, prefilled), "letter", "letter,prefill=answer"), Options{})
	testenv.WantBadInput(t, err, "no two", "one slot")
}
