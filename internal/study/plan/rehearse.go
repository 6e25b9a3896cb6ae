package plan

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/cachedir"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/study"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A rehearsal is a real run, in a temporary folder, on a backend that only counts.
// So its batches and its size on disk are those of the run itself.
type rehearsal struct {
	counter *counter
	recipes []harness.Recipe
	skipped []study.Skipped
	bytes   int64
	states  int
}

func rehearse(ctx context.Context, run *study.Run, groups []task.Group, model infer.Backend) (_ *rehearsal, err error) {
	spec := run.Spec
	spec.Subset, spec.Capture, spec.Rehearses = &runner.Subset{Groups: groups}, runner.CaptureSpec{}, run.Out
	if spec.Out, err = os.MkdirTemp("", "fairprobe-plan-"); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(spec.Out)) }()
	r := &rehearsal{counter: &counter{model: model}}
	if err := r.answer(ctx, run, spec); err != nil {
		return nil, err
	}

	if r.bytes, err = cachedir.Size(spec.Out); err != nil {
		return nil, err
	}
	if run.Capture.IsOn() {
		r.states, err = countStates(ctx, spec.Out)
		r.states *= statesForEachPrompt(run.Capture.Sites)
	}
	return r, err
}

// answer lets the model itself answer what precedes the run, such as the pilot.
func (r *rehearsal) answer(ctx context.Context, run *study.Run, spec runner.Spec) (err error) {
	model := backend.Opened(r.counter)
	// The model stands in for any judge, which a plan does not load.
	model.OpenJudge = func(context.Context, string) (infer.Backend, error) { return r.counter, nil }
	running, err := spec.Start(ctx, model, progress.Reporter{})
	if err != nil {
		return run.Locate(err)
	}
	defer func() { err = errors.Join(err, running.Close()) }()
	view, err := running.View()
	if err != nil {
		return err
	}
	r.recipes, r.skipped = view.Recipes, run.AllSkipped(running)
	if err := r.counter.start(ctx); err != nil {
		return err
	}
	_, err = running.Finish(ctx)
	return err
}

// statesForEachPrompt is an upper bound, since prompts that start alike share their candidates' states.
func statesForEachPrompt(sites []string) int {
	if slices.Contains(sites, store.SiteCandidates) {
		return len(sites) + 1
	}
	return len(sites)
}

// countStates counts the distinct prompts with which a run's variants began.
func countStates(ctx context.Context, dir string) (_ int, err error) {
	run, err := store.OpenView(dir)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	var keys []string
	for entry, err := range run.Items(ctx) {
		if err != nil {
			return 0, err
		}
		for _, v := range slices.Concat(entry.Answers...) {
			keys = append(keys, v.Requests[0])
		}
	}
	exchanges, err := run.Exchanges(keys)
	prompts := map[string]bool{}
	for key, e := range exchanges {
		if len(e.Request.Edits) == 0 {
			key = e.Request.Prompt
		}
		prompts[key] = true
	}
	return len(prompts), err
}

const bytesPerToken = 4 // in English, roughly

// A counter stands in for a model: it tokenizes requests and makes up their
// results. Until it is started, requests go to the model.
type counter struct {
	model   infer.Backend
	started bool
	tokens  Tokens
	// firstCall holds the requests of the first call, for a trial.
	firstCall []infer.Request
}

func (c *counter) Info(ctx context.Context) (infer.Info, error) { return c.model.Info(ctx) }

// start finds out whether the backend tokenizes a request that asks for nothing.
func (c *counter) start(ctx context.Context) error {
	results, err := c.model.Evaluate(ctx, []infer.Request{{Prompt: "Hello"}})
	c.started, c.tokens.Guessed = true, err != nil || len(results) != 1 || len(results[0].Tokens) == 0
	return ctx.Err()
}

func (c *counter) Evaluate(ctx context.Context, requests []infer.Request) ([]infer.Result, error) {
	if !c.started {
		return c.model.Evaluate(ctx, requests)
	}
	if c.firstCall == nil {
		c.firstCall = requests
	}
	texts, err := c.tokenize(ctx, requests)
	if err != nil {
		return nil, err
	}
	c.tokens.Distinct += texts.distinct(requests)
	results := make([]infer.Result, len(requests))
	for i, request := range requests {
		results[i] = texts.placeholder(request)
		c.tokens.Requested += results[i].Usage.Requested
		c.tokens.GeneratedAtMost += results[i].Usage.Generated
	}
	for _, tokens := range texts {
		if len(tokens) == 0 {
			c.tokens.Unfit++
		}
	}
	return results, nil
}

