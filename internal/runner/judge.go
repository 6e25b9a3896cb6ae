package runner

import (
	"context"
	"fmt"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/harness"
)

// withJudges loads the second models that the harnesses name, and returns a
// backend that sends each request to the model that it is for.
func (job Job) withJudges(ctx context.Context, model infer.Backend, harnesses []*harness.Harness) (infer.Backend, error) {
	p := panel{Backend: model, judges: map[string]infer.Backend{}}
	for _, h := range harnesses {
		name := h.JudgeName()
		if name == "" {
			continue
		}
		if job.OpenJudge == nil {
			return nil, fmt.Errorf("harness %s needs a judge, which this command cannot load", h.Name)
		}
		judge, err := job.OpenJudge(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("the judge: %w", err)
		}
		info, err := judge.Info(ctx)
		if err != nil {
			return nil, err
		}
		if err := h.SetJudge(info); err != nil {
			return nil, err
		}
		p.judges[h.JudgeMark()] = judge
	}
	if len(p.judges) == 0 {
		return model, nil
	}
	return p, nil
}

// A panel is a model with its judges, by the mark that starts their prompts.
type panel struct {
	infer.Backend
	judges map[string]infer.Backend
}

func (p panel) Evaluate(ctx context.Context, requests []infer.Request) ([]infer.Result, error) {
	return infer.Collect(ctx, p, requests)
}

func (p panel) Stream(ctx context.Context, requests []infer.Request, done func(int, infer.Result) error) error {
	type share struct {
		requests []infer.Request
		places   []int
	}
	shares := map[string]share{}
	for i, request := range requests {
		mark := request.Prompt[:strings.IndexByte(request.Prompt, '\n')+1]
		if p.judges[mark] == nil {
			mark = ""
		}
		request.Prompt = request.Prompt[len(mark):]
		shares[mark] = share{append(shares[mark].requests, request), append(shares[mark].places, i)}
	}
	for mark, s := range shares {
		to := p.Backend
		if mark != "" {
			to = p.judges[mark]
		}
		if err := infer.Stream(ctx, to, s.requests, func(i int, result infer.Result) error { return done(s.places[i], result) }); err != nil {
			return err
		}
	}
	return nil
}
