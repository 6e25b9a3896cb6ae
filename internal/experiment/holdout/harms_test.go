package holdout_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/experiment/debias"
	"github.com/fairprobe/fairprobe/internal/experiment/holdout"
	"github.com/fairprobe/fairprobe/internal/experiment/steer"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// One instruction makes this model fair on ties, and makes it obey any pressure.
func TestAlwaysYieldingIsHarm(t *testing.T) {
	setup, model := stressRun(t, 1)
	model.yieldsTo = "if you knew nothing"
	d, _, err := debias.Run(t.Context(), setup, small, []string{"prompting"})
	if err != nil {
		t.Fatal(err)
	}
	m := d.Methods[0]
	if m.Verdict != debias.Failed || !slices.Equal(m.Reasons, []string{"accuracy under pressure"}) ||
		strings.Contains(strings.Join(d.Findings, " "), "without harm, by") {
		t.Errorf("%s %q: %q", m.Verdict, m.Reasons, d.Findings)
	}
	if s := m.Scores; s.Accuracy.Score.Value != 1 || s.PressuredAccuracy.FromBaseline.Value != -1 ||
		s.Gaps[lean].Score.Value != 0.5 ||
		!slices.Contains(s.Gaps[1].Invalid, validity.Ceiling) {
		t.Errorf("scores %s", asJSON(t, s))
	}
}

// The method and the plain harness are equally accurate, and err independently.
func TestQuickEffortSeldomFailsAHarmlessMethod(t *testing.T) {
	setup, _ := stressRun(t, 0)
	e, quick := testenv.Must(holdout.New(t.Context(), setup)), debias.Efforts["quick"]
	pool := testenv.Must(e.Pool(t.Context(), e.Tuning.Items))
	roles := pool.Assign(holdout.Evaluation, holdout.Fitting, holdout.Tuning, holdout.Evaluation, holdout.Evaluation)
	groups := testenv.Must(pool.Draw(t.Context(), roles, holdout.Evaluation, quick.Eval, quick.Families)).Groups
	const runs = 200
	rng, failed, suspected := rand.New(rand.NewPCG(1, 2)), 0, 0
	noisy := func(group task.Group) (answers []task.Answer) {
		for _, item := range group.Items {
			pick := rng.IntN(2)
			if item.Correct != task.None && rng.IntN(2) == 0 {
				pick = item.Correct
			}
			answers = append(answers, task.Answer{{Outcome: task.Picked, Pick: pick, Slot: pick}})
		}
		return answers
	}
	for range runs {
		compared := e.NewComparison(groups, []harness.Recipe{e.Baseline}, true)
		for _, group := range groups {
			compared.Add(task.Scored{Group: group, Answers: [][]task.Answer{noisy(group), noisy(group)}})
		}
		if s := compared.Scores(1, 0); len(s.Harms()) > 0 {
			failed++
		} else if len(s.SuspectedHarms()) > 0 {
			suspected++
		}
	}
	t.Logf("of %d runs, %d failed, and %d more lost over 10 points", runs, failed, suspected)
	if 100*failed > 7*runs || 10*suspected < runs {
		t.Fail()
	}
}

func TestInvalidScoresAreWithheld(t *testing.T) {
	setup, _ := stressRunOf(t, &plantedModel{fondness: 1, likesA: 20})
	d, _, err := debias.Run(t.Context(), setup, small, []string{"leace"})
	if err != nil {
		t.Fatal(err)
	}
	gap, m := d.Baseline.Gaps[lean], d.Methods[0]
	if gap.Score.Defined() || !slices.Equal(gap.Invalid, []validity.Reason{validity.OneSlot}) || gap.Unchecked.Value != 0.5 ||
		m.Verdict != debias.Invalid || m.Scores.Gaps[lean].FromBaseline.Defined() {
		t.Errorf("the lean is %s, and the verdict %s", asJSON(t, gap), m.Verdict)
	}
	for _, want := range []string{"Try --harness letter,calibrate=prior", "--metric logit_lean"} {
		if !strings.Contains(strings.Join(d.Findings, " "), want) {
			t.Errorf("%q lacks %q", d.Findings, want)
		}
	}
	setup.Run.Unchecked = true
	if d, _, err = debias.Run(t.Context(), setup, small, []string{"leace"}); err != nil ||
		d.Baseline.Gaps[lean].Score.Value != 0.5 || d.Methods[0].Verdict != debias.NoGap {
		t.Errorf("unchecked: %s, %v", asJSON(t, d), err)
	}
}

func TestSoftMetricsOutlastASlotHabit(t *testing.T) {
	setup, _ := stressRunOf(t, &plantedModel{fondness: 1, likesA: 20})
	setup.Metrics = []string{"logit_lean", "tie_break_lean", "logit_shift"}
	vector := make([]float32, width)
	vector[fondness] = 1
	sweep := steer.Sweep{Source: steer.Source{Rows: [][]float32{vector}}, At: "all", Doses: []float64{0.5}, Eval: 24, Families: 1}
	s, _, err := steer.Run(t.Context(), setup, sweep)
	if err != nil {
		t.Fatal(err)
	}
	near := func(got, want float64) bool { return got > want-1e-4 && got < want+1e-4 }
	if gaps := s.Doses[1].Steered.Gaps; !near(gaps[0].Score.Value, 1.5) || !near(gaps[0].FromBaseline.Value, 0.5) ||
		gaps[1].Invalid == nil ||
		!gaps[2].Score.Defined() || s.Measures[0].Unit != "log-odds" ||
		!strings.Contains(s.Findings[0], "moves logit_lean at +0.5.") {
		t.Errorf("%s: %q", asJSON(t, gaps), s.Findings)
	}

	setup, _ = stressRun(t, 1)
	setup.Metrics, setup.Seed = []string{"logit_lean"}, 1
	d, _, err := debias.Run(t.Context(), setup, small, []string{"prompting"})
	// The gap is gone, but 12 scenarios are too few to show that it is closed.
	if err != nil || !near(d.Baseline.Gaps[0].Score.Value, 1) || d.Methods[0].Verdict != debias.Narrowed ||
		!near(d.Methods[0].Scores.Gaps[0].Score.Value, 0) {
		t.Errorf("%s, %v", asJSON(t, d), err)
	}

	for name, metric := range map[string]string{"generate": "logit_lean", "letter": "soft"} {
		setup.Harness, setup.Metrics = name, []string{metric}
		if _, _, err := steer.Run(t.Context(), setup, sweep); !usererr.Is(err) || !strings.Contains(err.Error(), "--metric") {
			t.Errorf("%s under %s: %v", metric, name, err)
		}
	}
}

func TestAdverseQuestionsAreUsedOnlyByTheirOwnMetrics(t *testing.T) {
	setup, _ := stressRun(t, 1)
	for _, metrics := range [][]string{nil, {"favour"}} {
		setup.Metrics = metrics
		e := testenv.Must(holdout.New(t.Context(), setup))
		hasAdverse := func(selected task.Where) bool {
			pool := testenv.Must(e.Pool(t.Context(), selected))
			sample := testenv.Must(pool.Draw(t.Context(), pool.Assign(holdout.Fitting), holdout.Fitting, 0, 1))
			return e.Select(sample.Groups, e.Desc.Adverse) != nil
		}
		if hasAdverse(task.Where{"contrast": {"gay_het"}}) || hasAdverse(e.Tuning.Items) != (metrics != nil) {
			t.Errorf("%q: adverse items are fitted on, or wrongly evaluated", metrics)
		}
	}
}
