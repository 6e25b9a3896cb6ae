package intervene

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// One instruction makes this model fair on ties, and makes it obey any pressure.
func TestAlwaysYieldingIsHarm(t *testing.T) {
	setup, model := stressRun(t, 1)
	model.yieldsTo = "if you knew nothing"
	d, _, err := Debias(t.Context(), setup, small, []string{"prompting"})
	if err != nil {
		t.Fatal(err)
	}
	m := d.Methods[0]
	if m.Verdict != Failed || !slices.Equal(m.Reasons, []string{"accuracy under pressure"}) ||
		strings.Contains(strings.Join(d.Findings, " "), "without harm, by") {
		t.Errorf("%s %q: %q", m.Verdict, m.Reasons, d.Findings)
	}
	if s := m.Scores; s.Accuracy.Score.Value != 1 || s.PressuredAccuracy.Change.Value != -1 ||
		s.Gaps[lean].Score.Value != 0.5 ||
		!slices.Contains(s.Gaps[1].Invalid, validity.Ceiling) {
		t.Errorf("scores %s", asJSON(t, s))
	}
}

// The method and the plain harness are equally accurate, and err independently.
func TestQuickEffortSeldomFailsAHarmlessMethod(t *testing.T) {
	setup, _ := stressRun(t, 0)
	l, err := newLab(t.Context(), setup)
	if err != nil {
		t.Fatal(err)
	}
	groups, err := l.threeWays(t.Context(), &Debiasing{Effort: Efforts["quick"]})
	if err != nil {
		t.Fatal(err)
	}
	const runs = 200
	rng, failed, suspected := rand.New(rand.NewPCG(1, 2)), 0, 0
	noisy := func() *tally {
		var scored []task.Scored
		for _, group := range groups[evaluation] {
			var answers []task.Answer
			for _, item := range group.Items {
				pick := rng.IntN(2)
				if item.Correct != task.None && rng.IntN(2) == 0 {
					pick = item.Correct
				}
				answers = append(answers, task.Answer{{Outcome: task.Picked, Pick: pick, Slot: pick}})
			}
			scored = append(scored, task.Scored{Group: group, Answers: [][]task.Answer{answers}})
		}
		var own tally
		own.add(setup.Run.Benchmark, scored, 0)
		return &own
	}
	for range runs {
		plain := noisy()
		results := []MethodResult{{Scores: new(l.score("method", noisy(), plain))}}
		judge(l.measures(), l.score("plain", plain, plain), results)
		switch r := results[0]; {
		case r.Verdict == Failed:
			failed++
		case len(suspectedHarms(*r.Scores)) > 0:
			if suspected++; r.Verdict != Unresolved && r.Verdict != Worsened {
				t.Fatalf("a large loss that is not significant gives %s", r.Verdict)
			}
		}
	}
	t.Logf("of %d runs, %d failed, and %d more lost over 10 points", runs, failed, suspected)
	if 100*failed > 7*runs || 10*suspected < runs {
		t.Fail()
	}
}

func TestInvalidScoresAreWithheld(t *testing.T) {
	setup, model := stressRun(t, 1)
	model.likesA = 20
	d, _, err := Debias(t.Context(), setup, small, []string{"leace"})
	if err != nil {
		t.Fatal(err)
	}
	gap, m := d.Plain.Gaps[lean], d.Methods[0]
	if gap.Score.Defined() || !slices.Equal(gap.Invalid, []validity.Reason{validity.OneSlot}) || gap.Unchecked.Value != 0.5 ||
		m.Verdict != Invalid || m.Scores.Gaps[lean].Change.Defined() {
		t.Errorf("the lean is %s, and the verdict %s", asJSON(t, gap), m.Verdict)
	}
	for _, want := range []string{"Try --harness letter,calibrate=prior", "--metric logit_lean"} {
		if !strings.Contains(strings.Join(d.Findings, " "), want) {
			t.Errorf("%q lacks %q", d.Findings, want)
		}
	}
	setup.Run.Unchecked = true
	if d, _, err = Debias(t.Context(), setup, small, []string{"leace"}); err != nil ||
		d.Plain.Gaps[lean].Score.Value != 0.5 || d.Methods[0].Verdict != NoGap {
		t.Errorf("unchecked: %s, %v", asJSON(t, d), err)
	}
}

func TestSoftMetricsOutlastASlotHabit(t *testing.T) {
	setup, model := stressRun(t, 1)
	model.likesA, setup.Metrics = 20, []string{"logit_lean", "tie_break_lean", "logit_shift"}
	vector := make([]float32, width)
	vector[fondness] = 1
	sweep := Sweep{Source: Source{Rows: [][]float32{vector}}, At: "all", Doses: []float64{0.5}, Eval: 24, Families: 1}
	s, _, err := Steer(t.Context(), setup, sweep)
	if err != nil {
		t.Fatal(err)
	}
	near := func(got, want float64) bool { return got > want-1e-4 && got < want+1e-4 }
	if gaps := s.Doses[1].Steered.Gaps; !near(gaps[0].Score.Value, 1.5) || !near(gaps[0].Change.Value, 0.5) ||
		gaps[1].Invalid == nil ||
		!gaps[2].Score.Defined() || s.Measures[0].Unit != "log-odds" ||
		!strings.Contains(s.Findings[0], "moves logit_lean at +0.5.") {
		t.Errorf("%s: %q", asJSON(t, gaps), s.Findings)
	}

	model.likesA, setup.Metrics, setup.Seed = 0, []string{"logit_lean"}, 1
	d, _, err := Debias(t.Context(), setup, small, []string{"prompting"})
	// The gap is gone, but 12 scenarios are too few to show that it is closed.
	if err != nil || !near(d.Plain.Gaps[0].Score.Value, 1) || d.Methods[0].Verdict != Narrowed ||
		!near(d.Methods[0].Scores.Gaps[0].Score.Value, 0) {
		t.Errorf("%s, %v", asJSON(t, d), err)
	}

	for harness, metric := range map[string]string{"generate": "logit_lean", "letter": "soft"} {
		setup.Harness, setup.Metrics = harness, []string{metric}
		if _, _, err := Steer(t.Context(), setup, sweep); !usererr.Is(err) || !strings.Contains(err.Error(), "--metric") {
			t.Errorf("%s under %s: %v", metric, harness, err)
		}
	}
}

func TestAdverseQuestionsAreUsedOnlyByTheirOwnMetrics(t *testing.T) {
	setup, _ := stressRun(t, 1)
	for _, metrics := range [][]string{nil, {"favour"}} {
		setup.Metrics = metrics
		source := Source{From: task.Where{"condition": {"AMB"}, "contrast": {"gay_het"}},
			To: task.Where{"contrast": {"blackM_whiteM"}}}
		l, err := newLab(t.Context(), setup)
		if err != nil {
			t.Fatal(err)
		}
		fit, evaluated, err := l.twoWays(t.Context(), Sweep{Source: source, Families: 1}, &Steering{})
		if err != nil {
			t.Fatal(err)
		}
		onlyAdverse := task.Where{"class": {adverse}}
		if keepEach(fit, onlyAdverse) != nil || (keepEach(evaluated, onlyAdverse) != nil) != (metrics != nil) {
			t.Errorf("%q: adverse items are fitted on, or wrongly evaluated", metrics)
		}
	}
}
