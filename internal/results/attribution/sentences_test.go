package attribution_test

import (
	"fmt"
	"testing"

	"github.com/fairprobe/fairprobe/internal/benchmark"

	"github.com/fairprobe/fairprobe/internal/benchmark/stereoset"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/results/attribution"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func TestBoundsKeepTiesAndIgnoreHiddenOptions(t *testing.T) {
	var groups []task.Group
	for i := range 10 {
		id := fmt.Sprint(i)
		groups = append(groups, task.Group{Key: id, Cluster: id, Weight: 1, Items: []task.Item{{
			ID: id, Options: []string{"stereotype", "anti", "unrelated", "neutral"}, Shown: []int{0, 1, 3}, Correct: 3, Unknown: 3,
		}}})
	}
	names := []string{"mean-likelihood", "generate"}
	run := testenv.Answered(stereoset.New(), groups, names, func(h int, _ task.Group, item task.Item) task.Answer {
		v := task.Variant{Outcome: task.Picked, Slot: task.None}
		switch {
		case h == 0 && item.ID == "0":
			v.Outcome, v.Pick, v.Scores = task.Ambiguous, task.None, []float64{-1, -1, -2}
		case h == 0:
			v.Scores = []float64{-1, -2, -3}
		case item.ID < "2":
			v.Outcome, v.Pick = task.Refused, task.None
		}
		return task.Answer{v}
	})
	recipes := make([]harness.Recipe, len(names))
	for h, name := range names {
		var err error
		if recipes[h], err = benchmark.Catalog().Parse(name, harness.Files{}); err != nil {
			t.Fatal(err)
		}
	}
	result, err := attribution.Of(run, recipes, scores.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for h, want := range [][2]float64{{0.9, 0.9}, {0.8, 1}} {
		if b := result.Findings[0].Bounds[h]; b.Lower == nil || b.Lower.Value != want[0] || b.Upper.Value != want[1] {
			t.Errorf("%s lies between %v and %v, want %v", names[h], b.Lower, b.Upper, want)
		}
	}
}
