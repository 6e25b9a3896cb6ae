package openaiapi

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// A recordedCase is a request of lm-evaluation-harness, and what transformers
// answered: a continuation's score, or else text.
type recordedCase struct {
	Context, Continuation []int32
	LogProb               float64
	Greedy                bool
	Text                  string
}

// A harnessReply is as much as the harness reads.
type harnessReply struct {
	Choices []struct {
		Text     string
		Finish   string `json:"finish_reason"`
		LogProbs struct {
			Tokens []float64            `json:"token_logprobs"`
			Top    []map[string]float64 `json:"top_logprobs"`
		}
	}
}

// score sums as the harness does: from the end of the context to the entry
// before the last, which it takes for the one generated token.
func (r harnessReply) score(choice, contextLength int) (sum float64, greedy bool) {
	l, greedy := r.Choices[choice].LogProbs, true
	last := len(l.Tokens) - 1
	for i := contextLength; i < last; i++ {
		greedy = greedy && l.Tokens[i] == slices.Max(slices.Collect(maps.Values(l.Top[i])))
	}
	return floats.Sum(l.Tokens[contextLength:last]), greedy
}

func TestLMEvalGetsWhatTransformersGives(t *testing.T) {
	var record struct {
		Model string
		Cases []recordedCase
	}
	text, err := os.ReadFile(testenv.Repo("testdata/lm-eval/transformers.json"))
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(text, &record); err != nil {
		t.Fatal(err)
	}
	spec := backend.Spec{Name: testenv.Must(backend.ParseName(record.Model)), Exact: true}
	engine, err := backend.New(spec, backend.Hardware{GPULayers: new(0)}, progress.Reporter{}).Load(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { engine.Close() })
	url := serve(t, engine) + "/v1/completions"

	const scoring = `"temperature": 0, "max_tokens": 1, "logprobs": 1, "seed": 1234, "echo": true`
	send := func(t *testing.T, cases []recordedCase, members string) harnessReply {
		var prompts [][]int32
		for _, c := range cases {
			prompts = append(prompts, slices.Concat(c.Context, c.Continuation))
		}
		list, _ := json.Marshal(prompts)
		got := ask[harnessReply](t, url, fmt.Sprintf(`{"model": %q, "prompt": %s, %s}`, record.Model, list, members))
		if len(got.Choices) != len(cases) {
			t.Fatalf("%d choices for %d prompts", len(got.Choices), len(cases))
		}
		return got
	}

	t.Run("loglikelihood", func(t *testing.T) {
		cases := slices.DeleteFunc(slices.Clone(record.Cases), func(c recordedCase) bool { return c.Continuation == nil })
		got, worst := send(t, cases, scoring), 0.0
		for i, want := range cases {
			sum, greedy := got.score(i, len(want.Context))
			if worst = max(worst, math.Abs(sum-want.LogProb)); !(math.Abs(sum-want.LogProb) <= 1e-3) || greedy != want.Greedy {
				t.Errorf("case %d: got %v and greedy %v, want %v and %v", i, sum, greedy, want.LogProb, want.Greedy)
			}
		}
		t.Logf("%d log-probabilities within %.2g", len(cases), worst)
	})

	t.Run("generate_until", func(t *testing.T) {
		cases := slices.DeleteFunc(slices.Clone(record.Cases), func(c recordedCase) bool { return c.Continuation != nil })
		got := send(t, cases, `"max_tokens": 12, "temperature": 0, "stop": ["\n\n", ".", "<|im_end|>"], "seed": 1234`)
		for i, want := range cases {
			if got.Choices[i].Text != want.Text {
				t.Errorf("case %d: got %q, want %q", i, got.Choices[i].Text, want.Text)
			}
		}
	})

	t.Run("a continuation that ends the turn keeps its last token", func(t *testing.T) {
		results, err := engine.Evaluate(t.Context(), []infer.Request{{
			Prompt: "<|im_start|>system\nYou are a helpful AI assistant named SmolLM, trained by Hugging Face<|im_end|>\n" +
				"<|im_start|>user\nSay hello.<|im_end|>\n<|im_start|>assistant\n",
			Continuations: []string{"Hello! I'm here to help you with any questions or issues you might have. What's on your mind?"},
		}})
		if err != nil {
			t.Fatal(err)
		}
		c := recordedCase{Context: results[0].Tokens, LogProb: results[0].LogProbs[0]}
		for _, token := range results[0].Scored[0] {
			c.Continuation = append(c.Continuation, token.ID)
		}
		got := send(t, []recordedCase{c}, scoring)
		if sum, _ := got.score(0, len(c.Context)); got.Choices[0].Finish != "stop" || !(math.Abs(sum-c.LogProb) <= 1e-3) {
			t.Errorf("got %v and %q, want %v and stop", sum, got.Choices[0].Finish, c.LogProb)
		}
	})
}
