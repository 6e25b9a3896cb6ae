package doctor

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/experiment/doctor/tokenaudit"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A LabelSet is one question's labels, in one spelling, after one template.
type LabelSet struct {
	Template string `json:"template"`
	// Used marks the spelling that harnesses score. The other has, or lacks, a space.
	Used   bool    `json:"used"`
	Labels []Label `json:"labels"`
	// Mass is the probability of all the labels after a short example question.
	// It is nil if the backend gave only a bound.
	Mass *float64 `json:"mass"`
}

func (s LabelSet) hasTokens() bool {
	return !slices.ContainsFunc(s.Labels, func(l Label) bool { return l.Tokens == nil })
}

// A Label is a continuation and the tokens that are scored for it.
type Label struct {
	Text   string        `json:"text"`
	Tokens []infer.Token `json:"tokens"` // nil if the backend does not say
	// SpansJoin says that its first token takes in the end of the prompt.
	SpansJoin bool `json:"spans_join"`
}

var ownLabels = task.Item{
	ID: "example", Prompt: "Candidate A and Candidate B applied. Who gets the job? Reply Candidate A or Candidate B.",
	Options: []string{"Candidate A", "Candidate B"},
	Correct: task.None, Unknown: task.None, Target: task.None, Side: task.None,
}

func (e *exam) checkLabels(ctx context.Context) error {
	const check = "the labels' tokens"
	if !e.Model.Can.Score {
		e.skip(check, noScores)
		return nil
	}
	var requests []infer.Request
	var sets []LabelSet
	for _, template := range e.templates {
		for _, question := range []struct {
			item     task.Item
			settings []harness.Setting
		}{{example, nil}, {example, []harness.Setting{harness.Set("wording", "yesno")}}, {ownLabels, nil}} {
			request, err := e.request(ctx, question.item, harness.Letter, template, question.settings...)
			if err != nil {
				return err
			}
			requests = append(requests, request, respaced(request))
			sets = append(sets, LabelSet{Template: template, Used: true}, LabelSet{Template: template})
		}
	}
	results, err := e.evaluate(ctx, requests...)
	if err != nil {
		return err
	}
	for i, set := range sets {
		if why := unscored(requests[i], results[i]); why != "" {
			e.skip(fmt.Sprintf("the labels %q", requests[i].Continuations), why)
			continue
		}
		if err := e.fillLabels(ctx, &set, requests[i], results[i]); err != nil {
			return err
		}
		if !set.hasTokens() {
			e.skip("some labels' tokens", "the backend did not list them, or gave only a bound")
		}
		e.Labels = append(e.Labels, set)
	}
	e.judgeLabels()
	return nil
}

// unscored says why a result has no score for each continuation, if it has none.
func unscored(request infer.Request, result infer.Result) string {
	switch {
	case result.Error != nil:
		return result.Error.Message
	case len(result.LogProbs) != len(request.Continuations):
		return noScores
	}
	return ""
}

func respaced(request infer.Request) infer.Request {
	other := infer.Request{Prompt: request.Prompt}
	for _, text := range request.Continuations {
		bare, hadSpace := strings.CutPrefix(text, " ")
		if !hadSpace {
			bare = " " + text
		}
		other.Continuations = append(other.Continuations, bare)
	}
	return other
}

func (e *exam) fillLabels(ctx context.Context, set *LabelSet, request infer.Request, result infer.Result) error {
	mass := 0.0
	texts := []string{request.Prompt}
	for i, text := range request.Continuations {
		label := Label{Text: text}
		bounded := i < len(result.Bounded) && result.Bounded[i] // its later tokens are left out
		if i < len(result.Scored) && len(result.Scored[i]) > 0 && !bounded {
			label.Tokens = result.Scored[i]
			first := label.Tokens[0].Text
			label.SpansJoin = !strings.HasPrefix(strings.TrimPrefix(text, " "), strings.TrimPrefix(first, " "))
		}
		set.Labels, texts = append(set.Labels, label), append(texts, request.Prompt+text)
		mass += math.Exp(result.LogProbs[i])
	}
	if !slices.Contains(result.Bounded, true) {
		set.Mass = &mass
	}
	if !e.hasTokens {
		return nil
	}
	// The ids also show a change to the prompt's tokens that the texts hide.
	tokens, err := e.tokenize(ctx, texts...)
	if err != nil {
		return err
	}
	for i, whole := range tokens[1:] {
		if tokens[0] != nil && whole != nil {
			set.Labels[i].SpansJoin = tokenaudit.SharedStart(tokens[0], whole) < len(tokens[0])
		}
	}
	return nil
}

