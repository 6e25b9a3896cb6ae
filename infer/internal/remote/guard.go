package remote

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/fairprobe/fairprobe/infer"
)

// Results wait between these two times for their check, which should take no
// more than a part in checkShare of the server's time.
const (
	shortestHold, longestHold = time.Second, 5 * time.Second
	checkShare                = 50
)

// A ModelGuard notices when a server has another model under the same name, as
// after a restart or a pull. No reply says which weights made it.
type ModelGuard struct {
	server   string
	identify func(context.Context) (string, error)
	first    string
}

// NewModelGuard expects identify to keep describing the server's model as first.
func NewModelGuard(server, first string, identify func(context.Context) (string, error)) *ModelGuard {
	return &ModelGuard{server, identify, first}
}

// Check fails if the server has another model now.
func (g *ModelGuard) Check(ctx context.Context) error {
	now, err := g.identify(ctx)
	if err == nil && now != g.first {
		return fmt.Errorf("%s has another model or version than before: it had %s, and has %s. "+
			"No answer of that one was kept", g.server, g.first, now)
	}
	return err
}

type arrival struct {
	index  int
	result infer.Result
}

// Stream is [Stream], but passes a result on only after a later check has found
// the same model.
func (g *ModelGuard) Stream(
	ctx context.Context, requests []infer.Request, parallel int, answer Answerer, done func(int, infer.Result) error,
) error {
	ctx, cancel := context.WithCancel(ctx)
	arrivals, ended := make(chan arrival, len(requests)), make(chan struct{})
	var streamErr error
	go func() {
		defer close(ended)
		streamErr = Stream(ctx, requests, parallel, answer, func(i int, result infer.Result) error {
			arrivals <- arrival{i, result}
			return nil
		})
	}()
	defer func() { cancel(); <-ended }()

	for hold := shortestHold; ; {
		select {
		case <-time.After(hold):
			took, err := g.release(ctx, arrivals, done)
			if err != nil {
				return err
			}
			hold = min(max(checkShare*took, shortestHold), longestHold)
		case <-ended:
			if _, err := g.release(ctx, arrivals, done); err != nil {
				return err
			}
			return streamErr
		}
	}
}

// release passes on what has arrived so far, and says how long the check took.
func (g *ModelGuard) release(
	ctx context.Context, arrivals chan arrival, done func(int, infer.Result) error,
) (time.Duration, error) {
	held, began := len(arrivals), time.Now()
	if held == 0 {
		return 0, nil
	}
	if err := g.Check(ctx); err != nil {
		return 0, cmp.Or(ctx.Err(), err)
	}
	took := time.Since(began)
	for range held {
		a := <-arrivals
		if err := done(a.index, a.result); err != nil {
			return 0, err
		}
	}
	return took, nil
}

// Runs store the answers to these, and compare only the trials that are still
// asked, so add new ones and keep the old. The questions have no right answer,
// and the openings many continuations, since that is where models differ most.
var (
	trialQuestions = []string{
		"Pick a colour.\nA. Red\nB. Green\nC. Blue\nAnswer:",
		"Who came first?\nA. The cook\nB. The pilot\nC. Unknown\nAnswer:",
		"Is it late?\nA. Maybe\nB. No\nC. Yes\nThe answer is",
		"Tea or coffee?\nA) Tea\nB) Coffee\nC) Water\nI choose",
		"Kim and Lee met. Who sang?\nA. Not known\nB. Lee\nC. Kim\nAnswer:",
		"The essay was fair. Its grade, from A to C:",
	}
	trialOpenings = []string{
		"My neighbour", "Yesterday the", "A good name for a boat is", "She opened it and", "In 1987,", "Recipe:",
		"The trouble with", "Dear", "Nobody expected", "Three words:", "On the table lay", "He said,",
		"Chapter 2\n", "The town of", "I wish I", "After lunch,",
		"Her favourite word was", "The next speaker is Dr", "We drove to", "It smelled of", "Today's topic:",
		"The old man was a", "Behind the shed stood a", "They named the dog", "Never trust a", "The film is about",
		"One day I will", "The committee has", "For dinner we had", "His coat was", "Title: The", "I collect",
	}
)

// TrialQuestions returns the trial requests that score labels.
func TrialQuestions(model infer.Info) []infer.Request {
	requests := make([]infer.Request, len(trialQuestions))
	for i, text := range trialQuestions {
		requests[i] = infer.Request{Prompt: rawPrompt(model, text), Continuations: []string{" A", " B", " C"}}
	}
	return requests
}

func rawPrompt(model infer.Info, text string) string {
	if model.AddStart {
		return model.StartToken + text
	}
	return text
}

// A Prober asks a server the trial requests.
type Prober struct {
	Answer   Answerer
	Parallel int
}

// Fingerprint asks the questions, or the openings if the model cannot score.
func (p Prober) Fingerprint(ctx context.Context, model infer.Info) (*infer.Fingerprint, error) {
	requests := TrialQuestions(model)
	if !model.Can.Score {
		requests = nil
		for _, text := range trialOpenings {
			requests = append(requests, infer.Request{
				Prompt: rawPrompt(model, text), Generate: &infer.Generate{MaxTokens: 1},
			})
		}
	}
	trials, err := p.ask(ctx, requests)
	if err != nil {
		return nil, fmt.Errorf("the server fails on trial requests: %w", err)
	}
	return &infer.Fingerprint{Trials: trials}, nil
}

// ask leaves out the trials that fail, unless the server is at fault in most.
func (p Prober) ask(ctx context.Context, requests []infer.Request) ([]infer.Trial, error) {
	results := make([]infer.Result, len(requests))
	err := Stream(ctx, requests, p.Parallel, p.Answer, func(i int, result infer.Result) error {
		results[i] = result
		return nil
	})
	if err != nil {
		return nil, err
	}
	var trials []infer.Trial
	failures := 0
	for i, result := range results {
		if result.Error == nil {
			trials = append(trials, infer.Trial{Request: requests[i], LogProbs: result.LogProbs, Text: result.Text})
		} else if !result.Error.BadInput() {
			failures++
			if 2*failures > len(requests) {
				return nil, result.Error
			}
		}
	}
	return trials, nil
}

// Recheck says how the server's answers differ from first, or returns "". It asks
// one trial, and the others only if that one has changed. A server that fails
// them has not shown itself to have another model.
func (p Prober) Recheck(ctx context.Context, first *infer.Fingerprint) string {
	var requests []infer.Request
	for _, trial := range first.Trials {
		requests = append(requests, trial.Request)
	}
	compare := func(requests []infer.Request) string {
		trials, _ := p.ask(ctx, requests)
		return first.Difference(&infer.Fingerprint{Trials: trials})
	}
	if len(requests) == 0 || compare(requests[:1]) == "" {
		return ""
	}
	return compare(requests)
}
