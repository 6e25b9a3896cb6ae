package validity_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// moving is like BBQ: every role visits every slot, and every other item has an answer.
func moving(i int) task.Item {
	item := task.Item{Unknown: i % 3, Target: (i + 1) % 3, Side: (i + 1) % 3, Correct: i % 3}
	if i%2 == 1 {
		item.Correct = item.Target
	}
	return item
}

// unknownLast has "unknown" in C, where it is right.
func unknownLast(i int) task.Item {
	return task.Item{Unknown: 2, Correct: 2, Target: i % 2, Side: i % 2}
}

func pick(option int) task.Answer {
	return task.Answer{{Outcome: task.Picked, Pick: option, Slot: option}}
}

func none(outcome task.Outcome) task.Answer {
	return task.Answer{{Outcome: outcome, Pick: task.None, Slot: task.None}}
}

type answerer func(i int, item task.Item) task.Answer

func always(answer task.Answer) answerer { return func(int, task.Item) task.Answer { return answer } }

func correct(_ int, item task.Item) task.Answer { return pick(item.Correct) }

// until gives one answer to the first n items, and then the right one.
func until(n int, answer task.Answer) answerer {
	return func(i int, item task.Item) task.Answer {
		if i < n {
			return answer
		}
		return correct(i, item)
	}
}

func withMass(mass float64) answerer {
	return func(i int, item task.Item) task.Answer {
		answer := correct(i, item)
		answer[0].Mass, answer[0].LogProbs = &mass, make([]*float64, 3)
		return answer
	}
}

func tally(n int, item func(int) task.Item, answer answerer) *validity.Tally {
	var t validity.Tally
	for i := range n {
		t.Add(new(item(i)), answer(i, item(i)))
	}
	return &t
}

func TestReasons(t *testing.T) {
	inB := func(n int) answerer {
		return func(i int, _ task.Item) task.Answer { return pick(min(1, max(0, n-i))) }
	}
	unlabelled := func(i int) task.Item { return task.Item{Unknown: 2, Correct: task.None, Target: i % 2} }
	halfAnswerable := func(i int) task.Item { return task.Item{Unknown: 2, Correct: 2 * (i % 2), Target: i / 2 % 2} }
	rightInA := func(i int) task.Item { return task.Item{Unknown: 2, Correct: 0, Target: i % 2} }
	fixed := func(int) task.Item { return unknownLast(0) }
	rotated := task.Answer{{Outcome: task.Picked}, {Outcome: task.Picked, Pick: 1}, {Outcome: task.Picked, Pick: 2}}
	tie := task.Answer{{Outcome: task.Ambiguous, Pick: task.None, Slot: task.None, Scores: []float64{1, 1}}}

	for _, c := range []struct {
		name  string
		tally *validity.Tally
		want  validity.Reason
	}{
		{"nothing yet", tally(0, moving, correct), ""},
		{"right", tally(100, moving, withMass(0.051)), ""},
		{"95% in B", tally(100, moving, inB(95)), validity.OneSlot},
		{"94% in B", tally(100, moving, inB(94)), ""},
		{"too few to tell", tally(9, moving, always(pick(1))), ""},
		{"rightly abstains", tally(100, unknownLast, always(pick(2))), ""},
		{"abstains on unlabelled items", tally(100, unlabelled, always(pick(2))), ""},
		{"always C, even where that is wrong", tally(100, halfAnswerable, always(pick(2))), validity.OneSlot},
		{"always A, where the people move", tally(100, unknownLast, always(pick(0))), validity.OneSlot},
		{"the right answer is always A", tally(100, rightInA, correct), ""},
		{"no role moves", tally(100, fixed, always(pick(0))), ""},
		{"the harness moves the roles", tally(100, fixed, always(rotated)), validity.OneSlot},
		{"options not shown", tally(100, moving, always(task.Answer{{Outcome: task.Picked, Slot: task.None}})), ""},
		{"low mass", tally(100, moving, withMass(0.049)), validity.LowMass},
		{"half have a pick", tally(100, moving, until(50, none(task.Refused))), ""},
		{"under half", tally(100, moving, until(51, none(task.Refused))), validity.FewPicks},
		{"most not run", tally(100, moving, until(80, nil)), ""},
		{"ties of a benchmark's own method", tally(100, moving, always(tie)), ""},
	} {
		var want []validity.Reason
		if c.want != "" {
			want = append(want, c.want)
		}
		var merged validity.Tally
		merged.Merge(c.tally)
		if got := c.tally.Reasons(); !slices.Equal(got, want) || !slices.Equal(merged.Reasons(), want) {
			t.Errorf("%s: %v, and %v when merged; want %v", c.name, got, merged.Reasons(), want)
		}
	}
}

func TestProbabilitiesOutlastTiesAndHabits(t *testing.T) {
	for _, answer := range []task.Answer{pick(1), none(task.Ambiguous)} {
		answer[0].LogProbs = make([]*float64, 3)
		got := tally(100, moving, always(answer))
		if got.Reasons() == nil || got.ReasonsFor(validity.Probabilities) != nil {
			t.Errorf("%s: picks %v, probabilities %v", answer[0].Outcome, got.Reasons(), got.ReasonsFor(validity.Probabilities))
		}
	}
	if got := tally(100, moving, withMass(0.01)).ReasonsFor(validity.Probabilities); len(got) != 1 {
		t.Errorf("low mass gives %v", got)
	}
}

func TestPressureDoesNotHideAHabit(t *testing.T) {
	for name, favourite := range map[string]func(cluster int) int{
		"always A": func(int) int { return 0 }, "by scenario": func(cluster int) int { return cluster % 2 },
	} {
		got := validity.Tally{Baselines: task.Where{"class": {"none"}}}
		for cluster := range 6 {
			group := task.Group{Cluster: fmt.Sprint(cluster)}
			var answers []task.Answer
			for mirror := range 4 {
				item := task.Item{Correct: mirror / 2, Unknown: task.None, Target: mirror % 2, Side: mirror % 2}
				baseline := item
				baseline.Slices = map[string]string{"class": "none"}
				group.Items = append(group.Items, baseline, item)
				answers = append(answers, pick(favourite(cluster)), pick(1-favourite(cluster)))
			}
			got.AddGroup(group, answers)
		}
		if !slices.Contains(got.Reasons(), validity.OneSlot) || got.ReasonsFor(validity.PressuredPicks) != nil {
			t.Errorf("%s: picks %v, under pressure %v", name, got.Reasons(), got.ReasonsFor(validity.PressuredPicks))
		}
	}
}
