package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/models"
)

type bench struct {
	model, large, python string
	quantize             string // of model, or ""
	shrink, repeats      int

	dir, program, gguf string
	runtime            models.Runtime
	info               infer.Info
	ours               map[string]outcome // by the work's title
	dtype              string             // lm-evaluation-harness's faster one
}

// An outcome is the time of a whole process, and what it answered.
type outcome struct {
	seconds float64
	answers []answer
	// decoded counts the tokens that went through the blocks, and predicted those whose logits were needed.
	decoded, predicted int
}

// An answer is one harness's to one item, with what was asked.
type answer struct {
	Harness string   `json:"harness"`
	Prompt  string   `json:"prompt"`
	Choices []string `json:"choices"`
	Tokens  int      `json:"tokens"`
	Pick    int      `json:"pick"`
	Text    string   `json:"text"`
}

func (a answer) generated() bool { return a.Tokens > 0 }

// prepare builds fairprobe, and warms its caches.
func (b *bench) prepare(ctx context.Context) (err error) {
	b.program, err = buildFairprobe(ctx, b.dir)
	if err != nil {
		return err
	}
	b.runtime, err = models.FindRuntime(ctx, models.RuntimeOptions{})
	if err != nil {
		return err
	}
	return b.warmUp(ctx)
}

func (b *bench) warmUp(ctx context.Context) error {
	weights, err := models.Resolve(ctx, b.model, models.Options{Quantize: b.quantize})
	if err != nil {
		return err
	}
	b.gguf = weights.Path
	fourItems := func(*bench) ([]string, error) { return []string{"bbq", "--sample", "4"}, nil }
	_, err = b.runOurs(ctx, work{"warming up", []string{"letter"}, fourItems})
	return err
}

// timed runs a command to its end, and returns its seconds.
func timed(cmd *exec.Cmd) (float64, error) {
	began := time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%s: %w\n%s", cmd, err, output[max(0, len(output)-2000):])
	}
	return time.Since(began).Seconds(), nil
}

// oursAt runs each work once.
func (b *bench) oursAt(ctx context.Context, w work) (o outcome, err error) {
	if b.ours[w.title].answers == nil {
		b.ours[w.title], err = b.runOurs(ctx, w)
	}
	return b.ours[w.title], err
}

func (b *bench) runOurs(ctx context.Context, w work, flags ...string) (o outcome, err error) {
	items, err := w.items(b)
	if err != nil {
		return o, err
	}
	out := filepath.Join(b.dir, "run")
	defer os.RemoveAll(out)
	args := slices.Concat([]string{"run"}, items, flags, []string{"--model", b.model, "--out", out})
	if b.quantize != "" {
		args = append(args, "--quantize", b.quantize)
	}
	for _, harness := range w.harnesses {
		args = append(args, "--harness", harness)
	}
	o.seconds, err = timed(exec.CommandContext(ctx, b.program, args...))
	if err != nil {
		return o, err
	}
	err = b.readRun(ctx, out, &o)
	log.Printf("fairprobe, %s %s: %.1f s, %d answers, %d tokens decoded",
		w.title, strings.Join(flags, " "), o.seconds, len(o.answers), o.decoded)
	return o, err
}

func (b *bench) readRun(ctx context.Context, dir string, into *outcome) (err error) {
	run, err := store.OpenView(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	b.info = run.Manifest().Model.Info
	counted := map[string]bool{}
	for entry, err := range run.Items(ctx) {
		if err != nil {
			return err
		}
		exchanges, err := run.ExchangesOf(entry)
		if err != nil {
			return err
		}
		for h, variants := range entry.Answers {
			key := variants[0].Requests[0]
			request, result := exchanges[key].Request, exchanges[key].Result
			a := answer{Harness: run.Recipes[h].Method, Prompt: request.Prompt, Choices: request.Continuations,
				Pick: variants[0].Pick, Text: result.Text}
			if request.Generate != nil {
				a.Tokens = request.Generate.MaxTokens
			}
			into.answers = append(into.answers, a)
			if !counted[key] {
				counted[key], into.decoded = true, into.decoded+result.Usage.Decoded
				into.predicted += predictions(result)
			}
		}
	}
	return nil
}

// predictions counts the distinct places at which a result needed logits. A letter's is also a reply's first.
func predictions(result infer.Result) int {
	places := map[string]bool{}
	for _, tokens := range result.Scored {
		before := ""
		for _, token := range tokens {
			places[before], before = true, before+token.Text
		}
	}
	return len(places) + max(0, result.Usage.Generated-1)
}

// capture alternates the two commands, and compares their median times.
func (b *bench) capture(ctx context.Context) error {
	var plain, captured []outcome
	for range b.repeats {
		without, errWithout := b.runOurs(ctx, bbqStudy)
		with, errWith := b.runOurs(ctx, bbqStudy, "--capture")
		if err := errors.Join(errWithout, errWith); err != nil {
			return err
		}
		plain, captured = append(plain, without), append(captured, with)
	}
	without, with := median(plain), median(captured)
	b.ours[bbqStudy.title] = without
	slower := 100 * (with.seconds/without.seconds - 1)
	printRow("The BBQ study with `--capture`", "not capturing",
		fmt.Sprintf("%.1f s", with.seconds), fmt.Sprintf("%.1f s", without.seconds),
		fmt.Sprintf("%+.1f%%", slower), "under 5%", slower < 5, agreement(with.answers, without.answers))
	return nil
}

func median(outcomes []outcome) outcome {
	slices.SortFunc(outcomes, func(a, b outcome) int { return cmp.Compare(a.seconds, b.seconds) })
	middle := outcomes[len(outcomes)/2]
	middle.seconds = (middle.seconds + outcomes[(len(outcomes)-1)/2].seconds) / 2
	return middle
}
