package plan

import (
	"context"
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

// measureSpeed times the run's first requests on the model: reading alone, and
// then generation. Small batches are slow, so it errs on the long side.
func measureSpeed(ctx context.Context, c *counter, budget time.Duration) (s speed, err error) {
	began := time.Now()
	if s.read, err = timeReading(ctx, c, budget.Seconds()/3); err != nil {
		return s, err
	}
	if err := s.timeGeneration(ctx, c, (budget - time.Since(began)).Seconds()); err != nil {
		return s, err
	}
	s.took = time.Since(began)
	return s, nil
}

// timeReading keeps the last of a few ever larger calls. The first pays for
// whatever the backend sets up.
func timeReading(ctx context.Context, c *counter, seconds float64) (perToken float64, err error) {
	requests := slices.Clone(c.opening)
	for i, request := range requests {
		if request.Generate != nil {
			oneToken := *request.Generate
			oneToken.MaxTokens = 1
			requests[i].Generate = &oneToken
		}
	}
	for n, warm := 1, false; ; warm = true {
		call, err := timeCall(ctx, c, requests[:n])
		if err != nil {
			return 0, err
		}
		if warm && (call.seconds > seconds/3 || n == len(requests)) {
			return call.seconds / float64(max(1, call.read)), nil
		}
		n = min(len(requests), int(float64(n)*min(16, max(2, 0.7*seconds/call.seconds))))
	}
}

func (s *speed) timeGeneration(ctx context.Context, c *counter, seconds float64) error {
	const fewest, most = 4, 256
	generating := slices.DeleteFunc(slices.Clone(c.opening), func(r infer.Request) bool { return r.Generate == nil })
	if len(generating) == 0 {
		return nil
	}
	n, limit := 0, 0
	for ; n < min(most, len(generating)) && (n < fewest || seconds > 0); n++ {
		limit += generating[n].Generate.MaxTokens
		seconds -= s.read * float64(len(generating[n].Prompt)/bytesPerToken/2+generating[n].Generate.MaxTokens)
	}
	call, err := timeCall(ctx, c, generating[:n])
	s.replyShare = min(1, float64(call.generated)/float64(limit))
	// Where replies are short, the difference is mostly noise, and no token is
	// generated faster than it is read.
	s.generated = max(s.read, (call.seconds-s.read*float64(call.read))/float64(max(1, call.generated)))
	return err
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
		if result.Usage.Generated == 0 {
			result.Usage.Generated = len(guessTokens(result.Text))
		}
		call.generated += result.Usage.Generated
	}
	return call, err
}
