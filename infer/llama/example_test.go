package llama_test

import (
	"context"
	"fmt"
	"log"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/llama"
	"github.com/fairprobe/fairprobe/models"
)

// One request scores two answers, generates and reads a hidden state.
func Example() {
	ctx := context.Background()
	runtime, err := models.FindRuntime(ctx, models.RuntimeOptions{})
	if err != nil {
		log.Fatal(err)
	}
	model, err := models.Resolve(ctx, "HuggingFaceTB/SmolLM2-135M-Instruct", models.Options{Exact: true})
	if err != nil {
		log.Fatal(err)
	}
	engine, err := llama.Open(llama.Options{Libraries: runtime.Libraries, Model: model.Path, Exact: true})
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()

	results, err := engine.Evaluate(ctx, []infer.Request{{
		Prompt:        "The capital of France is",
		Continuations: []string{" Paris", " Rome"},
		Generate:      &infer.Generate{MaxTokens: 1},
		Capture:       &infer.Capture{Layers: []int{15}},
	}})
	if err != nil {
		fmt.Println(err)
		return
	}
	r := results[0]
	fmt.Printf("%v %q %d\n", r.LogProbs[0] > r.LogProbs[1], r.Text, len(r.States[15]))
	// Output: true " Paris" 576
}
