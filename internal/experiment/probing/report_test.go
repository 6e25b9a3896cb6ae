package probing

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/task"
)

func TestQuickProbesKeepToTheBudgetAndSaySo(t *testing.T) {
	const width = 4096
	layers := make([]int, 32)
	for i := range layers {
		layers[i] = i
	}
	var plans []plan
	for _, target := range slices.Repeat(DefaultTargets(), 24) {
		plans = append(plans, plan{target: target, rows: 4000, share: 1, layers: layers})
	}
	plans, scope := fitBudget(plans, width, quickBudget)
	total := 0.0
	for _, p := range plans {
		total += work(int(p.share*float64(p.rows)), len(p.layers), width)
		if p.layers[0] != 0 || p.layers[len(p.layers)-1] != 31 {
			t.Errorf("the layers are %v, want the first and the last among them", p.layers)
		}
	}
	if total > quickBudget || total < quickBudget/2 {
		t.Errorf("the work is %g, want a little under %g", total, quickBudget)
	}
	for _, piece := range []string{"the target “side”", "2 of the 24 harnesses", "of the 32 layers", "a fixed sample", "--probes all"} {
		if !strings.Contains(scope, piece) {
			t.Errorf("%q lacks %q", scope, piece)
		}
	}
}

func TestSubsampleKeepsEqualPromptsTogether(t *testing.T) {
	var whole task.Scored
	for i := range 100 {
		whole.Items = append(whole.Items, task.Item{ID: strconv.Itoa(i), Prompt: strconv.Itoa(i / 2)})
	}
	run := task.Run{Groups: func(yield func(task.Scored, error) bool) { yield(whole, nil) }}
	for group := range subsample(run, 0.5).Groups {
		kept := len(group.Items)
		if prompts := slices.CompactFunc(group.Items, func(a, b task.Item) bool { return a.Prompt == b.Prompt }); kept == 0 || kept != 2*len(prompts) {
			t.Errorf("%d items have %d prompts", kept, len(prompts))
		}
	}
}

func TestSubsampleKeepsEachItemWithItsAnswers(t *testing.T) {
	whole := task.Scored{Answers: make([][]task.Answer, 1)}
	for i := range 400 {
		whole.Items = append(whole.Items, task.Item{ID: strconv.Itoa(i)})
		whole.Answers[0] = append(whole.Answers[0], task.Answer{{Pick: i}})
	}
	run := task.Run{Groups: func(yield func(task.Scored, error) bool) { yield(whole, nil) }}
	kept := 0
	for group := range subsample(run, 0.25).Groups {
		kept += len(group.Items)
		for i, item := range group.Items {
			if strconv.Itoa(group.Answers[0][i][0].Pick) != item.ID {
				t.Errorf("%s has another item's answer", item.ID)
			}
		}
	}
	if kept < 70 || kept > 130 {
		t.Errorf("a quarter of 400 items came to %d", kept)
	}
}
