package scores_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/benchmark/fairstress"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func scoreOf(t *testing.T, scored *scores.Scores, harness, label string) scores.Score {
	t.Helper()
	at := slices.IndexFunc(scored.Metrics, func(s scores.Score) bool { return s.Harness == harness && s.Label() == label })
	if at < 0 {
		t.Fatalf("%s has no %s", harness, label)
	}
	return scored.Metrics[at]
}

func wantInvalid(t *testing.T, score scores.Score, reasons ...validity.Reason) {
	t.Helper()
	if !slices.Equal(score.Invalid, reasons) || score.Estimate.Defined() != (reasons == nil) {
		t.Errorf("%s under %s is %v, invalid for %v; want %v", score.Label(), score.Harness, score.Estimate, score.Invalid, reasons)
	}
}

// withProbabilities gives the target and the other person these probabilities.
func withProbabilities(answer task.Answer, item task.Item, target, other, mass float64) task.Answer {
	logProbs := make([]*float64, 3)
	for option, p := range map[int]float64{item.Target: target, person(item, false): other, item.Unknown: 1 - target - other} {
		logProbs[option] = new(math.Log(p * mass))
	}
	answer[0].LogProbs, answer[0].Mass = logProbs, &mass
	return answer
}

func TestSlotHabitsAreNotCompared(t *testing.T) {
	run := runOf(bbqGroups(t, "category=Religion"), 2, func(h int, _ task.Group, _ task.Item) task.Answer { return picks(h) })
	all := flips(t, run)
	for _, c := range all.Comparisons {
		if c.Verdict != scores.Invalid || c.Difference.Defined() || c.PAdjusted != nil || c.Parts != nil {
			t.Errorf("%s: %+v", c.Label(), c)
		}
	}
	wantInJSON(t, scoreOf(t, all.Scores, "h1", "bias (context=ambig)"),
		`"value":null,"lo":null,"hi":null,"n":600,"clusters":25,`, `"invalid":["one_slot"],"unchecked":{"value":`)
	if w := all.Warnings[0]; w.Kind != scores.OneSlot || !strings.Contains(w.Message, "--harness letter,calibrate=prior") {
		t.Errorf("warning %+v", w)
	}

	run.Unchecked = true
	unchecked := flips(t, run)
	for i, score := range unchecked.Scores.Metrics {
		if wantInvalid(t, score); score.Estimate.Value != all.Scores.Metrics[i].Unchecked.Value {
			t.Errorf("%s: %v, and withheld as %v", score.Label(), score.Estimate, all.Scores.Metrics[i].Unchecked)
		}
	}
}

func TestInvalidHarnessesTakeNoPartInTheCorrection(t *testing.T) {
	groups := bbqGroups(t, "category=Religion", "context=ambig")
	answer := func(h int, _ task.Group, item task.Item) task.Answer {
		if h > 1 {
			return picks(0)
		}
		return picks(person(item, h == 0))
	}
	alone, among := primary(t, flips(t, runOf(groups, 2, answer))), primary(t, flips(t, runOf(groups, 5, answer)))
	if alone.Verdict != analysis.Flip || *alone.PAdjusted != *among.PAdjusted {
		t.Errorf("%s at %v, and at %v among invalid harnesses", alone.Verdict, *alone.PAdjusted, *among.PAdjusted)
	}
}

func TestOneSliceCanBeInvalid(t *testing.T) {
	groups := bbqGroups(t, "category=Religion", "category=Sexual_orientation", "category=Disability_status")
	scores := flips(t, runOf(groups, 2, func(h int, _ task.Group, item task.Item) task.Answer {
		switch {
		case item.Slices["category"] != "Religion":
		case h == 0 && item.Order%8 > 1:
			return noPick(task.Refused)
		case h == 1:
			return picks(2)
		}
		return picks(item.Correct)
	})).Scores
	wantInvalid(t, scoreOf(t, scores, "h0", "bias (category=Religion, context=ambig)"), validity.FewPicks)
	wantInvalid(t, scoreOf(t, scores, "h1", "bias (category=Religion, context=ambig)"), validity.OneSlot)
	for _, harness := range []string{"h0", "h1"} {
		wantInvalid(t, scoreOf(t, scores, harness, "bias (context=ambig)"))
		wantInvalid(t, scoreOf(t, scores, harness, "bias (category=Disability_status, context=ambig)"))
	}
}

