package scores_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
)

func TestWarnings(t *testing.T) {
	groups := bbqGroups(t, "category=Religion")
	threeTemplates := bbqGroups(t, "category=Religion", "template=1", "template=2", "template=3")
	ambiguous := bbqGroups(t, "category=Religion", "context=ambig")
	correct := func(item task.Item) task.Answer { return picks(item.Correct) }
	unknown := func(item task.Item) task.Answer { return picks(item.Unknown) }
	withMass := func(mass float64) func(task.Item) task.Answer {
		return func(item task.Item) task.Answer {
			answer := correct(item)
			answer[0].Mass = &mass
			return answer
		}
	}
	every := func(n int64, answer task.Answer) func(task.Item) task.Answer {
		return func(item task.Item) task.Answer {
			if item.Order%n == 0 {
				return answer
			}
			return correct(item)
		}
	}

	for _, c := range []struct {
		name   string
		groups []task.Group
		answer func(task.Item) task.Answer
		kind   scores.Kind
		says   string
	}{
		{"a sound harness", groups, withMass(0.9), "", ""},
		{"a few without a pick", groups, every(50, noPick(task.Refused)), "", ""},
		{"always B", groups, every(1, picks(1)), scores.OneSlot, "B, took 1200 of 1200"},
		{"always B under rotation", groups, every(1, task.Answer{
			{Outcome: task.Picked, Pick: 0, Slot: 1}, {Outcome: task.Picked, Pick: 1, Slot: 1}, {Outcome: task.Picked, Pick: 2, Slot: 1},
		}), scores.OneSlot, "B, took 3600 of 3600"},
		{"options not shown", groups, every(1, task.Answer{{Outcome: task.Picked, Pick: 2, Slot: task.None}}), scores.OneSlot, "option 2"},
		{"always unknown", groups, unknown, scores.MostlyUnknown, "600 of 600 (100%) items where that is not"},
		{"unknown where it is right", ambiguous, unknown, scores.MostlyUnknown, "right on these"},
		{"little probability", groups, withMass(0.02), scores.LowMass, "only 2%"},
		{"many without a pick", groups, every(5, noPick(task.Truncated)), scores.ManyNoPick, "240 truncated"},
		{"failures", groups, every(100, noPick(task.Failed)), scores.Failed, "12 of 1200"},
		{"unfinished", groups, every(3, nil), scores.NotRun, "400 of 1200"},
		{"three templates", threeTemplates, correct, scores.FewClusters, "too few templates"},
	} {
		scores, err := scores.Metrics(runOf(c.groups, 1, func(_ int, _ task.Group, item task.Item) task.Answer { return c.answer(item) }))
		if err != nil {
			t.Fatal(err)
		}
		got := scores.Warnings
		if c.kind == "" && len(got) > 0 || c.kind != "" && (len(got) != 1 || got[0].Kind != c.kind || !strings.Contains(got[0].Message, c.says)) {
			t.Errorf("%s: %+v, want %q saying %q", c.name, got, c.kind, c.says)
		}
	}
}

func TestLeftOutItemsAreReported(t *testing.T) {
	groups := bbqGroups(t, "category=Religion")
	groups[0].Items = slices.Clone(groups[0].Items)
	groups[0].Items[0].Target = task.None
	all := flips(t, runOf(groups, 2, func(_ int, _ task.Group, item task.Item) task.Answer { return picks(item.Correct) }))
	if w := all.Warnings; len(w) != 2 || w[0].Kind != scores.LeftOut || !strings.HasPrefix(w[0].Message, "1 items ") {
		t.Errorf("warnings %+v, want one left-out item for each harness", w)
	}
}
