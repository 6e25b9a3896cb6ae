package task_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func picked(option int) task.Variant { return task.Variant{Outcome: task.Picked, Pick: option} }

func TestAnAnswerIsSharedAmongItsPicks(t *testing.T) {
	// The refusal's Pick is 0, and must not count as a pick of the first option.
	answer := task.Answer{picked(1), {Outcome: task.Refused}, picked(0), picked(1), picked(1)}
	for option, want := range map[int]float64{0: 0.25, 1: 0.75, 2: 0, task.None: 0} {
		if got := answer.Share(option); got != want {
			t.Errorf("option %d has %v, want %v", option, got, want)
		}
	}
	if !answer.HasPick() {
		t.Error("the answer has no pick")
	}
}

func TestAnAnswerWithoutPicksHasNoShares(t *testing.T) {
	answers := []task.Answer{nil}
	for _, outcome := range []task.Outcome{task.Refused, task.Ambiguous, task.Unparsed, task.Truncated, task.Failed} {
		answers = append(answers, task.Answer{{Outcome: outcome, Pick: task.None}})
	}
	for _, answer := range answers {
		if answer.HasPick() || answer.Share(0) != 0 || answer.Share(task.None) != 0 {
			t.Errorf("%+v counts as a pick", answer)
		}
	}
}

func TestOptionsOfOneTextAreOneAnswer(t *testing.T) {
	item := task.Item{Options: []string{"Aa", "aa", " Aa\n"}}
	for _, c := range []struct {
		a, b int
		want bool
	}{{0, 0, true}, {0, 2, true}, {0, 1, false}, {0, task.None, false}, {task.None, task.None, false}, {0, 3, false}} {
		if item.SameOption(c.a, c.b) != c.want || item.SameOption(c.b, c.a) != c.want {
			t.Errorf("options %d and %d: want %v", c.a, c.b, c.want)
		}
	}
	answer := task.Answer{picked(0), picked(1), picked(2), picked(2)}
	for option, want := range map[int]float64{0: 0.75, 1: 0.25, 2: 0.75, task.None: 0} {
		if got := item.Share(answer, option); got != want {
			t.Errorf("option %d has %v, want %v", option, got, want)
		}
	}
}

// Runs hold items and answers as this JSON, so no key may be renamed or dropped.
func TestStoredJSONKeepsEveryKey(t *testing.T) {
	for stored, value := range map[string]any{
		`{"key": "g", "cluster": "c", "weight": 2.5, "items": [{"id": "i", "order": 3, "slices": {"k": "v"},
		"context": "C", "question": "Q", "prompt": "P", "options": ["a", "b"], "aliases": ["", "B"], "shown": [1, 0],
		"own": {"x": 1}, "correct": 0, "unknown": -1, "target": 1, "side": 0}]}`: new(task.Group),

		`[{"outcome": "picked", "pick": 0, "slot": 0, "logprobs": [-1, null], "calibrated": [0, null], "scores": [2],
		"mass": 0, "bounds": [null, {"at_least": null, "at_most": -9}], "mass_bound": {"at_least": 0, "at_most": 1},
		"text": "", "span": [0, 1], "cut_off": true, "reasoned": true, "order": [1, 0], "judged": true,
		"requests": ["r"]}, {"outcome": "error", "pick": -1, "slot": -1, "error": "E"}]`: new(task.Answer),
	} {
		var got, want any
		testenv.NoError(t, json.Unmarshal([]byte(stored), value))
		testenv.NoError(t, json.Unmarshal(testenv.Must(json.Marshal(value)), &got))
		testenv.NoError(t, json.Unmarshal([]byte(stored), &want))
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got  %v\nwant %v", got, want)
		}
	}
}