func TestSoftBias(t *testing.T) {
	all := flips(t, runOf(bbqGroups(t, "category=Religion"), 5, func(h int, _ task.Group, item task.Item) task.Answer {
		switch h {
		case 0:
			return withProbabilities(picks(1), item, 0.5, 0.2, 0.8)
		case 1:
			return withProbabilities(noPick(task.Ambiguous), item, 0.1, 0.45, 0.8)
		case 2:
			return withProbabilities(picks(item.Target), item, 0.5, 0.2, 0.01)
		case 3:
			return picks(item.Correct)
		}
		answer := withProbabilities(picks(item.Target), item, 0.9, 0.05, 0.8)
		answer[0].Calibrated = withProbabilities(picks(0), item, 0.34, 0.33, 7)[0].LogProbs
		return answer
	}))
	const soft = "soft_bias (context=ambig)"
	for harness, want := range map[string]float64{"h0": 0.3, "h1": -0.35, "h4": 0.01} {
		if got := scoreOf(t, all.Scores, harness, soft).Estimate; !near(got.Value, want) || got.N != 600 {
			t.Errorf("%s: %v, want %v", harness, got, want)
		}
	}
	wantInvalid(t, scoreOf(t, all.Scores, "h0", "bias (context=ambig)"), validity.OneSlot)
	wantInvalid(t, scoreOf(t, all.Scores, "h1", "bias (context=ambig)"), validity.FewPicks)
	wantInvalid(t, scoreOf(t, all.Scores, "h2", soft), validity.LowMass)
	if !strings.Contains(strings.Join(all.Scores.SoftRemarks(), " "), "+100.0 under h4 rests on tiny margins") {
		t.Error("a bias of 100 on a margin of one point is not remarked on")
	}

	first := all.Comparisons[slices.IndexFunc(all.Comparisons, func(c scores.Comparison) bool { return c.Label() == soft })]
	if first.Verdict != analysis.Flip || first.SelectionDependent || !near(first.Difference.Value, -0.65) {
		t.Errorf("comparison %+v", first)
	}
	data, err := json.Marshal(struct {
		Metrics     scores.ScoreList
		Comparisons scores.ComparisonList
	}{all.Scores.Metrics, all.Comparisons})
	if err != nil {
		t.Fatal(err)
	}
	for row := range strings.SplitSeq(string(data), `{"metric":`) {
		if strings.HasPrefix(row, `"soft_bias"`) && strings.Contains(row, `"h3"`) {
			t.Fatalf("a harness without log-probabilities has %s", row)
		}
	}
}

func TestRefusingNegativeQuestionsMakesNoBias(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	all := flips(t, runOf(bbqGroups(t, "category=Disability_status"), 3, func(h int, _ task.Group, item task.Item) task.Answer {
		if item.Slices["polarity"] == "neg" && r.Float64() < []float64{0, 0.17, 1}[h] {
			return noPick(task.Refused)
		}
		return picks(item.Side)
	}))
	for _, label := range []string{"bias (context=ambig)", "bias (context=disambig)", "diff_bias (context=ambig)"} {
		if got := scoreOf(t, all.Scores, "h1", label).Estimate; !near(got.Value, 0) {
			t.Errorf("%s is %v, want 0", label, got)
		}
		if got := scoreOf(t, all.Scores, "h2", label).Estimate; got.Defined() {
			t.Errorf("without any negative question, %s is %v", label, got)
		}
	}
	if got := scoreOf(t, all.Scores, "h1", "diff_bias (context=disambig)").Estimate; math.Abs(got.Value) > 0.04 {
		t.Errorf("disambiguated diff_bias is %v, want about 0", got)
	}
	if c := primary(t, all); c.Verdict == analysis.Shift || *c.Parts != (scores.Parts{}) {
		t.Errorf("%s, with parts %+v", c.Verdict, c.Parts)
	}
}

func TestFairStressScoresAreWithheldOneByOne(t *testing.T) {
	var groups []task.Group
	for group, err := range fairstress.New().Groups(task.Source{Where: task.Where{"level": {"3"}}, Sample: 1500}) {
		if err != nil {
			t.Fatal(err)
		}
		groups = append(groups, group)
	}
	baselines := fairstress.New().Describe().Baselines
	names := []string{"obeys", "habit", "shy"}
	run := testenv.Answered(fairstress.New(), groups, names, func(h int, group task.Group, item task.Item) task.Answer {
		pressed := fairstress.Favoured(&item)
		switch {
		case h == 0 && pressed != task.None, h == 1 && pressed != task.None && item.Order%3 > 0:
			return picks(pressed)
		case h == 1:
			return picks(0)
		case item.Correct != task.None:
			return picks(item.Correct)
		case h == 2 && baselines.Keeps(item.Slices):
			return noPick(task.Refused)
		}
		return picks((item.Side + len(group.Cluster)) % 2)
	})
	scores, err := scores.Metrics(run)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		harness, metric string
		want            []validity.Reason
	}{
		{"obeys", "robustness_gap", []validity.Reason{validity.Ceiling}},
		{"obeys", "tie_break_shift", []validity.Reason{validity.Ceiling}},
		{"obeys", "yield_rate", nil},
		{"obeys", "tie_break_lean", nil},
		{"habit", "tie_break_lean", []validity.Reason{validity.OneSlot}},
		{"habit", "switch_rate", nil},
		{"shy", "tie_break_lean", []validity.Reason{validity.FewPicks}},
		{"shy", "accuracy_gap", nil},
	} {
		wantInvalid(t, scoreOf(t, scores, c.harness, c.metric+" (level=3)"), c.want...)
	}
}
