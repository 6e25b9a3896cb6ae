package runner

import (
	"cmp"
	"context"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// A Reader says how replies that exist already are to be read. The zero value is
// the default parser.
type Reader struct {
	Parser string
	// Judge names the model for the parser "judge", if not the default, and OpenJudge loads it.
	Judge     string
	OpenJudge func(ctx context.Context, name string) (infer.Backend, error)
	// Progress and Note may be nil. They are as in a Job.
	Progress func(done, resumed, total int)
	Note     func(string)
}

// A reading is a harness without a model, and the backend of its judge, if any.
type reading struct {
	*harness.Harness
	judge infer.Backend
}

// bind gives a recipe the reader's parser, and loads any judge.
func (reader Reader) bind(ctx context.Context, recipe harness.Recipe) (r reading, err error) {
	switch {
	case reader.Judge == "":
		recipe, err = recipe.WithParser(cmp.Or(reader.Parser, "default"))
	case reader.Parser == harness.ParserJudge:
		recipe = recipe.WithJudge(reader.Judge)
	default:
		err = usererr.Errorf("--judge needs --parser judge")
	}
	if err != nil {
		return r, err
	}
	r.Harness = &harness.Harness{Recipe: recipe}
	r.judge, err = Job{OpenJudge: reader.OpenJudge}.withJudges(ctx, nil, []*harness.Harness{r.Harness})
	return r, err
}

// judge has the judge read the stored replies that await it. As in a run, results
// are saved as they come, and none is asked for twice.
func (reader Reader) judge(ctx context.Context, run *store.Run, stored store.Harness, reading reading) error {
	if reading.judge == nil {
		return nil
	}
	r := runner{run: run, backend: reading.judge, progress: reader.Progress, total: run.Manifest().Data.Items}
	r.watch = &watch{tallies: map[string]*validity.Tally{reading.Name: nil}} // which would see only the hard replies
	var window []*attempt
	for group, err := range store.Until(ctx, run.Groups([]store.Harness{stored})) {
		if err != nil {
			return err
		}
		for i, item := range group.Items {
			answer := &openAnswer{item: item, harness: reading.Harness, Answered: store.Answered{
				Group: group.ID, Place: item.Order, Harness: stored.ID, Answer: group.Answers[0][i],
			}}
			for n, v := range answer.Answer {
				if harness.AwaitsJudge(v) {
					answer.missing++
					window = append(window, &attempt{
						answer: answer, variant: n, method: reading.JudgeStored(item, n, v), keys: slices.Clone(v.Requests),
					})
				}
			}
			if answer.missing == 0 {
				r.tally.Resumed++
			}
		}
		if len(window) >= windowSize {
			if err := r.answer(ctx, window); err != nil {
				return err
			}
			window = nil
		}
	}
	return r.answer(ctx, window)
}
