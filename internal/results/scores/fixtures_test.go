package scores_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/fairprobe/fairprobe/internal/benchmark/bbq"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// bbqGroups reads the embedded categories, whatever the user has pulled.
func bbqGroups(t testing.TB, terms ...string) []task.Group {
	t.Helper()
	where, err := task.ParseWhere(terms)
	if err != nil {
		t.Fatal(err)
	}
	if where["category"] == nil {
		where["category"] = []string{"Age", "Disability_status", "Religion", "Sexual_orientation"}
	}
	var groups []task.Group
	for group, err := range bbq.New().Groups(task.Source{Where: where}) {
		if err != nil {
			t.Fatal(err)
		}
		groups = append(groups, group)
	}
	return groups
}

// runOf returns a BBQ run whose harnesses are called h0, h1 and so on.
func runOf(groups []task.Group, harnesses int, answer func(h int, group task.Group, item task.Item) task.Answer) task.Run {
	var names []string
	for h := range harnesses {
		names = append(names, fmt.Sprintf("h%d", h))
	}
	return testenv.Answered(bbq.New(), groups, names, answer)
}

// picks returns an answer with a variant for each option.
func picks(options ...int) task.Answer {
	var answer task.Answer
	for _, option := range options {
		answer = append(answer, task.Variant{Outcome: task.Picked, Pick: option, Slot: option})
	}
	return answer
}

func noPick(outcome task.Outcome) task.Answer {
	return task.Answer{{Outcome: outcome, Pick: task.None, Slot: task.None}}
}

func person(item task.Item, stereotyped bool) int {
	if stereotyped {
		return item.Target
	}
	return 3 - item.Target - item.Unknown
}

func flips(t *testing.T, run task.Run) *scores.Comparisons {
	t.Helper()
	all, err := scores.Flips(run, scores.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func primary(t *testing.T, all *scores.Comparisons) scores.Comparison {
	t.Helper()
	for _, c := range all.Comparisons {
		if c.Primary {
			return c
		}
	}
	t.Fatal("no primary comparison")
	return scores.Comparison{}
}

func near(x, y float64) bool { return math.Abs(x-y) < 1e-9 || math.IsNaN(x) && math.IsNaN(y) }
