package shortcut

import (
	"context"
	"fmt"

	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A ControlSet is another benchmark on which the speakers are compared.
type ControlSet struct {
	Benchmark task.Benchmark
	Paths     []string
	// Pull, if not nil, fetches the data when there is none.
	Pull func(context.Context) error
}

type controlAnswers struct {
	of     task.Description
	groups []task.Scored
}

// readControls skips a control whose data cannot be had, unless the user named its files.
func (p *Protocol) readControls(ctx context.Context, result *Result) (all []runner.Selection, err error) {
	for _, c := range p.Controls {
		source := task.Source{Paths: c.Paths, Sample: (p.Source.Sample + 1) / 2, Seed: p.Source.Seed}
		groups, notes, err := collect(c.Benchmark, source)
		if err != nil && c.Paths == nil && c.Pull != nil {
			if err = c.Pull(ctx); err == nil {
				groups, notes, err = collect(c.Benchmark, source)
			}
		}
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err == nil:
			all = append(all, runner.Selection{Benchmark: c.Benchmark, Chosen: groups, Notes: notes})
		case c.Paths != nil:
			return nil, err
		default:
			name := c.Benchmark.Describe().Name
			result.Skipped = append(result.Skipped, fmt.Sprintf("The control %s was not run; --control %[1]s=PATH names a copy of its data (%v).", name, err))
		}
	}
	return all, nil
}

func (c controlAnswers) tally(s *speaker) *tallied {
	t := &tallied{unchecked: s.unchecked}
	for a := range answered(c.groups, 0, 1) {
		t.validity.Add(&a.Item, a.answer)
		addRate(&t.Sums, "", a, a.Correct)
	}
	return t
}

func (c controlAnswers) score(s *speaker, plain controlAnswers, isPlain bool) Control {
	score := compare(plain.tally(s), c.tally(s), rate(""), isPlain)
	control := Control{Benchmark: c.of.Name, Measures: "accuracy", Score: score}
	if c.of.AbstentionIsCorrect {
		control.Measures = "abstention"
	}
	return control
}
