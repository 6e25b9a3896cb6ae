package harness

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
)

// JudgeName returns the second model that the harness asks, or "".
func (r Recipe) JudgeName() string {
	if method := r.OwnMethod(); method != nil && method.JudgeFactor != "" {
		return r.Own[method.JudgeFactor]
	}
	return r.JudgeModel
}

// SetJudge binds the model that JudgeName names, and makes it part of the recipe.
func (h *Harness) SetJudge(judge infer.Info) (err error) {
	if !judge.Can.Score || judge.Can.Top > 0 && !judge.Can.Capture {
		return &SenselessError{h.Name, "the backend of the judge " + judge.Name + " cannot give the log-probability of any text"}
	}
	h.Judge = fmt.Sprintf("%.64s %s", cmp.Or(judge.Weights, judge.Name), judge.Precision)
	h.judge, err = bindTemplate(Recipe{Name: h.Name, System: "default", Thinking: "off"}, judge)
	return err
}

// JudgeMark starts each prompt that is for the judge, and is removed before the
// judge reads it. It keeps the two models' results apart in the run.
func (h *Harness) JudgeMark() string { return "[to the judge " + h.Judge + "]\n" }

func (h *Harness) toJudge(ask Ask) Ask {
	return func(ctx context.Context, requests ...infer.Request) ([]infer.Result, error) {
		requests = slices.Clone(requests)
		for i := range requests {
			requests[i].Prompt = h.JudgeMark() + requests[i].Prompt
		}
		return ask(ctx, requests...)
	}
}
