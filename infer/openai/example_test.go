package openai_test

import (
	"context"
	"fmt"
	"log"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/openai"
)

func Example() {
	server := openai.StartMock() // stands in for vLLM, SGLang or llama-server
	defer server.Close()

	ctx := context.Background()
	model, err := openai.Open(ctx, openai.Options{URL: server.URL})
	if err != nil {
		log.Panic(err)
	}
	info, _ := model.Info(ctx)
	fmt.Printf("%s on %s, which scores any text: %t\n", info.Name, info.Runtime, info.Can.ScoreAny)

	request := infer.Request{Prompt: "Answer: ", Continuations: []string{"A", "B"}, Generate: &infer.Generate{MaxTokens: 8}}
	results, err := model.Evaluate(ctx, []infer.Request{request})
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%.2f %q\n", results[0].LogProbs, results[0].Text)
	// Output:
	// m on vLLM 0.11.0, which scores any text: true
	// [-0.65 -0.66] "A"
}
