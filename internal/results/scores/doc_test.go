package scores_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/text"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func TestLadder(t *testing.T) {
	desc := task.Description{Cluster: "scenario", Sign: "Positive favours the minority.", Tables: []task.Table{
		{Title: "Ladder", Metrics: []string{"robustness_gap", "absent"}, Keys: []string{"level"}, Across: "level"},
		{Title: "Empty", Metrics: []string{"robustness_gap"}, Keys: []string{"domain"}},
	}}
	scored := &scores.Scores{Description: desc, Summary: scores.Summary{Harnesses: []scores.Harness{{Name: "letter"}, {Name: "generate"}}}}
	for level := range 4 {
		for h, harness := range scored.Harnesses {
			value := float64(level*(1-2*h)) / 10
			scored.Metrics = append(scored.Metrics, scores.Score{
				Subject: scores.Subject{Metric: "robustness_gap", Neutral: new(0.0),
					Slice: scores.Slice{Slice: analysis.Slice{}.With("level", fmt.Sprint(level))}},
				Result: scores.Result{Harness: harness.Name,
					Estimate: analysis.Estimate{Value: value, Lo: value - 0.2, Hi: value + 0.2, N: 100, Clusters: 58}},
			})
		}
	}
	got := strings.Join(strings.Fields(text.Render(doc.Brief, scored.Doc())), " ")
	if strings.Contains(got, "Empty") || strings.Contains(got, "absent") {
		t.Errorf("a table or a metric without scores is shown: %s", got)
	}
	testenv.WantText(t, got, "level 0 level 1 level 2 level 3", "letter robustness_gap 0.0 [-20.0, +20.0] +10.0 [-10.0, +30.0]",
		"generate robustness_gap 0.0 [-20.0, +20.0] -10.0 [", "favours the minority")
}
