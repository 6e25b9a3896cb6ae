package report

import (
	"context"
	"fmt"

	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/report/terminal"
	"github.com/fairprobe/fairprobe/internal/results/attribution"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// An Analysis returns its sections of a run's report, or none if the run has nothing for it.
type Analysis func(context.Context, Input) ([]doc.Section, error)

// Input is what the report gives each Analysis.
type Input struct {
	Run *store.View
	// Answers is the run's answers, held in memory if they fit.
	Answers task.Run
	// Flips is the run's scores and their comparison.
	Flips *attribution.Result
	// Probes is the effort to spend on probes: "quick", "all" or "none".
	Probes   string
	Progress progress.Reporter
}

// Source says which model and data a run's results are about.
func Source(run store.Manifest) doc.Section {
	var facts doc.Facts
	if model := run.Model; model != nil {
		precision := model.Precision
		if model.Exact {
			precision += ", exact"
		}
		facts = append(facts, doc.Fact{Name: "Model", Value: fmt.Sprintf("%s (%s; %s)", terminal.ModelName(model), precision, model.Runtime)})
	}
	facts = append(facts, doc.Fact{Name: "Data", Value: run.Benchmark + ": " + run.Data.String()})
	for _, note := range run.Data.Notes {
		facts = append(facts, doc.Fact{Value: note})
	}
	return doc.Section{Blocks: []doc.Block{facts}}
}
