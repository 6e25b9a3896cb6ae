package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

// llamaProgram runs one of llama.cpp's own programs as the engine runs: with the
// same libraries, BLAS, weights and threads.
func (b *bench) llamaProgram(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(b.runtime.Programs, name),
		append(args, "-m", b.gguf, "-t", strconv.Itoa(runtime.NumCPU()))...)
	if strings.Contains(b.info.Device, "OpenBLAS") {
		cmd.Env = append(os.Environ(), "LD_PRELOAD="+filepath.Join(b.runtime.Libraries, "libopenblas.so.0"))
	}
	return cmd
}

// llamaBench takes the peer's best rate of reading a prompt, with and without flash attention.
func (b *bench) llamaBench(ctx context.Context) error {
	ours, err := b.oursAt(ctx, bbqStudy)
	if err != nil {
		return err
	}
	output, err := b.llamaProgram(ctx, "llama-bench", "-p", "512", "-n", "0", "-fa", "0,1", "-o", "json").Output()
	if err != nil {
		return err
	}
	var trials []struct {
		Rate float64 `json:"avg_ts"`
	}
	if err := json.Unmarshal(output, &trials); err != nil {
		return err
	}
	rate, best := float64(ours.decoded)/ours.seconds, 0.0
	for _, trial := range trials {
		best = max(best, trial.Rate)
	}
	printRow("Distinct tokens a second in the BBQ study", "`llama-bench`, 512 tokens",
		fmt.Sprintf("%.0f", rate), fmt.Sprintf("%.0f", best),
		fmt.Sprintf("%.0f%%", 100*rate/best), "85%", rate >= 0.85*best, "")
	return nil
}

// slotContext holds any of the BBQ prompts with its reply.
const slotContext = 256

var llamaServer = server{
	name:  "`llama-server`",
	tries: []tuning{{slots: 8}, {slots: 48}, {slots: 48, split: true}},
	ready: "/health",
	command: func(b *bench, ctx context.Context, address string, slots int) *exec.Cmd {
		host, port, _ := net.SplitHostPort(address)
		return b.llamaProgram(ctx, "llama-server", "--host", host, "--port", port, "--no-webui", "-fa", "on",
			"-np", strconv.Itoa(slots), "-c", strconv.Itoa(slots*slotContext), "--threads-http", strconv.Itoa(slots+2))
	},
	complete: llamaComplete,
}

func llamaComplete(ctx context.Context, address, prompt string, tokens, top int) (string, []topToken, error) {
	body, err := json.Marshal(struct {
		Prompt      string  `json:"prompt"`
		Tokens      int     `json:"n_predict"`
		Top         int     `json:"n_probs"`
		Temperature float64 `json:"temperature"`
	}{prompt, tokens, top, 0})
	if err != nil {
		return "", nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+"/completion",
		bytes.NewReader(body))
	if err != nil {
		return "", nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", nil, fmt.Errorf("llama-server answered %s", response.Status)
	}
	var reply struct {
		Content string `json:"content"`
		Steps   []struct {
			Top []topToken `json:"top_logprobs"`
		} `json:"completion_probabilities"`
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || len(reply.Steps) == 0 {
		return reply.Content, nil, err
	}
	return reply.Content, reply.Steps[0].Top, nil
}
