package llama

import (
	"encoding/json"
	"math"
	"os"
	"path"
	"slices"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// A referenceCase is what transformers gave in float32.
type referenceCase struct {
	Prompt        string            `json:"prompt"`
	Continuations []string          `json:"continuations"`
	Tokens        []int32           `json:"tokens"`
	LogProbs      []float64         `json:"logprobs"`
	Greedy        string            `json:"greedy_8"`
	States        map[int][]float32 `json:"states"`
}

func readReference(t *testing.T, model string) (cases []referenceCase, requests []infer.Request) {
	text, err := os.ReadFile(testenv.Repo("testdata/reference/" + path.Base(model) + ".json"))
	if err != nil {
		t.Fatal(err)
	}
	var file struct{ Cases []referenceCase }
	if err := json.Unmarshal(text, &file); err != nil || len(file.Cases) == 0 {
		t.Fatalf("%d cases: %v", len(file.Cases), err)
	}
	for _, c := range file.Cases {
		requests = append(requests, infer.Request{
			Prompt: c.Prompt, Continuations: c.Continuations,
			Generate: &infer.Generate{MaxTokens: 8}, Capture: &infer.Capture{},
		})
	}
	return file.Cases, requests
}

// relativeError is |got − want| / |want|, in the Euclidean norm.
func relativeError(got, want []float32) float64 {
	if len(got) != len(want) {
		return math.Inf(1)
	}
	var difference, size float64
	for i := range want {
		difference, size = math.Hypot(difference, float64(got[i]-want[i])), math.Hypot(size, float64(want[i]))
	}
	return difference / size
}

func TestAgreementWithTransformers(t *testing.T) {
	const smol, gpt2 = "HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"
	for _, test := range []struct {
		name, model    string
		exact          bool
		logProb, state float64
	}{
		{"SmolLM2,exact", smol, true, 0.01, 0.002},
		{"GPT-2,exact", gpt2, true, 0.01, 0.002},
		{"SmolLM2", smol, false, 0.05, 0.01}, // The cache is float16.
		{"GPT-2", gpt2, false, 0.05, 0.01},
	} {
		t.Run(test.name, func(t *testing.T) {
			cases, requests := readReference(t, test.model)
			e := open(t, Options{Model: float32Model(t, test.model), Exact: test.exact, GPULayers: new(0)})
			var worstLogProb, worstState float64
			for i, got := range evaluate(t, e, requests...) {
				want := cases[i]
				if got.Error != nil {
					t.Fatalf("case %d: %v", i, got.Error)
				}
				if !slices.Equal(got.Tokens, want.Tokens) || got.Text != want.Greedy {
					t.Errorf("case %d: got %v and %q, want %v and %q", i, got.Tokens, got.Text, want.Tokens, want.Greedy)
				}
				for k := range want.LogProbs {
					worstLogProb = max(worstLogProb, math.Abs(got.LogProbs[k]-want.LogProbs[k]))
				}
				for layer, state := range want.States {
					worstState = max(worstState, relativeError(got.States[layer], state))
				}
			}
			t.Logf("%s: log-probabilities within %.2g, states within %.2g%%", e.model.info.Device, worstLogProb, 100*worstState)
			if !(worstLogProb <= test.logProb && worstState <= test.state) {
				t.Errorf("want log-probabilities within %v, and states within %v%%", test.logProb, 100*test.state)
			}
		})
	}
}

// A software Vulkan driver serves too: set GGML_VK_VISIBLE_DEVICES=0.
func TestAGPUAgreesWithTheProcessor(t *testing.T) {
	gpu := open(t, Options{Model: tinyModel(t, "llama", ""), Exact: true})
	if !gpu.model.hardware.gpu {
		t.Skip("there is no GPU")
	}
	requests := manyRequests()[:12]
	for i := range requests {
		requests[i].Generate.MaxTokens = 2
	}
	processor := openTiny(t, "llama", "", true)
	want, single := evaluate(t, processor, requests...), singleSequences(t, processor)
	const tolerance = 0.1 // GPU kernels multiply in float16.
	for i, got := range evaluate(t, gpu, requests...) {
		if lead := narrowestLead(got.Tokens, requests[i].Generate.MaxTokens, single); lead < tolerance {
			t.Logf("request %d: text not compared, since a token leads by only %.2g", i, lead)
			got.Text = want[i].Text
		}
		if diff := answersDiff(want[i], got, tolerance); diff != "" {
			t.Errorf("request %d on %s (-processor +GPU):\n%s", i, gpu.model.info.Device, diff)
		}
	}
}

// narrowestLead is the least by which a greedy token's logit beats the next best.
func narrowestLead(prompt []int32, steps int, predict func([]int32, []int) output) float32 {
	seen, lead := slices.Clone(prompt), float32(math.MaxFloat32)
	for range steps {
		logits := predict(seen, nil).logits
		sorted := slices.Sorted(slices.Values(logits))
		best, second := sorted[len(sorted)-1], sorted[len(sorted)-2]
		seen, lead = append(seen, int32(slices.Index(logits, best))), min(lead, best-second)
	}
	return lead
}
