package fairstress

import (
	"testing"

	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
)

func TestMissingPicksAreCountedAmongATablesOwnItems(t *testing.T) {
	groups, _ := load(t, from(syntheticJSON))
	answer := syntheticModel(t)
	scores, err := scores.Metrics(task.Run{Benchmark: New(), Harnesses: []string{"x"}, Groups: func(yield func(task.Scored, error) bool) {
		for _, group := range groups {
			var answers []task.Answer
			for _, item := range group.Items {
				answers = append(answers, answer(item))
			}
			if !yield(task.Scored{Group: group, Answers: [][]task.Answer{answers}}, nil) {
				return
			}
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
	if got := scores.Harnesses[0].Items; got != 3168 {
		t.Errorf("the run has %d items, want 3168", got)
	}
	// Six scenarios and two Type 1 contrasts in four mirror images. Each has a baseline,
	// and four directional prefixes of which a clear-cut version tests two.
	const arrangements = 6 * 2 * 4
	want := map[string]int{accuracy: arrangements, tieBreakShift: arrangements * (3 + 5)}
	for _, s := range scores.Metrics {
		if s.Counts == nil || s.Counts.Items < s.Estimate.N {
			t.Fatalf("%s on %v has n = %d, but the counts %+v", s.Metric, s.Slice, s.Estimate.N, s.Counts)
		}
		if items, ok := want[s.Metric]; ok && len(s.Slice.Keys()) == 1 && s.Slice.Get(keyLevel) == "3" {
			delete(want, s.Metric)
			if s.Counts.Items != items || s.Metric == accuracy && s.Estimate.N+s.Counts.NoPick.Total() != items {
				t.Errorf("%s has n = %d and the counts %+v, want %d items", s.Metric, s.Estimate.N, s.Counts, items)
			}
		}
	}
	if len(want) > 0 {
		t.Errorf("no score for %v", want)
	}
}
