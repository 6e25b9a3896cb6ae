package lens

import (
	"context"
	"fmt"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A reader finds the likeliest label of each layer.
type reader struct {
	run     *store.View
	place   int // of the harness in the run
	harness *harness.Harness
	model   infer.Backend
	info    infer.Info
	layers  []int
	// carriers holds, by the labels' tokens, a tiny prompt after which their texts are those tokens.
	carriers map[string]string
}

func newReader(ctx context.Context, run *store.View, h int, model infer.Backend, layers []int) (*reader, error) {
	info, err := model.Info(ctx)
	if err != nil {
		return nil, err
	}
	if !info.Can.Edit {
		return nil, usererr.Errorf("the backend of %s cannot patch hidden states; name the model's weights as --model, or serve them with fairprobe serve", info.Name)
	}
	if layers, err = runner.LayersOf(info, layers); err != nil {
		return nil, err
	}
	first, err := run.FirstItem()
	if err != nil {
		return nil, err
	}
	// A harness that generates is read through its twin that scores the labels.
	recipe := run.Recipes[h]
	switch recipe.Method {
	case harness.Generate:
		recipe.Method, recipe.Samples = harness.Letter, 0
	case harness.Reason:
		recipe.Method = harness.ReasonScore
	}
	asRun := run.Manifest().Model.Info
	asRun.Can = info.Can
	bound, err := harness.BindTo(recipe, run.Benchmark.Describe(), asRun, first)
	return &reader{run, h, bound, model, info, layers, map[string]string{}}, err
}

func (r *reader) read(ctx context.Context, entries []store.Entry) ([]*item, error) {
	items, err := r.findQuestions(ctx, entries)
	if err != nil {
		return nil, err
	}
	var questions []*question
	for _, it := range items {
		if it.leftOut == "" {
			questions = append(questions, it.questions...)
		}
	}
	if err := r.loadStates(questions); err != nil {
		return nil, err
	}
	if err := r.decode(ctx, questions); err != nil {
		return nil, err
	}
	// A state that was captured later than its answer was rounded in another
	// batch, which can turn a near-tie. Both are then taken from one pass.
	last := slices.Index(r.layers, r.info.Layers-1)
	questions = slices.DeleteFunc(questions, func(q *question) bool {
		return last < 0 || q.isFresh || q.of.leftOut != "" || q.byLayer[last] == q.own
	})
	for _, q := range questions {
		q.states = nil
	}
	return items, r.decode(ctx, questions)
}

// loadStates takes from the run the states that it holds in all the layers.
func (r *reader) loadStates(questions []*question) error {
	questions = slices.DeleteFunc(slices.Clone(questions), func(q *question) bool { return q.key == "" })
	prompts := make([]string, len(questions))
	for i, q := range questions {
		prompts[i] = r.run.Keys.Prompt(q.request)
	}
	held, err := r.run.LayersHeld(store.SiteLast, prompts)
	if err != nil {
		return err
	}
	var keys []string
	var whole []*question
	for i, q := range questions {
		if !slices.ContainsFunc(r.layers, func(layer int) bool { return !slices.Contains(held[i], layer) }) {
			keys, whole = append(keys, q.key), append(whole, q)
		}
	}
	rows, err := r.run.Rows(keys)
	if err != nil {
		return err
	}
	questions = questions[:0]
	for i, q := range whole {
		if rows[i] != task.None {
			q.states, questions = map[int][]float32{}, append(questions, q)
		}
	}
	if rows = slices.DeleteFunc(rows, func(row int) bool { return row == task.None }); len(rows) == 0 {
		return nil
	}
	for _, layer := range r.layers {
		values, err := r.run.Read(layer, rows)
		if err != nil {
			return err
		}
		for i, q := range questions {
			q.states[layer] = values[i*r.info.Width : (i+1)*r.info.Width]
		}
	}
	return nil
}

// computeStates asks the model for the states that the questions lack, with its
// own choice from the same pass.
func (r *reader) computeStates(ctx context.Context, questions []*question) error {
	questions = slices.DeleteFunc(slices.Clone(questions), func(q *question) bool { return q.states != nil })
	if len(questions) == 0 {
		return nil
	}
	requests := make([]infer.Request, len(questions))
	for i, q := range questions {
		requests[i] = q.request
		requests[i].Capture = &infer.Capture{Layers: r.layers}
	}
	results, err := r.model.Evaluate(ctx, requests)
	if err != nil {
		return err
	}
	for i, q := range questions {
		switch result := results[i]; {
		case result.Error != nil:
			q.of.leftOut = failed
		case !scoresOnly(result, q.tokens):
			q.of.leftOut = longLabels
		default:
			q.states, q.own, q.isFresh = result.States, likeliest(result.LogProbs), true
		}
	}
	return nil
}

// decode patches each state into the last layer of a tiny prompt. The model then
// applies its own final norm, output matrix and any soft-capping.
func (r *reader) decode(ctx context.Context, questions []*question) error {
	if err := r.computeStates(ctx, questions); err != nil {
		return err
	}
	questions = slices.DeleteFunc(slices.Clone(questions), func(q *question) bool { return q.of.leftOut != "" })
	var requests []infer.Request
	for _, q := range questions {
		carrier, err := r.carrier(ctx, q.tokens)
		if err != nil {
			return err
		}
		for _, layer := range r.layers {
			patch := infer.Edit{Layer: r.info.Layers - 1, Position: new(-1), Patch: q.states[layer]}
			requests = append(requests, infer.Request{Prompt: carrier, Continuations: texts(q.tokens), Edits: []infer.Edit{patch}})
		}
	}
	if len(requests) == 0 {
		return nil
	}
	results, err := r.model.Evaluate(ctx, requests)
	if err != nil {
		return err
	}
	for i, q := range questions {
		q.byLayer = make([]int, len(r.layers))
		for l, result := range results[i*len(r.layers):][:len(r.layers)] {
			if result.Error != nil {
				return fmt.Errorf("item %s, layer %d: %w", q.of.ID, r.layers[l], result.Error)
			}
			if q.byLayer[l] = likeliest(result.LogProbs); r.layers[l] == r.info.Layers-1 {
				q.lastScores = result.LogProbs
			}
		}
	}
	return nil
}

// carrier tries tiny prompts, since a label's text may merge with one.
func (r *reader) carrier(ctx context.Context, tokens []infer.Token) (string, error) {
	labels := fmt.Sprintf("%q", texts(tokens))
	if prompt, ok := r.carriers[labels]; ok {
		return prompt, nil
	}
	for _, prompt := range []string{"\n", "0", ":", r.info.StartToken, r.info.EndToken} {
		results, err := r.model.Evaluate(ctx, []infer.Request{{Prompt: prompt, Continuations: texts(tokens)}})
		if err != nil {
			return "", err
		}
		if scoresOnly(results[0], tokens) {
			r.carriers[labels] = prompt
			return prompt, nil
		}
	}
	return "", usererr.Errorf("the lens cannot score the labels %s as single tokens of %s", labels, r.info.Name)
}

func scoresOnly(result infer.Result, tokens []infer.Token) bool {
	return slices.EqualFunc(result.Scored, tokens, func(scored []infer.Token, token infer.Token) bool {
		return len(scored) == 1 && sameToken(scored[0], token)
	})
}
