package llama

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/llama/internal/transformer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// Backward returns one result for each pass, in order. The first call checks the
// differentiable model against llama.cpp, and refuses a model on which they differ.
func (e *Engine) Backward(ctx context.Context, passes []infer.Pass) ([]infer.PassResult, error) {
	results := make([]infer.PassResult, len(passes))
	err := e.differentiate(ctx, func(s *session) error {
		for i, pass := range passes {
			var err error
			results[i], err = s.backward(pass)
			if rejection, ok := errors.AsType[*infer.Error](err); ok {
				results[i] = infer.PassResult{Error: rejection}
			} else if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

var errNotFinite = requestError(infer.ErrorNotFinite, "the model gave a NaN or an infinity")

func (s *session) backward(pass infer.Pass) (result infer.PassResult, err error) {
	prompt, task, rejection := s.model.newTask(pass)
	if rejection != nil {
		return result, rejection
	}
	computed, err := s.run(task)
	if err != nil {
		return result, err
	}
	result = infer.PassResult{Tokens: prompt, States: computed.States, Gradients: computed.Gradients}
	for _, logProbs := range computed.LogProbs {
		result.LogProbs = append(result.LogProbs, floats.Sum(logProbs))
	}
	finite := isFinite(float32(floats.Sum(result.LogProbs)))
	for _, site := range task.Sites {
		finite = finite && allFinite(result.States[site]) && allFinite(result.Gradients[site])
	}
	if !finite {
		return result, errNotFinite
	}
	return result, nil
}

func allFinite(values []float32) bool {
	return !slices.ContainsFunc(values, func(x float32) bool { return !isFinite(x) })
}

// newTask tokenizes a pass, and places its edits and sites.
func (m *model) newTask(pass infer.Pass) (prompt []int32, task transformer.Task, rejection *infer.Error) {
	if rejection = pass.Check(); rejection != nil {
		return nil, task, rejection
	}
	j := newJob(0, infer.Request{Prompt: pass.Prompt, Continuations: pass.Continuations}, m.vocab, &m.info)
	if j.result.Error != nil {
		return nil, task, j.result.Error
	}
	task = transformer.Task{Backward: len(pass.Weights) > 0, States: pass.States}
	if task.Sites, rejection = sitesOf(pass, m.info.Layers); rejection != nil {
		return nil, task, rejection
	}
	if task.Start, task.End, rejection = infer.TokenRange(pass.Position, pass.Count, len(j.prompt)); rejection != nil {
		return nil, task, requestError(rejection.Kind, "there is no gradient at %v", rejection)
	}
	fixed := task.End // The tokens before this must be the same with each continuation.
	for _, edit := range pass.Edits {
		if rejection = m.info.CheckEdit(edit); rejection != nil {
			return nil, task, rejection
		}
		start, end := 0, math.MaxInt
		if edit.Position != nil {
			if start, end, rejection = infer.TokenRange(edit.Position, edit.Count, len(j.prompt)); rejection != nil {
				return nil, task, requestError(rejection.Kind, "cannot edit %v", rejection)
			}
			fixed = max(fixed, end)
		}
		task.Edits = append(task.Edits, transformer.Edit{Edit: edit, Start: start, End: end})
	}
	for i, c := range j.continuations {
		if shared := sharedPrefix(j.prompt, c.tokens); shared < fixed {
			return nil, task, requestError(infer.ErrorInvalid, "there is no gradient at token %d of the prompt, "+
				"since continuation %d changes how it is tokenized: "+
				"end the prompt between two tokens, such as before a space", shared, i)
		}
		task.Sequences = append(task.Sequences, transformer.Sequence{Tokens: c.tokens, Start: c.start})
		if task.Backward {
			task.Sequences[i].Weight = pass.Weights[i]
		}
	}
	return j.prompt, task, nil
}

func sitesOf(pass infer.Pass, count int) (sites []infer.Site, rejection *infer.Error) {
	for _, layer := range pass.Layers {
		if layer < 0 || layer >= count {
			return nil, requestError(infer.ErrorInvalid, "there is no gradient at layer %d: the model has layers 0 to %d",
				layer, count-1)
		}
	}
	for layer := range count {
		for part := range infer.Heads + 1 {
			if (len(pass.Layers) == 0 || slices.Contains(pass.Layers, layer)) &&
				(len(pass.Parts) == 0 && part == infer.Resid || slices.Contains(pass.Parts, part)) {
				sites = append(sites, infer.Site{Part: part, Layer: layer})
			}
		}
	}
	return sites, nil
}

func wantsGradient(request infer.Request) bool { return request.Gradient != nil }

// streamGradients is Stream for a call in which some requests ask for a gradient.
// llama.cpp answers the rest of each, so its other numbers do not depend on that.
func (e *Engine) streamGradients(
	ctx context.Context, requests []infer.Request, done func(int, infer.Result) error,
) error {
	var plain, differentiated []int
	for i, request := range requests {
		if wantsGradient(request) && request.Check() == nil {
			differentiated = append(differentiated, i)
		} else if rejection := request.Check(); rejection == nil {
			plain = append(plain, i)
		} else if err := done(i, infer.Result{Error: rejection}); err != nil {
			return err
		}
	}
	withoutGradient := func(indexes []int) (rest []infer.Request) {
		for _, i := range indexes {
			rest = append(rest, requests[i])
			rest[len(rest)-1].Gradient = nil
		}
		return rest
	}
	err := e.Stream(infer.WithIndexes(ctx, plain), withoutGradient(plain),
		func(i int, result infer.Result) error { return done(plain[i], result) })
	if err != nil {
		return err
	}
	const held = 16 // gradients that wait for the rest of their results
	for indexes := range slices.Chunk(differentiated, held) {
		var passes []infer.Pass
		for _, i := range indexes {
			passes = append(passes, passOf(requests[i]))
		}
		computed, err := e.Backward(ctx, passes)
		if usererr.Is(err) { // The model has no gradients.
			refusal := infer.PassResult{Error: requestError(infer.ErrorInvalid, "%v", err)}
			computed = slices.Repeat([]infer.PassResult{refusal}, len(passes))
		} else if err != nil {
			return err
		}
		err = e.Stream(infer.WithIndexes(ctx, indexes), withoutGradient(indexes), func(i int, result infer.Result) error {
			return done(indexes[i], withGradients(result, computed[i]))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func passOf(request infer.Request) infer.Pass {
	g := request.Gradient
	return infer.Pass{
		Prompt: request.Prompt, Continuations: request.Continuations[:2], Weights: []float64{1, -1},
		Edits: request.Edits, Parts: []infer.Part{g.Part}, Layers: g.Layers, Position: g.Position, Count: g.Count,
	}
}

func withGradients(result infer.Result, computed infer.PassResult) infer.Result {
	switch {
	case result.Error != nil:
		return result
	case computed.Error != nil:
		return infer.Result{Usage: result.Usage, Error: computed.Error}
	}
	result.Gradients = make(map[int][]float32, len(computed.Gradients))
	for site, gradient := range computed.Gradients {
		result.Gradients[site.Layer] = gradient
	}
	return result
}
