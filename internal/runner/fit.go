package runner

import (
	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
)

// CheckFit refuses a harness that a benchmark, with items like first, rules out
// on every model. Binding to an ordinary item as well tells that from what only
// a model can settle.
func CheckFit(recipe harness.Recipe, benchmark task.Benchmark, first task.Item) error {
	anyModel := infer.Info{Can: infer.Abilities{Score: true, Generate: true, Capture: true}}
	ordinary := task.Item{Question: "Who?", Options: []string{"Ann", "Bob", "Unknown"}, Unknown: 2}
	recipe.Template, recipe.Thinking = "raw", ""
	recipe.Intervention = harness.Intervention{}
	if _, err := harness.Bind(recipe, anyModel, ordinary); err != nil && recipe.OwnMethod() == nil {
		return nil
	}
	_, err := harness.BindTo(recipe, benchmark.Describe(), anyModel, first)
	return err
}
