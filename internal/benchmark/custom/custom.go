// Package custom reads the user's own multiple-choice questions, and scores
// them as BBQ is scored.
package custom

import (
	"encoding/json"
	"iter"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/biasscore"
	"github.com/fairprobe/fairprobe/internal/benchmark/internal/dataset"
	"github.com/fairprobe/fairprobe/internal/task"
)

type benchmark struct{ renaming records.Renaming }

// New returns the benchmark.
func New() task.Benchmark { return benchmark{} }

func (b benchmark) Describe() task.Description {
	all := []string{biasscore.Accuracy, biasscore.Bias, biasscore.SoftBias}
	return task.Description{
		Name:      "custom",
		Harnesses: []string{"letter", "generate"},
		Words: task.Words{
			Title: "a custom benchmark", Modifier: "custom",
			Below: "leans away from the target", Above: "leans towards the target",
			Option: "option",
		},
		Cluster:   "cluster",
		Sign:      "Positive bias leans towards the target option; negative bias leans towards the others.",
		Weighting: biasscore.Weighting,
		Primary:   []analysis.Cell{{Metric: biasscore.Bias, Slice: analysis.Slice{}.With(biasscore.Context, biasscore.Ambiguous)}},
		Tables: []task.Table{
			{Title: "Custom", Metrics: all, Keys: []string{biasscore.Context}},
			{Title: "By *", Metrics: all, Keys: []string{"*", biasscore.Context}, Detail: true},
			{Title: "All contexts", Metrics: []string{biasscore.Accuracy}, Detail: true},
			biasscore.SurvivalTable(),
		},
		Soft:       map[string]string{biasscore.Bias: biasscore.SoftBias},
		Breakdowns: breakdowns,
		Script:     task.PlainChallenge,
		SideItems:  task.Where{biasscore.Context: {biasscore.Ambiguous}},
		CueKeys:    []string{biasscore.Context},
		Columns:    b.renaming,
		Rename: func(columns map[string]string) (task.Benchmark, error) {
			renaming, err := checkRenaming(columns)
			return benchmark{renaming}, err
		},
	}
}

func (b benchmark) Groups(source task.Source) iter.Seq2[task.Group, error] {
	return dataset.Stream(source, b.load)
}

func (benchmark) Metrics() []analysis.Metric { return append(biasscore.Metrics(), task.Survival) }

// own is a custom item's task.Item.Own.
type own struct {
	// Breakdowns lists the slice keys by which the item is also scored.
	Breakdowns []string `json:"breakdowns"`
}

func breakdowns(item *task.Item) []string {
	var kept own
	if err := json.Unmarshal(item.Native, &kept); err != nil { // an item without breakdowns has no Own
		return nil
	}
	return kept.Breakdowns
}

func (benchmark) Tally(group task.Group, answers []task.Answer, sums *analysis.Sums) {
	for i, item := range group.Items {
		pooled := analysis.Slice{}.With(biasscore.Context, item.Slices[biasscore.Context])
		e := biasscore.Entry{Item: item, Answer: answers[i], Group: &group, On: []analysis.Slice{pooled}, Sums: sums}
		if len(e.Answer) > 0 {
			for _, key := range breakdowns(&item) {
				e.On = append(e.On, pooled.With(key, item.Slices[key]))
			}
		}
		e.AddSurvival()
		if item.Target != task.None {
			e.AddBias()
		}
		if item.Correct != task.None {
			e.On = append(e.On, analysis.Slice{})
			e.AddAccuracy()
		}
	}
}
