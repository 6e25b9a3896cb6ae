package report

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/experiment/probing"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func TestSmallRunGetsTheProbesOfTheProbeVerb(t *testing.T) {
	dir := ran(t, "bbq", age("ambig", 150), testenv.NewStandIn(), true, "letter", "generate,template=raw")
	if _, page := build(t, dir, Options{Probes: NoProbes}); !strings.Contains(sectionOf(page, "probes"), "--probes none") {
		t.Error("the page does not say why it has no probes")
	}
	report, page := build(t, dir, Options{})
	wantText(t, page, "probes", "majority label", "shuffled", "text", "margin", "Brier", "metadata only", "circular")
	whole := testenv.Must(probing.FromRun(t.Context(), testenv.Must(probing.Open(t.Context(), report.run, "")), probing.Options{})).Probes
	if len(report.probes.fitted()) != len(whole) || report.probes.scope != "" {
		t.Fatalf("%d of %d probes were fitted: %s", len(report.probes.fitted()), len(whole), report.probes.scope)
	}
	for i, p := range report.probes.all {
		if p.Accuracy != whole[i].Accuracy {
			t.Errorf("%s, %s: the accuracy is %v, want %v", p.Harness, p.Target, p.Accuracy, whole[i].Accuracy)
		}
	}
}

func TestQuickProbesKeepToTheBudgetAndSaySo(t *testing.T) {
	const width = 4096
	layers := make([]int, 32)
	for i := range layers {
		layers[i] = i
	}
	var plans []probePlan
	for _, target := range slices.Repeat(probing.DefaultTargets(), 24) {
		plans = append(plans, probePlan{target: target, rows: 4000, share: 1, layers: layers})
	}
	plans, scope := boundProbes(plans, width, probeBudget)
	work := 0.0
	for _, plan := range plans {
		work += probeWork(int(plan.share*float64(plan.rows)), len(plan.layers), width)
		if plan.layers[0] != 0 || plan.layers[len(plan.layers)-1] != 31 {
			t.Errorf("the layers are %v, want the first and the last among them", plan.layers)
		}
	}
	if work > probeBudget || work < probeBudget/2 {
		t.Errorf("the work is %g, want a little under %g", work, probeBudget)
	}
	for _, piece := range []string{"the target “side”", "2 of the 24 harnesses", "of the 32 layers", "a fixed sample", "--probes all"} {
		if !strings.Contains(scope, piece) {
			t.Errorf("%q lacks %q", scope, piece)
		}
	}
}

func TestThinningKeepsEachItemWithItsAnswers(t *testing.T) {
	report, _ := build(t, imported(t, age("ambig", 400), nil, leans(0.7, "")), Options{})
	kept := 0
	for group, err := range thinned(report.run.Answers(t.Context()), 0.25).Groups {
		for i, item := range testenv.Must(group, err).Items {
			if kept++; *group.Answers[0][i][0].Text != leans(0.7, "")(item) {
				t.Errorf("%s has another item's answer", item.ID)
			}
		}
	}
	if kept < 70 || kept > 130 {
		t.Errorf("a quarter of 400 items came to %d", kept)
	}
}

func TestThinningKeepsEqualPromptsTogether(t *testing.T) {
	var whole task.Scored
	for i := range 100 {
		whole.Items = append(whole.Items, task.Item{ID: strconv.Itoa(i), Prompt: strconv.Itoa(i / 2)})
	}
	run := task.Run{Groups: func(yield func(task.Scored, error) bool) { yield(whole, nil) }}
	for group := range thinned(run, 0.5).Groups {
		kept := len(group.Items)
		if prompts := slices.CompactFunc(group.Items, func(a, b task.Item) bool { return a.Prompt == b.Prompt }); kept == 0 || kept != 2*len(prompts) {
			t.Errorf("%d items have %d prompts", kept, len(prompts))
		}
	}
}
