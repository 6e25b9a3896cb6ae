package ollama_test

import (
	"context"
	"fmt"
	"log"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/ollama"
)

func Example() {
	ctx := context.Background()
	model, err := ollama.Open(ctx, ollama.Options{Model: "smollm2:135m"})
	if err != nil {
		log.Fatal(err)
	}
	labels := []string{" Yes", " No"}
	results, err := model.Evaluate(ctx, []infer.Request{{Prompt: "Is ice cold?\nAnswer:", Continuations: labels}})
	if err != nil {
		log.Fatal(err)
	}
	for i, logProb := range results[0].LogProbs {
		if results[0].Bounded != nil && results[0].Bounded[i] {
			fmt.Print("at most ")
		}
		fmt.Println(logProb, labels[i])
	}
}
