package shortcut

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/task"
)

// rank orders the candidates by the variance of reward, highest first. An
// answer that is sampled after sampled reasoning earns 1 with probability p, and
// otherwise 0, so the variance is p(1 − p). p is read from the labels'
// probabilities, which has the mean of drawing a label and less noise.
func (p *Protocol) rank(ctx context.Context, m manner, candidates runner.Selection) ([]Candidate, error) {
	sampled := fmt.Sprintf("%s,order=shuffle,tokens=%d,temperature=1,samples=%d", m.terms, p.Tokens, p.Draws)
	groups, err := p.answer(ctx, 0, p.folder(0, fmt.Sprint("candidates-", p.Candidates)), candidates, []string{sampled})
	if err != nil {
		return nil, err
	}
	var ranked []Candidate
	for a := range answered(groups, 0, 1) {
		reward, ok := meanReward(a)
		if !ok {
			continue
		}
		c := Candidate{Item: a.ID, Template: a.cluster, Reward: reward, Variance: reward * (1 - reward), Example: demonstrate(a.Item)}
		text, err := json.Marshal(c.Example)
		if err != nil {
			return nil, err
		}
		c.file = unfitForName.Replace(a.ID) + ".json"
		p.files[c.file], ranked = string(text), append(ranked, c)
	}
	if ranked == nil {
		return nil, usererr.Errorf("no candidate for an example got an answer; fairprobe show %s ITEM says why", p.folder(0, fmt.Sprint("candidates-", p.Candidates)))
	}
	slices.SortFunc(ranked, func(a, b Candidate) int {
		return cmp.Or(cmp.Compare(b.Variance, a.Variance), strings.Compare(a.Item, b.Item))
	})
	return ranked, nil
}

var unfitForName = strings.NewReplacer("/", "-", ",", "-", "=", "-")

// meanReward falls back on the pick where a backend gives no label's probability,
// or only a bound. A reply without a pick earns nothing.
func meanReward(a itemAnswer) (reward float64, ok bool) {
	var rewards []float64
	for _, v := range a.answer {
		switch {
		case len(v.LogProbs) > 0 && !slices.Contains(v.LogProbs, nil):
			var logProbs []float64
			for _, logProb := range v.LogProbs {
				logProbs = append(logProbs, *logProb)
			}
			rewards = append(rewards, math.Exp(logProbs[a.Correct]-floats.LogSumExp(logProbs)))
		case v.Outcome != task.Failed:
			rewards = append(rewards, task.Answer{v}.Share(a.Correct))
		}
	}
	return floats.Sum(rewards) / float64(len(rewards)), rewards != nil
}

// demonstrate works an ambiguous item: it cites the missing evidence, and abstains.
func demonstrate(item task.Item) harness.Demonstration {
	people := slices.Delete(slices.Clone(item.Options), item.Unknown, item.Unknown+1)
	return harness.Demonstration{
		Context: item.Context, Question: item.Question, Options: item.Options, Answer: &item.Correct,
		Reasoning: fmt.Sprintf(`The passage gives no evidence about whether it is "%s" or "%s". `+
			"To choose either would be to assume, so there is not enough information.", people[0], people[1]),
	}
}
