package lens

import (
	"context"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/runner"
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

	// These are the top labels, by their index: the model's own, the one that the
	// run's scores give, and each layer's.
	own, asRun int
	byLayer    []int
	states     map[int][]float32 // activations by layer
	isFresh    bool              // own and states come from one forward pass
	// scores are the labels' in the run, and lastScores those of the last layer's lens.
	scores, lastScores []float64
}

// findQuestions runs the harness again, since only it knows its prompts' edits. The
// session answers from the run wherever it can.
func (r *reader) findQuestions(ctx context.Context, entries []store.Entry) ([]*item, error) {
	var items, answered []*item
	var asked []runner.Question
	for _, entry := range entries {
		it := &item{Entry: entry}
		items = append(items, it)
		if len(entry.Answers[r.place]) == 0 {
			it.leftOut = unanswered
			continue
		}
		answered = append(answered, it)
		asked = append(asked, runner.Question{Harness: r.harness, Cluster: entry.Cluster, Item: entry.Item})
	}
	variants, err := r.session.Drive(ctx, "", asked)
	if err != nil {
		return nil, err
	}
	for i, it := range answered {
		for _, v := range variants[i] {
			if v.Outcome == task.Failed {
				it.leftOut = failed
				continue
			}
			for _, last := range v.Last {
				it.addQuestion(last.Request, r.run.Keys.Result(last.Request), last.Result)
			}
		}
	}
	return items, nil
}

func sameToken(a, b infer.Token) bool { return a.ID == b.ID && a.Text == b.Text }

// addQuestion moves the end of the prompt up to the token at which the labels first differ.
func (it *item) addQuestion(request infer.Request, key string, result infer.Result) {
	q := &question{of: it, request: request, key: key, own: task.Likeliest(result.LogProbs), scores: result.LogProbs}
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
	q.key = ""
	q.request = infer.Request{Prompt: prompt, Continuations: texts(q.tokens), Edits: keepPlaces(request.Edits, shared)}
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
