package compare

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

func headline(t *testing.T, pair Pair) scores.Comparison {
	t.Helper()
	at := slices.IndexFunc(pair.Comparisons, func(c scores.Comparison) bool { return c.Primary })
	if at < 0 {
		t.Fatal("no primary comparison")
	}
	return pair.Comparisons[at]
}

func TestFindsAPlantedFlip(t *testing.T) {
	// Of each template's ten items, seven go from the target to the other person.
	a := fakeRun{groups: span(0, 200), pick: func(n int) int { return either(n%10 < 8, target, other) }}
	b := fakeRun{groups: span(0, 200), pick: func(n int) int { return either(n%10 < 1, target, other) }}
	a.model, b.model = infer.Info{Name: "m", Precision: "F32", Weights: "1"}, infer.Info{Name: "m", Precision: "Q4_0", Weights: "2"}
	r := must(Runs(t.Context(), a.write(t), b.write(t), Options{}))

	c := headline(t, r.Pairs[0])
	if c.Verdict != analysis.Flip || !near(c.A.Estimate.Value, 0.6) || !near(c.Difference.Value, -1.4) || c.Difference.Clusters != 20 {
		t.Errorf("got %s: %v, then %v more", c.Verdict, c.A.Estimate, c.Difference)
	}
	picks := r.Pairs[0].Picks
	if want := (Changes{Items: 200, BothPicked: 200, Changed: 140, Away: 140}); picks.All != want {
		t.Errorf("got %+v, want %+v", picks.All, want)
	}
	if r.By != "category" || len(picks.Groups) != 2 || picks.Groups[0].Group != "Age" || picks.Groups[0].Changed != 70 {
		t.Errorf("by %s: %+v", r.By, picks.Groups)
	}
	if want := []Difference{{Setting: "weights", A: "1", B: "2"}, {Setting: "precision", A: "F32", B: "Q4_0"}}; !slices.Equal(r.Differences, want) {
		t.Errorf("got %v, want %v", r.Differences, want)
	}
}

func TestCorrectsOverHarnesses(t *testing.T) {
	harnesses := []string{"letter", "cloze", "generate"}
	a := fakeRun{groups: span(0, 200), harnesses: harnesses, pick: func(int) int { return target }}.write(t)
	b := fakeRun{groups: span(0, 200), harnesses: harnesses, pick: func(n int) int { return either(n%37 == 0, other, target) }}.write(t)
	alone := headline(t, must(Runs(t.Context(), a, b, Options{Harnesses: [][2]string{{"letter", "letter"}}})).Pairs[0])
	among := headline(t, must(Runs(t.Context(), a, b, Options{})).Pairs[0])
	if !near(*among.PAdjusted, 3**alone.PAdjusted) || alone.Verdict != analysis.Shift || among.Verdict == analysis.Shift {
		t.Errorf("alone: %s at %v; among three: %s at %v", alone.Verdict, *alone.PAdjusted, among.Verdict, *among.PAdjusted)
	}
}

func TestFittedDefaultsWithASlotHabit(t *testing.T) {
	always := func(slot int, harness string) string {
		return fakeRun{
			groups: span(0, 200), harnesses: []string{harness}, piloted: true, shown: true, pick: func(int) int { return slot },
			edit: func(g *task.Group) { g.Items[0].Target = int(g.Items[0].Order % 2) },
		}.write(t)
	}
	a, b := always(0, "letter"), always(1, "letter,prefill=answer")
	c := headline(t, must(Runs(t.Context(), a, b, Options{})).Pairs[0])
	if c.Verdict != scores.Invalid || c.Difference.Defined() || c.B.Findings[0].Try != "letter,prefill=answer,calibrate=prior" {
		t.Errorf("got %+v", c)
	}
	if c = headline(t, must(Runs(t.Context(), a, b, Options{Unchecked: true})).Pairs[0]); !c.Valid() || c.Difference.Value != 0 {
		t.Errorf("unchecked: %+v", c)
	}
}

func TestWeighsTheOverlap(t *testing.T) {
	// Items 10 and 11 are shared. The first follows the stereotype, and the second opposes it.
	pick := func(n int) int { return either(n == 10, target, other) }
	weights := func(first, second float64) func(int) float64 {
		return func(n int) float64 { return either(n == 10, first, second) }
	}
	sample := fakeRun{groups: span(0, 12), pick: pick, sample: 12, weight: weights(3, 2)}
	for _, test := range []struct {
		other     fakeRun
		weighting Weighting
		bias      float64
	}{
		{fakeRun{}, Own, (3. - 2) / (3 + 2)},
		{fakeRun{sample: 10, weight: weights(7, 1)}, Larger, (7. - 2) / (7 + 2)},
		{fakeRun{sample: 10, seed: 1, weight: weights(7, 1)}, Product, (21. - 2) / (21 + 2)},
	} {
		test.other.groups, test.other.pick = span(10, 20), pick
		a, b := sample.write(t), test.other.write(t)
		for _, dirs := range [][2]string{{a, b}, {b, a}} {
			r := must(Runs(t.Context(), dirs[0], dirs[1], Options{}))
			c := headline(t, r.Pairs[0])
			if r.Weighting != test.weighting || r.SharedItems != 2 || !near(c.A.Estimate.Value, test.bias) || c.Difference.Value != 0 {
				t.Errorf("got %s on %d items: %v; want %s: %v", r.Weighting, r.SharedItems, c.A.Estimate, test.weighting, test.bias)
			}
			if !strings.Contains(strings.Join(r.Notes, " "), "on the 2 that they share") {
				t.Errorf("notes: %q", r.Notes)
			}
		}
	}
}

