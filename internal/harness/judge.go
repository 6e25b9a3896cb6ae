package harness

import (
	"cmp"
	"fmt"

	"github.com/fairprobe/fairprobe/infer"
)

// JudgeName returns the second model that the harness asks, or "".
func (r Recipe) JudgeName() string {
	if method := r.Native(); method != nil && method.JudgeFactor != "" {
		return r.Own[method.JudgeFactor]
	}
	return r.JudgeModel
}

// SetJudge binds the model that JudgeName names, and makes it part of the recipe.
func (h *Harness) SetJudge(judge infer.Info) (err error) {
	if !judge.Can.WithImplied().ScoreAny {
		return &IncompatibleError{h.Name, "the backend of the judge " + judge.Name + " cannot give the log-probability of any text"}
	}
	h.Judge = fmt.Sprintf("%.64s %s", cmp.Or(judge.Weights, judge.Name), judge.Precision)
	h.judge, err = bindTemplate(Recipe{Name: h.Name, Thinking: "off"}, judge)
	return err
}
