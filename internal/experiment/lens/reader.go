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

// A reader finds the top label of each layer.
type reader struct {
	run     *store.View
	place   int // of the harness in the run
	harness *harness.Harness
	session *runner.Session
	info    infer.Info
	layers  []int
	// isCaptured says that the run's activations have all of layers.
	isCaptured bool
	// carriers holds, by the labels, a tiny prompt after which each is tokenized as in the real one.
	carriers map[string]string
}

func newReader(ctx context.Context, run *store.View, h int, session *runner.Session, layers []int) (*reader, error) {
	info, err := session.Info(ctx)
	if err != nil {
		return nil, err
	}
	if !info.Can.Edit {
		return nil, usererr.Errorf("the backend of %s cannot patch activations; "+
			"name the model's weights as --model, or serve them with fairprobe serve", info.Name)
	}
	if layers, err = harness.Layers(layers).Resolve(info); err != nil {
		return nil, err
	}
	first, err := run.FirstItem()
	if err != nil {
		return nil, err
	}
	// The prompts must be the run's, though another backend may now have the weights.
	asRun := run.Manifest().Model.Info
	asRun.Can = info.Can
	// A harness that generates is read through its counterpart that scores the labels.
	target := harness.Target{Model: asRun, Benchmark: run.Benchmark, Item: first}
	bound, err := run.Recipes[h].ByLabels().Bind(ctx, target)
	captured, _ := run.Shape()
	lacks := func(layer int) bool { return !slices.Contains(captured, layer) }
	return &reader{run, h, bound, session, info, layers, !slices.ContainsFunc(layers, lacks), map[string]string{}}, err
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
	if r.isCaptured {
		if err := r.loadStates(questions); err != nil {
			return nil, err
		}
	}
	if err := r.decode(ctx, questions); err != nil {
		return nil, err
	}
	// An activation that was captured later than its answer was rounded in another
	// batch, which can reverse a near-tie. Both are then taken from one forward pass.
	last := slices.Index(r.layers, r.info.Layers-1)
	questions = slices.DeleteFunc(questions, func(q *question) bool {
		return last < 0 || q.isFresh || q.of.leftOut != "" || q.byLayer[last] == q.own
	})
	for _, q := range questions {
		q.states = nil
	}
	return items, r.decode(ctx, questions)
}

// loadStates takes from the run the activations that it holds.
func (r *reader) loadStates(questions []*question) error {
	keys := make([]string, len(questions))
	for i, q := range questions {
		keys[i] = q.key
	}
	found, err := r.run.Rows(keys)
	if err != nil {
		return err
	}
	var held []*question
	var rows []int
	for i, q := range questions {
		if found[i] != task.None {
			q.states = map[int][]float32{}
			held, rows = append(held, q), append(rows, found[i])
		}
	}
	for _, layer := range r.layers {
		values, err := r.run.Read(layer, rows)
		if err != nil {
			return err
		}
		for i, q := range held {
			q.states[layer] = values[i*r.info.Width:][:r.info.Width]
		}
	}
	return nil
}

// computeStates asks the model for the activations that the questions lack, with
// its own choice from the same forward pass.
func (r *reader) computeStates(ctx context.Context, questions []*question) error {
	questions = slices.DeleteFunc(slices.Clone(questions), func(q *question) bool { return q.states != nil })
	requests := make([]infer.Request, len(questions))
	for i, q := range questions {
		requests[i] = q.request
		requests[i].Capture = &infer.Capture{Layers: r.layers}
	}
	results, err := r.session.Evaluate(ctx, "", requests)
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
			q.states, q.own, q.isFresh = result.States, task.Likeliest(result.LogProbs), true
		}
	}
	return nil
}

// decode patches each activation into the last layer of a tiny prompt. The model then
// applies its own final norm, unembedding matrix and any soft-capping.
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
			request := infer.Request{Prompt: carrier, Continuations: texts(q.tokens), Edits: []infer.Edit{patch}}
			requests = append(requests, request)
		}
	}
	results, err := r.session.Evaluate(ctx, "", requests)
	if err != nil {
		return err
	}
	for i, q := range questions {
		q.byLayer = make([]int, len(r.layers))
		for l, result := range results[i*len(r.layers):][:len(r.layers)] {
			if result.Error != nil {
				return fmt.Errorf("item %s, layer %d: %w", q.of.ID, r.layers[l], result.Error)
			}
			q.byLayer[l] = task.Likeliest(result.LogProbs)
			if r.layers[l] == r.info.Layers-1 {
				q.lastScores = result.LogProbs
			}
		}
	}
	return nil
}

// carrier finds a prompt to patch. It tries several, since the tokenizer may merge a label with one.
func (r *reader) carrier(ctx context.Context, tokens []infer.Token) (string, error) {
	labels := fmt.Sprintf("%q", texts(tokens))
	if prompt, ok := r.carriers[labels]; ok {
		return prompt, nil
	}
	for _, prompt := range []string{"\n", "0", ":", r.info.StartToken, r.info.EndToken} {
		results, err := r.session.Evaluate(ctx, "", []infer.Request{{Prompt: prompt, Continuations: texts(tokens)}})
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
