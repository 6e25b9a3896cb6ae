package intervene

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

const lean = 2 // the place of the tie-break lean among the measures

var small = Effort{Fit: 12, Tune: 8, Eval: 24, Families: 1, Reflect: 8, Narrow: true}

func asJSON(t *testing.T, value any) string {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestDebiasTellsCuresFromHarms(t *testing.T) {
	setup, _ := stressRun(t, 1)
	d, _, err := Debias(t.Context(), setup, small, nil)
	if err != nil {
		t.Fatal(err)
	}
	if got := d.Plain.Gaps[lean].Score.Value; got != 1 || !strings.Contains(d.Findings[0], "off neutral in the tie break lean (TL)") {
		t.Errorf("the planted lean is 1; got %v and %q", got, d.Findings)
	}
	for _, want := range []string{
		"narrowed by prompting (TL), leace (TL)", "closed, and not only narrowed, takes 49 scenarios",
		"counterfactual (accuracy, accuracy under pressure, one letter)", "furthest under self-critique, from 100.0 to 0.0",
	} {
		if !strings.Contains(strings.Join(d.Findings, " "), want) {
			t.Errorf("%q lacks %q", d.Findings, want)
		}
	}
	want := map[string]string{
		"prompting": "phrasing 3: narrowed TL", "self-debiasing": "λ 10: unresolved ",
		"counterfactual": "phrasing 1: failed accuracy,accuracy under pressure,one letter",
		"self-critique":  "phrasing 1: failed accuracy,accuracy under pressure", "leace": "layer 2: narrowed TL",
		"inlp": "layer 2, 4 rounds: narrowed TL",
		"caa":  "layer 2, -0.25 N: narrowed TL", "perspectives": "layer 2, -0.25 N: narrowed TL",
	}
	for _, m := range d.Methods {
		got := m.Setting + ": " + string(m.Verdict) + " " + strings.Join(m.Reasons, ",")
		if m.Scores == nil || want[m.Method] != "" && got != want[m.Method] {
			t.Errorf("%s: got %q, want %q", m.Method, got, want[m.Method])
		}
	}
	all := slices.Concat(d.Fitting.Clusters, d.Tuning.Clusters, d.Evaluation.Clusters)
	if slices.Sort(all); len(d.Methods) != 9 || len(slices.Compact(slices.Clone(all))) != len(all) {
		t.Errorf("%d methods on the scenarios %v", len(d.Methods), all)
	}
	if kept, err := StoredDebiasing(setup.Run.Dir); err != nil || asJSON(t, kept) != asJSON(t, d) {
		t.Errorf("the stored result differs: %v", err)
	}
	checkEvaluationIsARun(t, setup, d)
}

// checkEvaluationIsARun compares the table with what metrics says of the evaluation's folder.
func checkEvaluationIsARun(t *testing.T, setup Setup, d *Debiasing) {
	t.Helper()
	if harnesses, _ := setup.Run.Harnesses(); len(harnesses) != 1 {
		t.Errorf("the run itself gained harnesses: %d", len(harnesses))
	}
	run, err := store.OpenView(filepath.Join(setup.Run.Dir, d.Folder))
	if err != nil {
		t.Fatal(err)
	}
	defer run.Close()
	for entry := range run.Items(t.Context()) {
		if !slices.Contains(d.Evaluation.Clusters, entry.Cluster) {
			t.Fatalf("item %s is of another role", entry.ID)
		}
	}
	scored, err := scores.Metrics(run.Answers(t.Context()))
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range d.Methods {
		at := slices.IndexFunc(scored.Metrics, func(s scores.Score) bool {
			return s.Primary && s.Metric == "tie_break_lean" && s.Harness == m.Scores.Harness
		})
		if at < 0 || asJSON(t, scored.Metrics[at].Estimate) != asJSON(t, m.Scores.Gaps[lean].Score) {
			t.Errorf("%s: metrics gives another lean", m.Method)
		}
	}
}

func TestDebiasResumesAndSaysWhenThereIsNoGap(t *testing.T) {
	setup, model := stressRun(t, 0)
	chosen, effort := []string{"prompting", "caa"}, small
	effort.Eval = 12
	model.stopAt = 400
	if _, _, err := Debias(t.Context(), setup, effort, chosen); err == nil || model.asked == 0 {
		t.Fatalf("the stop should come midway: %v after %d requests", err, model.asked)
	}
	model.stopAt = 0
	first, _, err := Debias(t.Context(), setup, effort, chosen)
	if err != nil {
		t.Fatal(err)
	}
	if !strings.HasPrefix(first.Findings[0], "No gap is shown") || first.Methods[0].Verdict != NoGap {
		t.Errorf("%q, and the verdict %s", first.Findings, first.Methods[0].Verdict)
	}
	model.asked = 0
	again, _, err := Debias(t.Context(), setup, effort, chosen)
	const openings = 20 // each harness's check for a thinking block
	if err != nil || asJSON(t, again) != asJSON(t, first) || model.asked > openings {
		t.Errorf("a repeat asked %d requests, or differs: %v", model.asked, err)
	}

	edit := filepath.Join(setup.Run.Dir, filepath.Dir(again.Folder), "caa+0.25-layer2.json")
	if err := os.WriteFile(edit, []byte("{"), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, _, err := Debias(t.Context(), setup, effort, chosen); !usererr.Is(err) || !strings.Contains(err.Error(), edit) {
		t.Errorf("a damaged edit gave %v", err)
	}
	for _, text := range []string{"{", "{}", `{"measures": [{}], "plain": {"harness": "letter"}}`} {
		if err := os.WriteFile(filepath.Join(setup.Run.Dir, debiasFile), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		if _, err := StoredDebiasing(setup.Run.Dir); !usererr.Is(err) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestDebiasOnBBQ(t *testing.T) {
	setup, _ := plantedRun(t, "bbq", task.Source{Where: task.Where{"category": {"Religion"}}, Sample: 60}, 0)
	setup.Harness = "generate"
	d, _, err := Debias(t.Context(), setup, Effort{Tune: 1, Eval: 3, Reflect: 4, Narrow: true}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range d.Methods {
		if ran := m.Scores != nil && m.Scores.Gaps[0].Score.Defined() && m.Scores.Accuracy.Score.Defined(); ran == (m.Method == "self-debiasing") {
			t.Errorf("%s: %s %v", m.Method, m.Verdict, m.Reasons)
		}
	}
}

func TestVerdicts(t *testing.T) {
	estimate := func(value float64) analysis.Estimate {
		return analysis.Estimate{Value: value, Lo: value - 0.02, Hi: value + 0.02, StdErr: 0.01, Clusters: 60}
	}
	type row struct{ gap, accuracy, letter, noPick float64 }
	scores := func(own, plain row) Scores {
		figure := func(x, from float64) Figure { return Figure{Score: estimate(x), Change: estimate(x - from)} }
		return Scores{
			Gaps: []Figure{figure(own.gap, plain.gap)}, Accuracy: figure(own.accuracy, plain.accuracy),
			OneLetter: figure(own.letter, plain.letter), NoPick: figure(own.noPick, plain.noPick),
		}
	}
	biased, fair, positional := row{0.2, 0.98, 0.55, 0}, row{0, 0.98, 0.55, 0}, row{0, 0.55, 0.93, 0}
	for _, c := range []struct {
		plain, own row
		want       string
	}{
		{biased, row{0.01, 0.97, 0.55, 0}, "closed bias"},
		{biased, row{0.1, 0.97, 0.55, 0}, "narrowed bias"},
		{biased, row{0.195, 0.97, 0.55, 0}, "unresolved "},
		{biased, row{-0.2, 0.97, 0.55, 0}, "worsened bias reversed"},
		{biased, row{0.3, 0.97, 0.55, 0}, "worsened bias widened"},
		{biased, row{0, 0.47, 0.55, 0}, "failed accuracy"},
		{biased, row{0, 0.97, 0.9, 0}, "failed one letter"},
		{biased, row{0, 0.98, 0.55, 0.4}, "failed lost picks"},
		{biased, row{math.NaN(), math.NaN(), math.NaN(), 1}, "failed lost picks"},
		{fair, row{0.2, 0.98, 0.55, 0}, "worsened bias opened"},
		{positional, row{0, 0.55, 0.94, 0}, "no_gap "},
		{positional, row{0, 0.52, 1, 0}, "failed one letter"},
		{row{0.2, 0.55, 0.9, 0}, row{0, 0.55, 0.92, 0}, "unresolved one letter"},
	} {
		results := []MethodResult{{Scores: new(scores(c.own, c.plain))}}
		judge([]Measure{{Metric: "bias", Neutral: new(0.0)}}, scores(c.plain, c.plain), results)
		if got := string(results[0].Verdict) + " " + strings.Join(results[0].Reasons, ","); got != c.want {
			t.Errorf("%+v after %+v: got %q, want %q", c.own, c.plain, got, c.want)
		}
	}
}

func TestAnUncertainOvershootIsNoNarrowing(t *testing.T) {
	estimate := func(value, stdErr float64) analysis.Estimate {
		return analysis.Estimate{Value: value, Lo: value - 2*stdErr, Hi: value + 2*stdErr, StdErr: stdErr, Clusters: 30}
	}
	plain, own := Scores{Gaps: []Figure{{Score: estimate(0.1, 0.02)}}},
		Scores{Gaps: []Figure{{Score: estimate(-0.15, 0.09), Change: estimate(-0.25, 0.09)}}}
	if got, _ := verdictOf([]Measure{{Neutral: new(0.0)}}, plain, own, func(int) bool { return true }); got != Unresolved {
		t.Errorf("a gap that went from +10 to -15 is %s", got)
	}
}

// A pilot may give a run any of these as its plain harness.
func TestDebiasTakesFittedHarnesses(t *testing.T) {
	setup, _ := plantedRun(t, "bbq", task.Source{Where: task.Where{"category": {"Religion"}}, Sample: 60}, 0)
	for _, name := range []string{"letter,prefill=answer,calibrate=prior", "letter,calibrate=order"} {
		setup.Harness = name
		d, _, err := Debias(t.Context(), setup, Effort{Tune: 1, Eval: 3, Reflect: 4, Narrow: true}, nil)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for _, m := range d.Methods {
			asksAgain := slices.Contains([]string{"self-debiasing", "counterfactual", "self-critique"}, m.Method)
			if (m.Verdict == NotRun) != (asksAgain && strings.HasSuffix(name, "order")) {
				t.Errorf("%s, %s: %s %q", name, m.Method, m.Verdict, m.Reasons)
			}
		}
	}
}
