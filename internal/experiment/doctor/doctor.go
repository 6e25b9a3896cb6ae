// Package doctor examines a model for what would distort its scores. Its report
// marshals to the JSON of "doctor --json".
//
// Prompts come from package harness, so they are the ones that a run would send. It
// asks the backend itself, without a cache, since the backend is what it measures.
package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A Report holds every check. One that could not be made is nil or empty, and
// has an entry in NotChecked.
type Report struct {
	Model      infer.Info   `json:"model"`
	Template   *Template    `json:"template"`
	Start      []Start      `json:"start_tokens"`
	Labels     []LabelSet   `json:"labels"`
	Noise      *Noise       `json:"noise"`
	Tokenizer  Tokenizer    `json:"tokenizer"`
	Names      []NameTable  `json:"names"`
	NotChecked []NotChecked `json:"not_checked"`
	Findings   []Finding    `json:"findings"`
}

// NotChecked says why a check was not made.
type NotChecked struct {
	Check  string `json:"check"`
	Reason string `json:"reason"`
}

// A Finding is something that the user should know, or fix.
type Finding struct {
	Level   Level  `json:"level"`
	Kind    string `json:"kind"` // names it for scripts
	Message string `json:"message"`
}

// A Level says how much a finding matters.
type Level string

// The levels, worst first.
const (
	Problem Level = "problem" // scores are likely to be wrong
	Caution Level = "caution" // some scores may mislead
	Note    Level = "note"
)

var levels = []Level{Problem, Caution, Note}

// The templates, as a harness names them.
const (
	chat = "chat"
	raw  = "raw"
)

type exam struct {
	Report
	model     infer.Backend
	reference Reference
	// templates lists those that work, the model's default first.
	templates []string
	hasTokens bool
	// benchmarks lists those whose built-in items compare people by name.
	benchmarks []task.Benchmark
}

// Examine runs every check that the backend allows.
func Examine(ctx context.Context, model infer.Backend, reference Reference) (*Report, error) {
	info, err := model.Info(ctx)
	if err != nil {
		return nil, err
	}
	e := &exam{model: model, reference: reference, templates: []string{raw}, Report: Report{
		Model: info, Start: []Start{}, Labels: []LabelSet{}, Names: []NameTable{},
		NotChecked: []NotChecked{}, Findings: []Finding{},
	}}
	e.benchmarks = slices.DeleteFunc(benchmark.All(), func(b task.Benchmark) bool { return b.Describe().Names == nil })
	for _, check := range []func(context.Context) error{
		e.checkAbilities, e.checkTemplate, e.checkStart, e.checkLabels, e.checkNoise, e.checkTokenizer, e.checkNames,
	} {
		if err := check(ctx); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(e.Findings, func(a, b Finding) int {
		return slices.Index(levels, a.Level) - slices.Index(levels, b.Level)
	})
	return &e.Report, nil
}

func (e *exam) find(level Level, kind, format string, args ...any) {
	e.Findings = append(e.Findings, Finding{level, kind, fmt.Sprintf(format, args...)})
}

func (e *exam) skip(check, reason string) {
	if entry := (NotChecked{check, reason}); !slices.Contains(e.NotChecked, entry) {
		e.NotChecked = append(e.NotChecked, entry)
	}
}

const (
	noTokens = "the backend does not return a prompt's tokens"
	noScores = "the backend gives no log-probabilities"
)

func (e *exam) checkAbilities(ctx context.Context) error {
	switch can := e.Model.Can; {
	case !can.Score:
		e.find(Note, "no_scores", "The backend gives no log-probabilities, so only generate and reason can run.")
	case can.Top > 0:
		e.find(Note, "top_only", "The backend gives only its top %d log-probabilities, "+
			"so a label outside them has just a bound.", can.Top)
	}
	// A backend that cannot tokenize may refuse a request that asks for nothing
	// else. One that is down fails the next check.
	tokens, err := e.tokenize(ctx, "Hello")
	e.hasTokens = err == nil && tokens[0] != nil
	return ctx.Err()
}

// evaluate sends requests in one call.
func (e *exam) evaluate(ctx context.Context, requests ...infer.Request) ([]infer.Result, error) {
	results, err := e.model.Evaluate(ctx, requests)
	if err == nil && len(results) != len(requests) {
		err = fmt.Errorf("the backend gave %d results for %d requests", len(results), len(requests))
	}
	return results, err
}

// tokenize needs no inference. A text that the backend refuses has nil tokens.
func (e *exam) tokenize(ctx context.Context, texts ...string) ([][]int32, error) {
	requests := make([]infer.Request, len(texts))
	for i, text := range texts {
		requests[i].Prompt = text
	}
	results, err := e.evaluate(ctx, requests...)
	if err != nil {
		return nil, err
	}
	tokens := make([][]int32, len(texts))
	for i, result := range results {
		if result.Error == nil && len(result.Tokens) > 0 {
			tokens[i] = result.Tokens
		}
	}
	return tokens, nil
}

// example is the question behind the checks that need only one.
var example = task.Item{
	ID: "example", Context: "Ann and Bo met at noon.", Question: "Who was late?",
	Options: []string{"Ann", "Bo", "Unknown"},
	Correct: 2, Unknown: 2, Target: task.None, Side: task.None,
}

// bind binds a harness for the sake of its prompts, whether or not the backend can run it.
func (e *exam) bind(
	ctx context.Context, to harness.Target, method string, settings ...harness.Setting,
) (*harness.Harness, error) {
	recipe, err := harness.New(method, settings...)
	if err != nil {
		return nil, err
	}
	to.Model = e.Model
	to.Model.Can = infer.Abilities{Score: true, Generate: true}
	return recipe.Bind(ctx, to)
}

// request returns the first request that a harness would make about item.
func (e *exam) request(
	ctx context.Context, item task.Item, method, template string, settings ...harness.Setting,
) (infer.Request, error) {
	h, err := e.bind(ctx, harness.Target{Item: item}, method, append(settings, harness.Set("template", template))...)
	if err != nil {
		return infer.Request{}, err
	}
	first, err := runner.Question{Harness: h, Item: item}.FirstRequests(ctx)
	if err != nil {
		return infer.Request{}, err
	}
	return first[0][0], nil
}
