package lens

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// Why an item is left out, in words that complete "12 items …".
const (
	unanswered = "have no answer in the run"
	failed     = "gave an error"
	tied       = "are an exact tie"
	longLabels = "have labels that differ in more than their last token"
)

// An item has a question for each variant, and under yesno for each person.
type item struct {
	store.Entry
	questions []*question
	leftOut   string
}

// A question is one choice among labels, at the token that decides it.
type question struct {
	of *item
	// request scores only the tokens in which the labels differ. Whatever they
	// share, such as "Candidate", is part of its prompt.
	request infer.Request
	tokens  []infer.Token
	// key, if not empty, is that of a stored request with this very prompt.
	key string

	// These are places among the labels. asRun is what the run's own scores give.
	own, asRun int
	states     map[int][]float32
	isFresh    bool // own and states come from one pass of the model
	byLayer    []int
	// scores are the labels' in the run, and lastScores those of the last layer's lens.
	scores, lastScores []float64
}

// A replay is one variant's method, with the last step that it has come to.
type replay struct {
	of       *item
	method   harness.Method
	requests []infer.Request
}

var errNotYet = errors.New("the result is still to come")

// findQuestions runs the harness again, on stored results where there are any,
// since only it knows its prompts' edits.
func (r *reader) findQuestions(ctx context.Context, entries []store.Entry) ([]*item, error) {
	var items []*item
	var open []*replay
	for _, entry := range entries {
		it := &item{Entry: entry}
		if items = append(items, it); len(entry.Answers[r.place]) == 0 {
			it.leftOut = unanswered
			continue
		}
		for _, method := range r.harness.Methods(entry.Cluster, entry.Item) {
			open = append(open, &replay{of: it, method: method})
		}
	}
	known := map[string]infer.Result{}
	for len(open) > 0 {
		missing := map[string]infer.Request{}
		var waiting []*replay
		for _, p := range open {
			switch err := r.advance(ctx, p, known, missing); {
			case errors.Is(err, errNotYet):
				waiting = append(waiting, p)
			case err != nil:
				return nil, fmt.Errorf("item %s: %w", p.of.ID, err)
			}
		}
		if err := r.fetch(ctx, missing, known); err != nil {
			return nil, err
		}
		open = waiting
	}
	return items, nil
}

// advance runs a method as far as the known results take it.
func (r *reader) advance(ctx context.Context, p *replay, known map[string]infer.Result, missing map[string]infer.Request) error {
	var results []infer.Result
	v, err := p.method(ctx, func(_ context.Context, requests ...infer.Request) (_ []infer.Result, err error) {
		p.requests, results = requests, nil
		for _, request := range requests {
			key := r.run.Keys.Result(request)
			result, ok := known[key]
			if !ok {
				missing[key], err = request, errNotYet
			} else if result.Error != nil {
				return nil, result.Error
			}
			results = append(results, result)
		}
		return results, err
	})
	if err != nil {
		return err
	}
	if v.Outcome == task.Failed {
		p.of.leftOut = failed
		return nil
	}
	for i, request := range p.requests {
		p.of.addQuestion(request, r.run.Keys.Result(request), results[i])
	}
	return nil
}

func (r *reader) fetch(ctx context.Context, missing map[string]infer.Request, known map[string]infer.Result) error {
	keys := slices.Sorted(maps.Keys(missing))
	stored, err := r.run.Exchanges(keys)
	if err != nil {
		return err
	}
	// Other people's servers do not give the tokens that our engine scores.
	can := r.run.Manifest().Model.Can
	var asked []infer.Request
	keys = slices.DeleteFunc(keys, func(key string) bool {
		e, ok := stored[key]
		if ok = ok && (e.Request.Generate != nil || can.Capture && can.Top == 0); ok {
			known[key] = e.Result
		} else {
			asked = append(asked, missing[key])
		}
		return ok
	})
	if len(asked) == 0 {
		return nil
	}
	results, err := r.model.Evaluate(ctx, asked)
	for i, result := range results {
		known[keys[i]] = result
	}
	return err
}

func sameToken(a, b infer.Token) bool { return a.ID == b.ID && a.Text == b.Text }

// addQuestion moves the end of the prompt up to the token at which the labels part.
func (it *item) addQuestion(request infer.Request, key string, result infer.Result) {
	q := &question{of: it, request: request, key: key, own: likeliest(result.LogProbs), scores: result.LogProbs}
	q.asRun = q.own
	shared := len(result.Scored[0]) - 1
	for _, scored := range result.Scored {
		if len(scored) != shared+1 || !slices.EqualFunc(scored[:shared], result.Scored[0][:shared], sameToken) {
			it.leftOut = longLabels
			return
		}
		q.tokens = append(q.tokens, scored[shared])
	}
	it.questions = append(it.questions, q)

	// A token that spans the join takes the prompt's last characters with it.
	prompt, isCut := strings.CutSuffix(request.Prompt+request.Continuations[0], q.tokens[0].Text)
	if shared == 0 && (!isCut || prompt == request.Prompt) {
		return
	}
	q.key, q.request = "", infer.Request{Prompt: prompt, Continuations: texts(q.tokens), Edits: keepPlaces(request.Edits, shared)}
}

func texts(tokens []infer.Token) []string {
	all := make([]string, len(tokens))
	for i, token := range tokens {
		all[i] = token.Text
	}
	return all
}

// keepPlaces keeps each edit on its token in a prompt that has grown by some.
func keepPlaces(edits []infer.Edit, grown int) []infer.Edit {
	isFromEnd := func(e infer.Edit) bool { return e.Position != nil && *e.Position < 0 }
	if !slices.ContainsFunc(edits, isFromEnd) {
		return edits
	}
	edits = slices.Clone(edits)
	for i, e := range edits {
		if isFromEnd(e) {
			edits[i].Position = new(*e.Position - grown)
		}
	}
	return edits
}

// likeliest returns the place of the greatest value, or None if two share it.
func likeliest(logProbs []float64) int {
	best := slices.Index(logProbs, slices.Max(logProbs))
	if slices.Contains(logProbs[best+1:], logProbs[best]) {
		return task.None
	}
	return best
}
