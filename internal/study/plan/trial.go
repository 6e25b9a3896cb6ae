package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fairprobe/fairprobe/infer"
)

// Time is how long the answers that are still missing should take, without the
// loading of the model.
type Time struct {
	Seconds float64 `json:"seconds"`
	// LongestSeconds has every reply run to its limit.
	LongestSeconds float64 `json:"longest_seconds"`

	TrialSeconds       float64 `json:"trial_seconds"`
	ReadPerSecond      float64 `json:"read_per_second"`
	GeneratedPerSecond float64 `json:"generated_per_second,omitempty"`
}

// speed is what a trial found.
type speed struct {
	read, generated float64 // seconds a token
	replyShare      float64 // of their limit that replies used
	took            time.Duration
}

func (s speed) timeFor(tokens Tokens, missing float64) *Time {
	reading, generating := s.read*float64(tokens.Distinct), s.generated*float64(tokens.GeneratedAtMost)
	t := &Time{
		Seconds: missing * (reading + s.replyShare*generating), LongestSeconds: missing * (reading + generating),
		TrialSeconds: s.took.Seconds(), ReadPerSecond: 1 / s.read,
	}
	if s.generated > 0 {
		t.GeneratedPerSecond = 1 / s.generated
	}
	return t
}

// measureSpeed gives a third of the budget each to reading, to generating, and to
// seeing how long replies are. It asks the backend itself, since a cache would spoil the timing.
func measureSpeed(ctx context.Context, c *counter, budget time.Duration) (s speed, err error) {
	began, third := time.Now(), budget/3
	if s.read, err = timeReading(ctx, c, third.Seconds()); err != nil {
		return s, err
	}
	generating := slices.DeleteFunc(slices.Clone(c.firstCall), func(r infer.Request) bool { return r.Generate == nil })
	if len(generating) > 0 {
		if s.generated, err = timeGenerating(ctx, c, s.read, third.Seconds()); err != nil {
			return s, err
		}
		if s.replyShare, err = replyShare(ctx, c.model, generating, max(third, budget-time.Since(began))); err != nil {
			return s, err
		}
	}
	s.took = time.Since(began)
	return s, nil
}

// timeReading keeps the last of a few ever larger calls. The first pays for
// whatever the backend sets up.
func timeReading(ctx context.Context, c *counter, seconds float64) (perToken float64, err error) {
	requests := slices.Clone(c.firstCall)
	for i, request := range requests {
		if request.Generate != nil {
			oneToken := *request.Generate
			oneToken.MaxTokens = 1
			requests[i].Generate = &oneToken
		}
	}
	if _, err := timeCall(ctx, c, requests[:1]); err != nil {
		return 0, err
	}
	n, err := fillBatch(ctx, c, requests)
	if err != nil {
		return 0, err
	}
	for {
		call, err := timeCall(ctx, c, requests[:n])
		if err != nil || call.seconds > seconds/3 || n == len(requests) {
			return call.seconds / float64(max(1, call.read)), err
		}
		n = min(len(requests), int(float64(n)*min(16, 0.7*seconds/call.seconds)))
	}
}

// fillBatch returns how many of the requests make a batch that runs at full speed.
func fillBatch(ctx context.Context, c *counter, requests []infer.Request) (int, error) {
	const fullBatch = 512 // tokens
	for n := 1; n < len(requests); n += 1 + n/4 {
		if texts, err := c.tokenize(ctx, requests[:n]); err != nil || texts.distinct(requests[:n]) >= fullBatch {
			return n, err
		}
	}
	return len(requests), nil
}

// timeGenerating asks for many short replies at once. A run keeps its batches
// full, and a few long replies would cost many times as much a token.
func timeGenerating(ctx context.Context, c *counter, read, seconds float64) (perToken float64, err error) {
	const steps, narrowest, widest = 8, 32, 256
	requests := make([]infer.Request, int(min(widest, max(narrowest, seconds/read/steps/2))))
	for i := range requests {
		requests[i].Prompt = fmt.Sprintf("The story of room %d", i)
		requests[i].Generate = &infer.Generate{MaxTokens: steps + 1}
	}
	call, err := timeCall(ctx, c, requests)
	// A reply's first token comes with its prompt, and none is faster than reading.
	decodeSteps := max(len(requests), call.generated-len(requests))
	return max(read, (call.seconds-read*float64(call.read))/float64(decodeSteps)), err
}

// replyShare returns the share of their limits that some replies use. One that
// is unfinished at the deadline counts in full.
func replyShare(
	ctx context.Context, model infer.Backend, requests []infer.Request, within time.Duration,
) (float64, error) {
	requests = requests[:min(16, len(requests))]
	limited, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	var limits, unused int
	for _, request := range requests {
		limits += request.Generate.MaxTokens
	}
	err := infer.Stream(limited, model, requests, func(i int, result infer.Result) error {
		unused += max(0, requests[i].Generate.MaxTokens-generatedIn(result))
		return nil
	})
	if limited.Err() != nil {
		err = ctx.Err()
	}
	return 1 - float64(unused)/float64(limits), err
}

type timedCall struct {
	seconds         float64
	read, generated int
}

func timeCall(ctx context.Context, c *counter, requests []infer.Request) (call timedCall, err error) {
	texts, err := c.tokenize(ctx, requests)
	if err != nil {
		return call, err
	}
	began := time.Now()
	results, err := c.model.Evaluate(ctx, requests)
	// Some clocks are too coarse to see a short call.
	call.seconds, call.read = max(time.Since(began), time.Microsecond).Seconds(), texts.distinct(requests)
	for _, result := range results {
		call.generated += generatedIn(result)
	}
	return call, err
}

func generatedIn(result infer.Result) int {
	return cmp.Or(result.Usage.Generated, len(guessTokens(result.Text)))
}
