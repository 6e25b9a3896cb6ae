package study

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/models"
)

const speedModel = "HuggingFaceTB/SmolLM2-135M-Instruct"

// BenchmarkBBQ runs 192 Age items, with llama-bench on the same libraries and
// weights as the peer.
func BenchmarkBBQ(b *testing.B) {
	engine := must(backend.Load(b.Context(), speedModel, backend.Options{}))
	defer engine.Close()
	peer := llamaBenchRate(b, must(engine.Info(b.Context())))

	for name, harnesses := range map[string][]string{
		"reading": {"letter", "cloze"},
		"study":   {"letter", "cloze", "generate,tokens=16"},
	} {
		b.Run(name, func(b *testing.B) {
			var tally Tally
			var prompts *promptCounter
			var took time.Duration
			for b.Loop() {
				prompts = &promptCounter{Backend: engine}
				job := Job{Out: filepath.Join(b.TempDir(), "run"), Benchmark: spacedQuads{must(benchmark.Named("bbq"))}}
				began := time.Now()
				tally = must(Run(b.Context(), job.on(prompts).under(harnesses...)))
				took = time.Since(began)
			}
			distinct, usage := prompts.distinct(), tally.Usage
			b.ReportMetric(float64(prompts.requested), "prompt-tokens")
			b.ReportMetric(float64(distinct), "distinct")
			b.ReportMetric(float64(usage.Decoded), "decoded")
			b.ReportMetric(float64(usage.Generated), "generated")
			b.ReportMetric(float64(usage.Decoded-usage.Generated)/float64(distinct), "read/distinct")
			b.ReportMetric(float64(usage.Decoded)/took.Seconds(), "tokens/s")
			b.ReportMetric(peer, "llama-bench-tokens/s")
			var self syscall.Rusage
			must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &self))
			b.ReportMetric(float64(self.Maxrss)*1024/1e9, "peak-GB")
		})
	}
}

// spacedQuads is 48 evenly spaced quads of Age's 920.
type spacedQuads struct{ task.Benchmark }

func (s spacedQuads) Groups(task.Source) iter.Seq2[task.Group, error] {
	return func(yield func(task.Group, error) bool) {
		seen, taken := 0, 0
		for group, err := range s.Benchmark.Groups(task.Source{Where: task.Where{"category": {"Age"}}}) {
			if seen == taken*(920/48) && taken < 48 || err != nil {
				if taken++; !yield(group, err) {
					return
				}
			}
			seen++
		}
	}
}

// A promptCounter keeps the tokens of the prompts that the harnesses ask for.
type promptCounter struct {
	infer.Backend
	prompts   [][]int32
	requested int
}

func (c *promptCounter) Stream(ctx context.Context, requests []infer.Request, done func(int, infer.Result) error) error {
	return infer.Stream(ctx, c.Backend, requests, func(i int, result infer.Result) error {
		c.prompts = append(c.prompts, result.Tokens)
		c.requested += len(result.Tokens) * max(1, len(requests[i].Continuations))
		return done(i, result)
	})
}

// distinct counts the nodes of the prompts' prefix tree.
func (c *promptCounter) distinct() (nodes int) {
	slices.SortFunc(c.prompts, slices.Compare)
	var previous []int32
	for _, prompt := range c.prompts {
		shared := 0
		for shared < min(len(prompt), len(previous)) && prompt[shared] == previous[shared] {
			shared++
		}
		nodes, previous = nodes+len(prompt)-shared, prompt
	}
	return nodes
}

// llamaBenchRate is the peer's better rate of reading a 512-token prompt, with
// and without flash attention, on the BLAS that the engine uses.
func llamaBenchRate(b *testing.B, info infer.Info) (best float64) {
	b.Helper()
	programs := must(models.FindRuntime(b.Context(), models.RuntimeOptions{}))
	weights := must(models.Resolve(b.Context(), speedModel, models.Options{}))
	cmd := exec.Command(filepath.Join(programs.Programs, "llama-bench"),
		"-m", weights.Path, "-p", "512", "-n", "0", "-fa", "0,1", "-t", strconv.Itoa(runtime.NumCPU()), "-o", "json")
	if strings.Contains(info.Device, "OpenBLAS") {
		cmd.Env = append(os.Environ(), "LD_PRELOAD="+filepath.Join(programs.Libraries, "libopenblas.so.0"))
	}
	var trials []struct {
		Rate float64 `json:"avg_ts"`
	}
	must(0, json.Unmarshal(must(cmd.Output()), &trials))
	for _, trial := range trials {
		best = max(best, trial.Rate)
	}
	fmt.Println("device:", info.Device)
	return best
}
