package main

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/klauspost/cpuid/v2"

	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/benchmark/bbq"
	"github.com/fairprobe/fairprobe/internal/experiment/grpo"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/models"
)

//go:embed grpo_trl.py
var trlScript string

// A grpoWork is what both trainers are given. Ours fills in the prompts.
type grpoWork struct {
	grpo.Settings
	Model   string   `json:"model"`
	Threads int      `json:"threads"`
	Prompts []string `json:"prompts"` // by step
	Letters []string `json:"letters"` // of the right option
	// Checkpointing is TRL's gradient checkpointing, which is on by default.
	Checkpointing bool `json:"checkpointing"`
}

// A grpoStep is what a trainer reports of one step.
type grpoStep struct {
	Seconds    float64 `json:"seconds"`
	CPU        float64 `json:"cpu"`
	Length     float64 `json:"length"`
	NoGradient bool    `json:"no_gradient"`
}

// A grpoOutcome is what a trainer prints as its last line, with the memory that its process took.
type grpoOutcome struct {
	Name    string     `json:"name"`
	Steps   []grpoStep `json:"steps"`
	Prompts []string   `json:"prompts"`
	Letters []string   `json:"letters"`
	memory  float64
}

// grpoSteps times whole GRPO steps, sampling included, beside TRL's. Each trainer has a process of its own.
func grpoSteps(ctx context.Context, args []string) error {
	work := grpoWork{Settings: grpo.Defaults}
	flags := flag.NewFlagSet("grpo", flag.ExitOnError)
	flags.StringVar(&work.Model, "model", "HuggingFaceTB/SmolLM2-135M-Instruct", "a hub name")
	flags.IntVar(&work.Steps, "steps", 4, "steps to take, of which the first is not timed")
	flags.IntVar(&work.Group, "group", work.Group, "replies in a step")
	flags.IntVar(&work.Tokens, "tokens", work.Tokens, "most tokens in a reply")
	flags.IntVar(&work.Threads, "threads", 1, "CPU threads")
	flags.BoolVar(&work.Checkpointing, "checkpointing", true, "leave TRL's gradient checkpointing on")
	python := flags.String("python", "python3", "a Python with trl and peft")
	alone := flags.Bool("alone", false, "take only fairprobe's steps, and print them as JSON")
	if err := cmp.Or(parseFlags(flags, args), work.Check()); err != nil {
		return err
	}
	if work.Steps < 2 {
		return fmt.Errorf("-steps %d: want 2 or more", work.Steps)
	}
	if *alone {
		return work.trainHere(ctx)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	ours, err := work.outcomeOf(exec.CommandContext(ctx, self, append([]string{"grpo", "-alone"}, args...)...))
	if err != nil {
		return err
	}
	work.Prompts, work.Letters = ours.Prompts, ours.Letters
	theirs, err := work.outcomeOf(exec.CommandContext(ctx, *python, "-c", trlScript))
	if err != nil {
		return err
	}
	fmt.Printf("%s, threads: %d; %s, %d replies of up to %d tokens; the mean of steps 2 to %d.\n\n",
		cpuid.CPU.BrandName, work.Threads, work.Model, work.Group, work.Tokens, work.Steps)
	printGRPO(ours, theirs)
	return nil
}

func (w grpoWork) outcomeOf(cmd *exec.Cmd) (o grpoOutcome, err error) {
	given, err := json.Marshal(w)
	if err != nil {
		return o, err
	}
	cmd.Stdin, cmd.Stderr = bytes.NewReader(given), os.Stderr
	cmd.Env = append(os.Environ(), "OMP_NUM_THREADS="+strconv.Itoa(w.Threads))
	output, err := cmd.Output()
	if err != nil {
		return o, fmt.Errorf("%s: %w", cmd.Path, err)
	}
	output, o.memory = bytes.TrimSpace(output), peakMemory(cmd.ProcessState)
	err = json.Unmarshal(output[bytes.LastIndexByte(output, '\n')+1:], &o)
	return o, err
}

// trainHere takes the steps of train grpo, with the engine in this process.
func (w grpoWork) trainHere(ctx context.Context) error {
	items, errItems := grpo.Split(bbq.New(), task.Source{Sample: 40}, "Age/0")
	name, errName := backend.ParseName(w.Model)
	dir, errDir := os.MkdirTemp("", "fairprobe-grpo-")
	defer os.RemoveAll(dir)
	if err := cmp.Or(errItems, errName, errDir); err != nil {
		return err
	}
	hardware := backend.Hardware{Threads: w.Threads, GPULayers: new(0)}
	learner, err := grpo.Local(ctx, backend.New(backend.Spec{Name: name}, hardware, progress.Reporter{}), w.Rank)
	if err != nil {
		return err
	}
	if err := learner.WriteNew(dir, w.Seed); err != nil {
		return err
	}
	release, err := models.KeepOutOfCache(dir)
	if err != nil {
		return err
	}
	defer release()
	engine, err := learner.With(dir).Load(ctx)
	if err != nil {
		return err
	}
	defer engine.Close()
	info, err := engine.Info(ctx)
	if err != nil {
		return err
	}
	policy, err := grpo.NewPolicy(ctx, w.Settings, items.Example, info)
	if err != nil {
		return err
	}
	o := grpoOutcome{Name: "fairprobe"}
	for step := 1; step <= w.Steps; step++ {
		began, cpu := time.Now(), cpuSeconds()
		group, err := policy.Step(ctx, engine, step)
		if err != nil {
			return err
		}
		o.Steps = append(o.Steps, grpoStep{time.Since(began).Seconds(), cpuSeconds() - cpu, group.Length, group.NoGradient})
		requests, err := policy.Requests(ctx, step)
		if err != nil {
			return err
		}
		o.Prompts, o.Letters = append(o.Prompts, requests[0].Prompt), append(o.Letters, group.Letter)
	}
	return json.NewEncoder(os.Stdout).Encode(o)
}

// mean leaves out the first step, which also warms the caches and, in fairprobe, checks the forward pass.
func (o grpoOutcome) mean() (mean grpoStep, withoutGradient int) {
	n := float64(len(o.Steps) - 1)
	for _, step := range o.Steps[1:] {
		mean.Seconds, mean.CPU, mean.Length = mean.Seconds+step.Seconds/n, mean.CPU+step.CPU/n, mean.Length+step.Length/n
		if step.NoGradient {
			withoutGradient++
		}
	}
	return mean, withoutGradient
}

func printGRPO(ours, theirs grpoOutcome) {
	a, idleA := ours.mean()
	b, idleB := theirs.mean()
	same := fmt.Sprintf("replies of %.1f and %.1f tokens; %d and %d steps without a gradient",
		a.Length, b.Length, idleA, idleB)
	fmt.Println("| Work | Peer | fairprobe | The peer | Ratio | Target | Same work |\n|---|---|---|---|---|---|---|")
	for _, row := range []struct {
		work, format string
		ours, theirs float64
	}{
		{"A step, CPU time", "%.1f s", a.CPU, b.CPU},
		{"A step, wall time", "%.1f s", a.Seconds, b.Seconds},
		{"Peak memory", "%.0f MiB", ours.memory / (1 << 20), theirs.memory / (1 << 20)},
	} {
		ratio := row.theirs / row.ours
		printRow(row.work, theirs.Name, fmt.Sprintf(row.format, row.ours), fmt.Sprintf(row.format, row.theirs),
			fmt.Sprintf("%.1f×", ratio), "2×", ratio >= 2, same)
		same = ""
	}
}
