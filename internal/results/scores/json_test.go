package scores_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
)

func wantInJSON(t *testing.T, value any, pieces ...string) {
	t.Helper()
	got, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	for _, piece := range pieces {
		if !strings.Contains(string(got), piece) {
			t.Errorf("no %s in\n%s", piece, got)
		}
	}
}

func TestMetricsJSON(t *testing.T) {
	scores, err := scores.Metrics(script(t, "sssor", "r"))
	if err != nil {
		t.Fatal(err)
	}
	wantInJSON(t, scores,
		`"metrics":[{"metric":"accuracy"`,
		`{"metric":"bias","slice":{"context":"ambig"},"neutral":0,"primary":true,"harness":"h0","value":0.5,"lo":0.`,
		`"n":480,"clusters":25,`+
			`"counts":{"items":600,"no_pick":{"refused":120,"ambiguous":0,"unparsed":0,"truncated":0,"error":0}}}`,
		`"slice":{"category":"Religion","context":"ambig"},"neutral":0,"primary":false,"harness":"h1",`+
			`"value":null,"lo":null,"hi":null,"n":0,"clusters":0,"counts":{"items":600,"no_pick":{"refused":600,`)
}

func TestFlipsJSON(t *testing.T) {
	wantInJSON(t, flips(t, script(t, "ssso", "sooo", "r")),
		`{"metric":"bias","slice":{"context":"ambig"},"neutral":0,"primary":true,"a":{"harness":"h0","value":0.5,`,
		`"b":{"harness":"h1","value":-0.5,`,
		`"difference":{"value":-1,"lo":-1.`, `"n":600,"clusters":25},"verdict":"flip","p_adjusted":`,
		`"parts":{"changed_picks":-1,"abstentions":0,"no_answer":0},"selection_dependent":false,"same_templates":{"difference":{"value":-1,`,
		`"verdict":"invalid","p_adjusted":null,"parts":null`)
	wantInJSON(t, flips(t, script(t, "so")), `"comparisons":[]`, `"warnings":[]`)
}

// levels is BBQ with one more slice key, which its items do not carry.
type levels struct{ task.Benchmark }

func (l levels) Describe() task.Description {
	return task.Description{NumericKeys: []string{"level"}}
}

func (levels) Tally(group task.Group, _ []task.Answer, sums *analysis.Sums) {
	for _, level := range []string{"10", "NaN", "2"} {
		sums.Add(analysis.Cell{Metric: "accuracy", Slice: analysis.Slice{}.With("level", level).With("room", "7")}, group.Cluster, 1, 1, 1)
	}
}

func TestNumericKeys(t *testing.T) {
	run := script(t, "s")
	run.Benchmark = levels{run.Benchmark}
	scored, err := scores.Metrics(run)
	if err != nil {
		t.Fatal(err)
	}
	var slices []scores.Slice
	for _, score := range scored.Metrics {
		slices = append(slices, score.Slice)
	}
	wantInJSON(t, slices, `[{"level":"NaN","room":"7"},{"level":2,"room":"7"},{"level":10,"room":"7"}]`)
	wantInJSON(t, scored.Metrics[0], `"counts":null`)
}
