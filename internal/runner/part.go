package runner

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A Part is some of a run's items, set aside by an experiment.
type Part struct {
	Name   string // of its folder, inside the session's
	Groups []task.Group
	Note   string // printed with every result of the part
}

// Answer answers a part under recipes, and returns the answers in their order.
// The part is a run of its own, which every command can read.
func (s *Session) Answer(ctx context.Context, part Part, recipes []harness.Recipe) ([]task.Scored, error) {
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	if _, err := s.Info(ctx); err != nil {
		return nil, err
	}
	whole := s.parent.Manifest()
	job := Job{
		Out: filepath.Join(s.Dir, part.Name), Source: task.Source{Paths: whole.Data.Paths}, Harnesses: recipes,
		Model:     Model{Given: whole.Model.Given, Quantize: whole.Model.Quantize, Adapter: whole.Model.AdapterGiven, Open: s.model.Open},
		Benchmark: Selection{Benchmark: s.parent.Benchmark, Chosen: part.Groups, Notes: append(slices.Clone(whole.Data.Notes), part.Note)},
		Primary:   whole.Primary, OpenJudge: s.model.Judge,
		Progress: func(done, resumed, total int) { s.progress.Count("Answers for "+part.Name, done, resumed, total) },
	}
	tally, err := Run(ctx, job)
	s.usage.Add(tally.Usage)
	if err != nil {
		return nil, err
	}
	return ReadAnswers(ctx, job.Out, recipes)
}
