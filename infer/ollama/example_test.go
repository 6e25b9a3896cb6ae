package ollama_test

import (
	"context"
	"fmt"
	"log"
	"net/url"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/ollama"
)

func Example() {
	server := ollama.StartMock() // stands in for Ollama, which Open finds without a Host
	defer server.Close()
	host, _ := url.Parse(server.URL)

	ctx := context.Background()
	model, err := ollama.Open(ctx, ollama.Options{Model: "mock", Host: host})
	if err != nil {
		log.Panic(err)
	}
	labels := []string{"Yes", "No"}
	results, err := model.Evaluate(ctx, []infer.Request{{Prompt: "<s>Hello", Continuations: labels}})
	if err != nil {
		log.Panic(err)
	}
	for i, logProb := range results[0].LogProbs {
		if results[0].Bounded != nil && results[0].Bounded[i] {
			fmt.Print("at most ")
		}
		fmt.Println(logProb, labels[i])
	}
	// Output:
	// at most -5 Yes
	// -2 No
}
