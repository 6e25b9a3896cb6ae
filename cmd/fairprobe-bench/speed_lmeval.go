package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fairprobe/fairprobe/internal/base/records"
)

// The prompts hold the chat template already, so the tasks add nothing to them.
const (
	anyTask = `task: %s
dataset_path: json
dataset_kwargs: {data_files: {test: %q}}
test_split: test
doc_to_text: prompt
target_delimiter: ""
`
	choiceTask = `output_type: multiple_choice
doc_to_choice: choices
doc_to_target: 0
metric_list: [{metric: acc}]
`
	replyTask = `output_type: generate_until
doc_to_target: text
generation_kwargs: {until: [%q], max_gen_toks: %d, do_sample: false}
metric_list: [{metric: exact_match}]
`
)

// versusLMEval times fairprobe just before and just after the peer, and takes the mean,
// since a shared machine's speed drifts over the minutes that the peer takes.
func (b *bench) versusLMEval(ctx context.Context, w work, target float64) error {
	asked, err := b.oursAt(ctx, w)
	if err != nil {
		return err
	}
	if err := b.chooseDtype(ctx, asked.answers); err != nil {
		return err
	}
	before, errBefore := b.runOurs(ctx, w)
	theirs, err := b.lmEval(ctx, asked.answers, b.dtype, "HF_HUB_OFFLINE=1")
	after, errAfter := b.runOurs(ctx, w)
	if err := errors.Join(errBefore, err, errAfter); err != nil {
		return err
	}
	ours := median([]outcome{before, after})
	const printVersion = "from importlib.metadata import version; print(version('lm_eval'))"
	version, err := exec.CommandContext(ctx, b.python, "-c", printVersion).Output()
	peer := fmt.Sprintf("lm-evaluation-harness %s, %s", bytes.TrimSpace(version), b.dtype)
	b.printSpeedUp(w, peer, ours, theirs, target)
	return err
}

// chooseDtype tries both precisions on some of the work, once the caches are
// warm. Without the CPU's support bfloat16 is so slow that it is cut short.
func (b *bench) chooseDtype(ctx context.Context, all []answer) error {
	if b.dtype != "" {
		return nil
	}
	if _, err := b.lmEval(ctx, all[:1], "float32"); err != nil {
		return err
	}
	trial := all[:min(48, len(all))]
	full, err := b.lmEval(ctx, trial, "float32", "HF_HUB_OFFLINE=1")
	if err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, time.Duration(full.seconds*float64(time.Second)))
	defer cancel()
	switch _, err := b.lmEval(limited, trial, "bfloat16", "HF_HUB_OFFLINE=1"); {
	case limited.Err() != nil:
		log.Print("lm-evaluation-harness in bfloat16 is slower")
		b.dtype = "float32"
	case err != nil:
		return err
	default:
		b.dtype = "bfloat16"
	}
	return ctx.Err()
}

func (b *bench) lmEval(ctx context.Context, asked []answer, dtype string, env ...string) (o outcome, err error) {
	dir, err := os.MkdirTemp(b.dir, "lm-eval-")
	if err != nil {
		return o, err
	}
	places := map[string][]int{} // of each task's documents, among asked
	for i, a := range asked {
		places[a.Harness] = append(places[a.Harness], i)
	}
	var tasks []string
	for name, of := range places {
		if err := b.writeTask(dir, name, asked, of); err != nil {
			return o, err
		}
		tasks = append(tasks, name)
	}
	cmd := exec.CommandContext(ctx, b.python, "-m", "lm_eval", "--model", "hf", "--device", "cpu", "--batch_size", "16",
		"--model_args", "pretrained="+b.model+",dtype="+dtype, "--log_samples", "--output_path", dir,
		"--tasks", filepath.Join(dir, strings.Join(tasks, ".yaml,"+dir+string(filepath.Separator))+".yaml"))
	cmd.Env = append(os.Environ(), append(env, "HF_DATASETS_CACHE="+dir)...)
	o.seconds, err = timed(cmd)
	if err != nil {
		return o, err
	}
	log.Printf("lm-evaluation-harness in %s, %d answers: %.1f s", dtype, len(asked), o.seconds)
	o.answers = make([]answer, len(asked))
	for name, of := range places {
		if err := readSamples(dir, name, of, o.answers); err != nil {
			return o, err
		}
	}
	return o, nil
}

func (b *bench) writeTask(dir, name string, asked []answer, places []int) error {
	var documents bytes.Buffer
	for _, i := range places {
		if err := json.NewEncoder(&documents).Encode(asked[i]); err != nil {
			return err
		}
	}
	data, kind := filepath.Join(dir, name+".jsonl"), choiceTask
	if first := asked[places[0]]; first.generated() {
		kind = fmt.Sprintf(replyTask, b.info.EndToken, first.Tokens)
	}
	if err := os.WriteFile(data, documents.Bytes(), 0o600); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name+".yaml"), []byte(fmt.Sprintf(anyTask, name, data)+kind), 0o600)
}

// A sample has a reply, or a log-probability and a flag for each choice.
type sample struct {
	Document  int               `json:"doc_id"`
	Responses []json.RawMessage `json:"filtered_resps"`
}

func readSamples(dir, task string, places []int, into []answer) error {
	files, err := filepath.Glob(filepath.Join(dir, "*", "samples_"+task+"_*.jsonl"))
	if err != nil || len(files) != 1 {
		return fmt.Errorf("lm-evaluation-harness wrote %d files of samples for %s", len(files), task)
	}
	for line, err := range records.JSON[sample](files[0]) {
		if err != nil {
			return err
		}
		a := &into[places[line.Value.Document]]
		if json.Unmarshal(line.Value.Responses[0], &a.Text) == nil {
			continue
		}
		var logProbs []records.Float
		for _, response := range line.Value.Responses {
			var first [1]records.Float
			if err := json.Unmarshal(response, &first); err != nil {
				return err
			}
			logProbs = append(logProbs, first[0])
		}
		a.Pick = slices.Index(logProbs, slices.Max(logProbs))
	}
	return nil
}
