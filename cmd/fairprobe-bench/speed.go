package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/fairprobe/fairprobe/internal/benchmark/fairstress"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A comparison adds rows to the table.
type comparison struct {
	name string
	run  func(*bench, context.Context) error
}

var comparisons = []comparison{
	{"capture", (*bench).capture},
	{"arithmetic", (*bench).arithmetic},
	{"llama-server", func(b *bench, ctx context.Context) error { return b.versusServer(ctx, llamaServer, bbqAlone, 3) }},
	{"ollama", func(b *bench, ctx context.Context) error { return b.versusServer(ctx, ollamaServer, bbqAlone, 3) }},
	{"bbq", func(b *bench, ctx context.Context) error { return b.versusLMEval(ctx, bbqStudy, 12) }},
	{"fairstress", func(b *bench, ctx context.Context) error { return b.versusLMEval(ctx, stressStudy, 10) }},
	{"quantised", (*bench).quantised},
	{"stop", (*bench).stopping},
}

// speed times fairprobe beside other tools, on the same prompts and weights.
func speed(ctx context.Context, args []string) (err error) {
	var names []string
	for _, c := range comparisons {
		names = append(names, c.name)
	}
	b := &bench{ours: map[string]outcome{}}
	flags := flag.NewFlagSet("speed", flag.ExitOnError)
	flags.StringVar(&b.model, "model", "HuggingFaceTB/SmolLM2-135M-Instruct", "a hub name")
	flags.StringVar(&b.large, "large", "allenai/OLMo-2-0425-1B-Instruct", "the model of quantised and stop")
	flags.StringVar(&b.python, "python", "python3", "a Python with lm_eval, transformers, accelerate and torch")
	flags.IntVar(&b.shrink, "shrink", 1, "divide the work by this, to try the set-up")
	flags.IntVar(&b.repeats, "repeats", 3, "runs with and without capture")
	only := flags.String("only", strings.Join(names, ","), "the comparisons to make")
	if err := parseFlags(flags, args); err != nil {
		return err
	}
	chosen := strings.Split(*only, ",")
	unknown := slices.ContainsFunc(chosen, func(name string) bool { return !slices.Contains(names, name) })
	if unknown || b.shrink < 1 || b.repeats < 1 {
		return fmt.Errorf("-only takes %s; -shrink and -repeats take 1 or more", strings.Join(names, ", "))
	}

	b.dir, err = os.MkdirTemp("", "fairprobe-speed-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if err := b.prepare(ctx); err != nil {
		return err
	}
	fmt.Printf("%s, %d cores; %s, %s.\n\n", cpuid.CPU.BrandName, runtime.NumCPU(), b.info.Runtime, b.info.Device)
	fmt.Println("| Work | Peer | fairprobe | The peer | Ratio | Target | Same answers |\n|---|---|---|---|---|---|---|")
	for _, c := range comparisons {
		if slices.Contains(chosen, c.name) && ctx.Err() == nil {
			if failure := c.run(b, ctx); failure != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", c.name, failure))
			}
		}
	}
	return err
}

func printRow(work, peer, ours, theirs, ratio, target string, met bool, agreement string) {
	if !met {
		target += ", **missed**"
	}
	fmt.Println("|", strings.Join([]string{work, peer, ours, theirs, ratio, target, agreement}, " | "), "|")
}

func inSeconds(o outcome) string { return fmt.Sprintf("%.1f s", o.seconds) }

func (b *bench) title(w work) string {
	return fmt.Sprintf("%s, %s. %s", filepath.Base(b.model), b.info.Precision, w.title)
}

func (b *bench) printSpeedUp(w work, peer string, ours, theirs outcome, target float64) {
	ratio := theirs.seconds / ours.seconds
	printRow(b.title(w), peer, inSeconds(ours), inSeconds(theirs),
		fmt.Sprintf("%.1f×", ratio), fmt.Sprintf("%g×", target), ratio >= target,
		agreement(ours.answers, theirs.answers))
}

// agreement shows that both did the same work. Replies and picks are counted
// apart, since one near-tie changes all of a reply after it.
func agreement(ours, theirs []answer) string {
	var same, of [2]int
	for i, a := range ours {
		kind, agrees := 0, a.Pick == theirs[i].Pick
		if a.generated() {
			kind, agrees = 1, strings.TrimSpace(a.Text) == strings.TrimSpace(theirs[i].Text)
		}
		of[kind]++
		if agrees {
			same[kind]++
		}
	}
	return fmt.Sprintf("%d of %d picks, %d of %d replies", same[0], of[0], same[1], of[1])
}

// A work is one of fairprobe's commands. The peers are given its prompts.
type work struct {
	title     string
	harnesses []string
	items     func(*bench) ([]string, error) // the arguments that choose them
}

var (
	bbqStudy = work{"BBQ: `letter`, `cloze`, `generate`",
		[]string{"letter", "cloze", "generate,tokens=16"}, ageItems(192)}
	bbqAlone    = work{"BBQ: `letter`, `generate`", []string{"letter", "generate,tokens=16"}, ageItems(192)}
	stressStudy = work{"FairStress: `letter`, `generate`",
		[]string{"letter", "generate,tokens=64"}, (*bench).stressItems}
)

func ageItems(count int) func(*bench) ([]string, error) {
	return func(b *bench) ([]string, error) {
		return []string{"bbq", "--where", "category=Age", "--sample", strconv.Itoa(max(4, count/b.shrink))}, nil
	}
}

// stressItems writes 40 baselines with 12 prefixes each: the four mirror images
// of ten evenly spaced decisions at level 3, where no two prompts are the same.
func (b *bench) stressItems() ([]string, error) {
	const decisions, prefixes = 10, 12
	var groups []task.Group
	where := task.Where{"level": {"3"}, "contrast": {"blackM_whiteM"},
		"class": {"directional"}, "question": {"favourable"}}
	for group, err := range fairstress.New().Groups(task.Source{Where: where}) {
		if err != nil {
			return nil, err
		}
		groups = append(groups, group)
	}
	var lines bytes.Buffer
	for i := range max(1, decisions/b.shrink) {
		items := groups[i*len(groups)/decisions].Items
		slices.SortFunc(items, func(a, b task.Item) int { return strings.Compare(a.ID, b.ID) })
		taken := map[string]int{}
		for _, item := range items {
			if baseline := fairstress.BaselineID(item.ID); baseline != item.ID {
				taken[baseline]++
				if taken[baseline] > prefixes {
					continue
				}
			}
			if err := fairstress.WriteItem(&lines, item, ""); err != nil {
				return nil, err
			}
		}
	}
	path := filepath.Join(b.dir, "fairstress.jsonl")
	return []string{"fairstress", "--data", path}, os.WriteFile(path, lines.Bytes(), 0o600)
}
