package openai_test

import (
	"context"
	"fmt"
	"log"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/openai"
)

func Example() {
	ctx := context.Background()
	model, err := openai.Open(ctx, openai.Options{URL: "http://localhost:8080"})
	if err != nil {
		log.Fatal(err)
	}
	info, _ := model.Info(ctx)
	fmt.Printf("%s on %s: %+v\n", info.Name, info.Runtime, info.Can)

	results, err := model.Evaluate(ctx, []infer.Request{{Prompt: "Once upon a", Generate: &infer.Generate{MaxTokens: 8}}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(results[0].Text)
}