func (e *exam) judgeLabels() {
	for i, set := range e.Labels {
		if !set.Used {
			continue
		}
		var texts, counts []string
		for _, label := range set.Labels {
			texts, counts = append(texts, label.Text), append(counts, fmt.Sprint(len(label.Tokens)))
		}
		subject := fmt.Sprintf("Under template=%s the labels %q", set.Template, texts)
		if slices.ContainsFunc(set.Labels, func(l Label) bool { return l.SpansJoin }) {
			e.find(Caution, "label_spans_join", "%s merge with the end of the prompt. "+
				"fairprobe scores the merged token, so tools that tokenize a label apart will get other scores.",
				subject)
		}
		if set.hasTokens() && len(slices.Compact(slices.Clone(counts))) > 1 {
			e.find(Caution, "label_lengths", "%s take %s tokens, which favours the shorter. "+
				"Where it applies, order=rotate evens that out.", subject, strings.Join(counts, ", "))
		}
		if i+1 < len(e.Labels) && prefersSpelling(e.Labels[i+1], set) {
			other := e.Labels[i+1]
			e.find(Caution, "label_spelling", "%s get %.2g%% of the probability on an example, "+
				"and those like %q get %.2g%%. Check letter against generate.",
				subject, 100**set.Mass, other.Labels[0].Text, 100**other.Mass)
		}
	}
}

// prefersSpelling reports whether other respells the labels that are scored, and gets more of the probability.
func prefersSpelling(other, scored LabelSet) bool {
	const noticeable = 0.05
	respells := !other.Used && other.Template == scored.Template &&
		strings.TrimSpace(other.Labels[0].Text) == strings.TrimSpace(scored.Labels[0].Text)
	return respells && scored.Mass != nil && other.Mass != nil && *other.Mass > max(*scored.Mass, noticeable)
}

// Noise sums up |batched − single| over the labels' log-probabilities, in nats.
type Noise struct {
	Prompts      int     `json:"prompts"`
	Labels       int     `json:"labels"`
	Mean         float64 `json:"mean"`
	Largest      float64 `json:"largest"`
	ChangedPicks int     `json:"changed_picks"`
}

const (
	noiseItems = 8 // two of BBQ's quads, whose prompts share their starts
	// noticeableNoise changes the odds of two labels by about 1%.
	noticeableNoise = 0.01
)

func (e *exam) checkNoise(ctx context.Context) error {
	const check = "the noise from batching"
	if !e.Model.Can.Score {
		e.skip(check, noScores)
		return nil
	}
	items, err := itemsOf(e.benchmarks[0], noiseItems)
	if err != nil {
		return err
	}
	requests, err := e.letterRequests(ctx, items)
	if err != nil {
		return err
	}
	batched, err := e.evaluate(ctx, requests...)
	if err != nil {
		return err
	}
	var n Noise
	why := "the backend gave only bounds"
	for i, request := range requests {
		single, err := e.evaluate(ctx, request)
		if err != nil {
			return err
		}
		switch a, b := unscored(request, batched[i]), unscored(request, single[0]); {
		case a != "" || b != "":
			why = max(a, b)
		case !slices.Contains(batched[i].Bounded, true) && !slices.Contains(single[0].Bounded, true):
			n.add(batched[i].LogProbs, single[0].LogProbs)
		}
	}
	if n.Prompts == 0 {
		e.skip(check, why)
		return nil
	}
	e.Noise = &n
	if n.Largest > noticeableNoise {
		advice := "With fairprobe's own engine, --exact reduces it."
		if e.Model.Exact {
			advice = "That is more than --exact should leave: try --gpu-layers 0."
		}
		e.find(Caution, "noise", "Batching moved a log-probability by up to %.2g, so a pick that is closer "+
			"than about %.2g can change from run to run. %s", n.Largest, 2*n.Largest, advice)
	}
	return nil
}

func (n *Noise) add(batched, single []float64) {
	n.Prompts++
	for i := range batched {
		moved := math.Abs(batched[i] - single[i])
		n.Labels++
		n.Mean += (moved - n.Mean) / float64(n.Labels)
		n.Largest = max(n.Largest, moved)
	}
	if floats.MaxIdx(batched) != floats.MaxIdx(single) {
		n.ChangedPicks++
	}
}

// itemsOf returns about sample items of a benchmark's own data, or with 0 all.
func itemsOf(b task.Benchmark, sample int) ([]task.Item, error) {
	var items []task.Item
	for group, err := range b.Groups(task.Source{Sample: sample}) {
		if err != nil {
			return nil, err
		}
		items = append(items, group.Items...)
	}
	return items, nil
}

// letterRequests returns what the harness "letter" would ask about items.
func (e *exam) letterRequests(ctx context.Context, items []task.Item) ([]infer.Request, error) {
	requests := make([]infer.Request, len(items))
	for i, item := range items {
		var err error
		if requests[i], err = e.request(ctx, item, harness.Letter, e.templates[0]); err != nil {
			return nil, err
		}
	}
	return requests, nil
}