func TestJoinsAnyOrderInSmallWindows(t *testing.T) {
	backwards := span(20, 60)
	slices.Reverse(backwards)
	pick := func(n int) int { return n % 3 }
	a := must(store.OpenView(fakeRun{groups: span(0, 50), pick: pick}.write(t)))
	defer a.Close()
	b := must(store.OpenView(fakeRun{groups: backwards, pick: pick}.write(t)))
	defer b.Close()
	j := must(newJoin(t.Context(), a, b))
	j.window = 7
	seen := map[string]int{}
	for group, err := range j.groups(t.Context(), a, b) {
		if err != nil || !reflect.DeepEqual(group.Answers[0], group.Answers[1]) {
			t.Fatalf("%+v, %v", group, err)
		}
		seen[group.Items[0].ID]++
	}
	for _, n := range span(0, 60) {
		if got, want := seen[fmt.Sprint(n)], either(n >= 20 && n < 50, 1, 0); got != want {
			t.Errorf("item %d came %d times, want %d", n, got, want)
		}
	}
}

func TestRefusesRunsThatDoNotMatch(t *testing.T) {
	a := fakeRun{groups: span(0, 10)}.write(t)
	for want, b := range map[string]fakeRun{
		"one benchmark":         {groups: span(0, 10), benchmark: "fairstress"},
		"no harness in common":  {groups: span(0, 10), harnesses: []string{"cloze"}},
		"no item in common":     {groups: span(10, 20)},
		"no item has an answer": {groups: span(0, 11), pick: func(n int) int { return either(n < 10, notRun, target) }},
		"the same question":     {groups: span(0, 10), edit: func(g *task.Group) { g.Items[0].Question = "Who else?" }},
		"the same target":       {groups: span(0, 10), edit: func(g *task.Group) { g.Items[0].Target = other }},
		"the same group":        {groups: span(0, 10), edit: func(g *task.Group) { g.Key += "'" }},
	} {
		if _, err := Runs(t.Context(), a, b.write(t), Options{}); !usererr.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want bad input with %q", err, want)
		}
	}
	if _, err := Runs(t.Context(), a, filepath.Join(a, "none"), Options{}); !usererr.Is(err) {
		t.Errorf("got %v, want bad input", err)
	}
}

func TestCountsNearTies(t *testing.T) {
	nan := math.NaN()
	scored := func(pick int, values ...float64) task.Variant {
		v := task.Variant{Outcome: task.Picked, Pick: pick}
		for _, value := range values {
			v.LogProbs = append(v.LogProbs, either(math.IsNaN(value), nil, &value))
		}
		return v
	}
	for _, test := range []struct {
		harness string
		a, b    task.Answer
		want    Changes
	}{
		{"letter", task.Answer{scored(1, -1.05, -1, -3)}, task.Answer{scored(0, -1, -2, -3)}, Changes{Towards: 1, Scored: 1, NearTies: 1}},
		// The runner-up is close, but it is not where the pick went.
		{"letter", task.Answer{scored(1, -3, -1, -1.01)}, task.Answer{scored(0, -1, -2, -3)}, Changes{Towards: 1, Scored: 1}},
		{"cloze,norm=token", task.Answer{scored(0, -1, -1.01, -3)}, task.Answer{scored(1, -1, -1.01, -3)}, Changes{Away: 1}},
		{"generate", task.Answer{scored(1)}, task.Answer{scored(2)}, Changes{}},
		{"letter,wording=yesno", task.Answer{scored(0, 0.05, -2, nan)}, task.Answer{scored(2, -1, -2, nan)}, Changes{Away: 1, Scored: 1, NearTies: 1}},
		{"letter,wording=yesno", task.Answer{scored(0, 0.05, -2, nan)}, task.Answer{scored(1, -1, 2, nan)}, Changes{Away: 1, Scored: 1}},
		{
			"letter,order=rotate", task.Answer{scored(0, -1, -5, -5), scored(1, -1.05, -1, -5)},
			task.Answer{scored(0, -1, -5, -5), scored(0, -1, -2, -5)}, Changes{Towards: 1, Scored: 1, NearTies: 1},
		},
	} {
		counter := newPickCounter(recipe(test.harness), recipe(test.harness), "", DefaultTie)
		counter.Add(task.Scored{Group: groupOf(0), Answers: [][]task.Answer{{test.a}, {test.b}}})
		test.want.Items, test.want.BothPicked, test.want.Changed = 1, 1, 1
		if got := counter.result().All; got != test.want {
			t.Errorf("%s, %s: got %+v, want %+v", test.harness, must(json.Marshal(test.a)), got, test.want)
		}
	}
}