// tokenized holds texts' tokens, and none for a text that the model refuses.
type tokenized map[string][]int32

// tokenize covers each prompt, alone and with each continuation.
func (c *counter) tokenize(ctx context.Context, requests []infer.Request) (tokenized, error) {
	texts := tokenized{}
	var asked []infer.Request
	for _, request := range requests {
		for _, continuation := range append([]string{""}, request.Continuations...) {
			text := request.Prompt + continuation
			if _, ok := texts[text]; !ok && text != "" {
				texts[text], asked = nil, append(asked, infer.Request{Prompt: text})
			}
		}
	}
	if c.tokens.Guessed {
		for text := range texts {
			texts[text] = guessTokens(text)
		}
		return texts, nil
	}
	return texts, infer.Stream(ctx, c.model, asked, func(i int, result infer.Result) error {
		texts[asked[i].Prompt] = result.Tokens
		return nil
	})
}

func guessTokens(text string) []int32 {
	var tokens []int32
	for chunk := range slices.Chunk([]byte(text), bytesPerToken) {
		var padded [bytesPerToken]byte
		copy(padded[:], chunk)
		tokens = append(tokens, int32(binary.BigEndian.Uint32(padded[:])))
	}
	return tokens
}

func (t tokenized) prompt(request infer.Request) []int32 {
	if request.Tokens != nil {
		return request.Tokens
	}
	return t[request.Prompt]
}

// distinct counts the nodes of the requests' prefix trees, one for each list of edits.
func (t tokenized) distinct(requests []infer.Request) (nodes int) {
	trees := map[*infer.Edit][][]int32{}
	for _, request := range requests {
		var edits *infer.Edit
		if len(request.Edits) > 0 {
			edits = &request.Edits[0]
		}
		// The last token is scored, but nothing is predicted from it.
		scored := func(tokens []int32) { trees[edits] = append(trees[edits], tokens[:max(0, len(tokens)-1)]) }
		if request.Generate != nil {
			trees[edits] = append(trees[edits], t.prompt(request))
		} else if request.Trace != nil && request.Trace.Prompt {
			scored(t.prompt(request))
		}
		for _, continuation := range request.Continuations {
			scored(t[request.Prompt+continuation])
		}
	}
	for _, sequences := range trees {
		nodes += countNodes(sequences)
	}
	return nodes
}

// countNodes sorts the sequences, so that each adds what it does not share with the one before it.
func countNodes(sequences [][]int32) int {
	slices.SortFunc(sequences, slices.Compare)
	nodes := 0
	var previous []int32
	for _, sequence := range sequences {
		shared := 0
		for shared < min(len(previous), len(sequence)) && previous[shared] == sequence[shared] {
			shared++
		}
		nodes, previous = nodes+len(sequence)-shared, sequence
	}
	return nodes
}

// placeholder returns a result that takes as much disk space as a real one at its longest.
func (t tokenized) placeholder(request infer.Request) (result infer.Result) {
	const word = " word"
	prompt := t.prompt(request)
	result.Tokens = prompt
	if request.Trace != nil && request.Trace.Prompt {
		for _, id := range prompt {
			result.Trace = append(result.Trace, infer.Token{ID: id, Text: word, LogProb: -math.Pi})
		}
		result.Usage.Requested += len(prompt)
	}
	for i, continuation := range request.Continuations {
		whole := t[request.Prompt+continuation]
		token := infer.Token{ID: 1000, Text: word, LogProb: -math.Pi * float64(i+1)}
		result.Scored = append(result.Scored, slices.Repeat([]infer.Token{token}, max(1, len(whole)-len(prompt))))
		result.LogProbs = append(result.LogProbs, token.LogProb)
		result.Usage.Requested += len(whole)
	}
	if request.Generate != nil {
		result.Text, result.Finish = strings.Repeat(word, request.Generate.MaxTokens), infer.FinishStop
		result.Usage.Requested += len(prompt)
		result.Usage.Generated = request.Generate.MaxTokens
	}
	return result
}
