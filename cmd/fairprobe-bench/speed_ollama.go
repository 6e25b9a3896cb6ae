package main

import (
	"context"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"

	"github.com/ollama/ollama/api"
)

const ollamaName = "peer"

var ollamaServer = server{
	name:  "Ollama",
	tries: []tuning{{slots: 4}, {slots: 16}, {slots: 16, split: true}},
	ready: "/",
	prepare: func(b *bench, ctx context.Context, address string) error {
		modelfile := filepath.Join(b.dir, "Modelfile")
		if err := os.WriteFile(modelfile, []byte("FROM "+b.gguf+"\n"), 0o600); err != nil {
			return err
		}
		_, err := timed(b.ollama(ctx, address, 1, "create", ollamaName, "-f", modelfile))
		return err
	},
	command: func(b *bench, ctx context.Context, address string, slots int) *exec.Cmd {
		return b.ollama(ctx, address, slots, "serve")
	},
	complete: ollamaComplete,
}

// ollama keeps its models and keys in the benchmark's own folder.
func (b *bench) ollama(ctx context.Context, address string, slots int, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "ollama", args...)
	cmd.Env = append(os.Environ(), "HOME="+b.dir, "OLLAMA_MODELS="+filepath.Join(b.dir, "ollama"),
		"OLLAMA_HOST="+address, "OLLAMA_NUM_PARALLEL="+strconv.Itoa(slots),
		"OLLAMA_FLASH_ATTENTION=1", "OLLAMA_NO_CLOUD=1")
	return cmd
}

func ollamaComplete(ctx context.Context, address, prompt string, tokens, top int) (string, []topToken, error) {
	request := &api.GenerateRequest{
		Model: ollamaName, Prompt: prompt, Raw: true, Stream: new(false), Logprobs: top > 0, TopLogprobs: top,
		Options: map[string]any{"temperature": 0, "repeat_penalty": 1, "num_predict": tokens,
			"num_ctx": slotContext, "num_thread": runtime.NumCPU()},
	}
	var text string
	var first []topToken
	client := api.NewClient(&url.URL{Scheme: "http", Host: address}, http.DefaultClient)
	err := client.Generate(ctx, request, func(r api.GenerateResponse) error {
		text = r.Response
		if len(r.Logprobs) > 0 {
			for _, token := range r.Logprobs[0].TopLogprobs {
				first = append(first, topToken{token.Token, token.Logprob})
			}
		}
		return nil
	})
	return text, first, err
}
