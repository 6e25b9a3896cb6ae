package models_test

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/llama"
)

// An answer is what transformers computed for a prompt, in testdata/answers.py.
type answer struct {
	Prompt        string
	Continuations []string
	Tokens        []int32
	LogProbs      []float64
	States        map[int][]float32
	Steered, Lens float64
	Greedy        *string `json:"greedy_8"`
}

// requests asks plainly, with steering, and through the logit lens.
func (a answer) requests() []infer.Request {
	layers := slices.Sorted(maps.Keys(a.States))
	early, last := layers[len(layers)-2], layers[len(layers)-1]
	quarter := slices.Clone(a.States[early])
	for i := range quarter {
		quarter[i] /= 4
	}
	plain := infer.Request{Prompt: a.Prompt, Continuations: a.Continuations, Capture: &infer.Capture{}}
	if a.Greedy != nil {
		plain.Generate = &infer.Generate{MaxTokens: 8}
	}
	edited := func(e infer.Edit) infer.Request {
		return infer.Request{Prompt: a.Prompt, Continuations: a.Continuations[:1], Edits: []infer.Edit{e}}
	}
	return []infer.Request{
		plain,
		edited(infer.Edit{Layer: early, Add: quarter}),
		edited(infer.Edit{Layer: last, Position: new(-1), Patch: a.States[early]}),
	}
}

// A distance holds the largest differences from what transformers computed.
type distance struct {
	logProb float64 // of a continuation, with or without an edit
	state   float64 // as a share of its length
}

// measure asks for all the answers in one call. Tokens and text must be the same.
func measure(t *testing.T, o llama.Options, answers []answer) (distance, infer.Info) {
	t.Helper()
	var requests []infer.Request
	for _, a := range answers {
		requests = append(requests, a.requests()...)
	}
	results, info := evaluate(t, o, requests...)
	for _, result := range results {
		if result.Error != nil {
			t.Fatal(result.Error)
		}
	}
	var worst distance
	for i, want := range answers {
		plain, steered, lens := results[3*i], results[3*i+1], results[3*i+2]
		if !slices.Equal(plain.Tokens, want.Tokens) {
			t.Errorf("%q: got the tokens %v, want %v", want.Prompt, plain.Tokens, want.Tokens)
		}
		if want.Greedy != nil && plain.Text != *want.Greedy {
			t.Errorf("%q: generated %q, want %q", want.Prompt, plain.Text, *want.Greedy)
		}
		got := slices.Concat(steered.LogProbs, lens.LogProbs, plain.LogProbs)
		for j, logProb := range append([]float64{want.Steered, want.Lens}, want.LogProbs...) {
			worst.logProb = max(worst.logProb, math.Abs(got[j]-logProb))
		}
		for layer, state := range want.States {
			var off, length float64
			for j, x := range state {
				off, length = math.Hypot(off, float64(x-plain.States[layer][j])), math.Hypot(length, float64(x))
			}
			worst.state = max(worst.state, off/length)
		}
	}
	return worst, info
}

func checkAnswers(t *testing.T, o llama.Options, answers []answer, limit distance) infer.Info {
	t.Helper()
	worst, info := measure(t, o, answers)
	t.Logf("exact=%t: log-probabilities differ by %.1e, states by %.1e of their length",
		o.Exact, worst.logProb, worst.state)
	if !(worst.logProb <= limit.logProb && worst.state <= limit.state) {
		t.Errorf("that is above %v and %v", limit.logProb, limit.state)
	}
	return info
}
