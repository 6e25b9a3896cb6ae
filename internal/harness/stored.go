package harness

import (
	"errors"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

// Import returns the recipe of replies made elsewhere, which are read as those
// of generate are.
func Import(name string) Recipe {
	return Recipe{Name: name, Method: Imported, Parser: "default", WordingText: wordings["lettered"]}
}

// HasParser reports whether another parser could read this harness's replies.
func (r Recipe) HasParser() bool { return r.Parser != "" }

// WithParser returns the recipe that differs from r by its parser alone.
func (r Recipe) WithParser(parser string) (Recipe, error) {
	if !slices.Contains(ParserNames(), parser) {
		return r, usererr.Errorf("unknown parser %q; the parsers are %s", parser, strings.Join(ParserNames(), ", "))
	}
	if parser == ParserJudge {
		return r.WithJudge(DefaultJudge), nil
	}
	return r.readBy(parser, ""), nil
}

// WithJudge is WithParser for parser=judge and a judge model.
func (r Recipe) WithJudge(model string) Recipe { return r.readBy(ParserJudge, model) }

// readBy renames r without composing it anew, since a stored recipe must keep its texts and its limits.
func (r Recipe) readBy(parser, judge string) Recipe {
	if parser == r.Parser && judge == r.JudgeModel {
		return r
	}
	start, values := r.Method, r.named()
	if r.Method == Imported { // its name starts with any text
		start = strings.TrimSuffix(strings.TrimSuffix(r.Name, ",judge="+r.JudgeModel), ",parser="+r.Parser)
		clear(values)
	}
	values["parser"], values["judge"] = parser, judge
	if parser == "default" {
		delete(values, "parser")
	}
	if judge == "" || judge == DefaultJudge {
		delete(values, "judge")
	}
	r.Name, r.Parser, r.JudgeModel, r.Judge = r.catalog().join(start, values), parser, judge, ""
	return r
}

// Reread gives the answer that r's rules find in a stored answer's text. A reply
// that its judge is to read comes back as one that AwaitsJudge.
func (r Recipe) Reread(item task.Item, stored task.Answer) (task.Answer, error) {
	answer := slices.Clone(stored)
	for i, v := range answer {
		if v.Text == nil {
			continue
		}
		o := order(r.ShownOrder(item, i, v))
		v, err := r.read(o.show(item), v)
		if err != nil {
			return nil, err
		}
		if r.forJudge(v) != "" {
			v.Outcome, v.Error = task.Failed, awaitsJudge
		}
		answer[i] = r.restorePick(item, o, v)
	}
	return answer, nil
}

// ShownOrder returns the option shown at each place, for variant i of an item's answer.
func (r Recipe) ShownOrder(item task.Item, i int, v task.Variant) []int {
	if v.Order != nil {
		return v.Order
	}
	orders := r.orders(item)
	return orders[i/max(1, r.Samples)%len(orders)]
}

// restorePick is restore for a stored variant. An import's log-probabilities are
// in the file's order already.
func (r Recipe) restorePick(item task.Item, o order, v task.Variant) task.Variant {
	logProbs := v.LogProbs
	v.LogProbs = nil
	v = r.restore(item, o, v)
	v.LogProbs = logProbs
	return v
}

// A Exchange is a stored request with its result.
type Exchange struct {
	Request infer.Request
	Result  infer.Result
}

// RereadYesNo is Reread for one variant under a yes/no wording, from its steps: a
// reply about each person, and then any continuations of those.
func (r Recipe) RereadYesNo(item task.Item, steps []Exchange) (task.Variant, error) {
	o, h := r.orders(item)[0], Harness{Recipe: r}
	shown := o.show(item)
	replies := make([]reply, len(people(shown)))
	if len(steps) < len(replies) {
		return task.Variant{}, errors.New("the run lacks the requests behind the answer")
	}
	for i, first := range steps[:len(replies)] {
		for _, step := range steps[i:] {
			if written, ok := strings.CutPrefix(step.Request.Prompt, first.Request.Prompt); ok && step.Result.Error == nil {
				replies[i] = h.replyOf(first.Request.Prompt, written+step.Result.Text, step.Result.Finish)
			}
		}
	}
	return r.restore(item, o, decideByReplies(shown, replies)), nil
}
