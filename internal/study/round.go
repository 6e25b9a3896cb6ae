package study

import (
	"context"
	"fmt"
	"time"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/store"
)

const saveEvery = 2 * time.Second

// A call gathers distinct requests, each with the attempts that wait for it.
type call struct {
	requests []infer.Request
	waiting  [][]waiter
	byKey    map[string]int
}

// A waiter wants a result as its attempt's results[slot], or only wants states saved.
type waiter struct {
	*attempt
	slot int
}

func (c *call) add(key string, request infer.Request, w waiter) {
	i, ok := c.byKey[key]
	if !ok {
		i = len(c.requests)
		c.byKey[key] = i
		c.requests, c.waiting = append(c.requests, request), append(c.waiting, nil)
	}
	c.waiting[i] = append(c.waiting[i], w)
	w.awaited++
}

// round serves every waiting attempt, from the store or else from the model.
func (r *runner) round(ctx context.Context) error {
	attempts := r.asking
	r.asking = nil
	c := call{byKey: map[string]int{}}
	if err := r.addRequests(&c, attempts); err != nil {
		return err
	}
	if err := r.addCaptures(&c, attempts); err != nil {
		return err
	}
	for _, a := range attempts {
		if a.awaited == 0 {
			if err := r.advance(a); err != nil {
				return err
			}
		}
	}
	if len(c.requests) == 0 {
		return nil
	}
	return r.evaluate(ctx, &c)
}

func (r *runner) addRequests(c *call, attempts []*attempt) error {
	var keys []string
	for _, a := range attempts {
		keys = append(keys, a.askedKeys()...)
	}
	stored, err := r.run.Exchanges(keys)
	if err != nil {
		return err
	}
	for _, a := range attempts {
		for slot, key := range a.askedKeys() {
			if e, ok := stored[key]; ok && e.Result.Error == nil {
				a.results[slot] = e.Result
			} else {
				c.add(key, a.requests[slot], waiter{a, slot})
			}
		}
	}
	return nil
}

// addCaptures asks for the states of each attempt's first prompt. They are
// requests of their own, which cost nothing beside one with the same prompt, so
// that states can be added to a finished run without touching its answers.
func (r *runner) addCaptures(c *call, attempts []*attempt) error {
	if !r.capture || !attempts[0].isFirstStep() {
		return nil
	}
	prompts := make([]string, len(attempts))
	for i, a := range attempts {
		prompts[i] = a.requests[0].Prompt
	}
	captured, err := r.run.Captured(prompts)
	if err != nil {
		return err
	}
	for i, a := range attempts {
		if !captured[i] {
			request := infer.Request{Prompt: prompts[i], Capture: &infer.Capture{}}
			c.add(store.Key(request), request, waiter{attempt: a})
		}
	}
	return nil
}

// evaluate sends a call, and saves its results as they arrive.
func (r *runner) evaluate(ctx context.Context, c *call) error {
	type arrival struct {
		index  int
		result infer.Result
	}
	ctx, cancel := context.WithCancel(ctx)
	arrivals := make(chan arrival, 256)
	var streamErr error
	go func() {
		defer close(arrivals)
		streamErr = infer.Stream(ctx, r.backend, c.requests, func(i int, result infer.Result) error {
			arrivals <- arrival{i, result}
			return nil
		})
	}()
	defer func() {
		cancel()
		for range arrivals { //nolint:revive // drained, so that the stream can end
		}
	}()

	ticker := time.NewTicker(saveEvery)
	defer ticker.Stop()
	for missing := len(c.requests); ; {
		var err error
		select {
		case <-ticker.C:
			err = r.save()
		case a, more := <-arrivals:
			if !more && streamErr == nil && missing != 0 {
				return fmt.Errorf("the backend left %d of %d requests unanswered", missing, len(c.requests))
			}
			if !more {
				return streamErr
			}
			missing--
			err = r.deliver(c.requests[a.index], a.result, c.waiting[a.index])
		}
		if err != nil {
			return err
		}
	}
}

func (r *runner) deliver(request infer.Request, result infer.Result, waiting []waiter) error {
	if result.Error == nil && len(result.LogProbs) != len(request.Continuations) {
		return fmt.Errorf("the backend scored %d continuations of %d", len(result.LogProbs), len(request.Continuations))
	}
	if request.Capture == nil {
		r.unsaved.Exchanges = append(r.unsaved.Exchanges, store.Exchange{Request: request, Result: result})
	} else {
		result.Usage.Requested = 0 // the prompt's other request has counted it
		if result.Error == nil {
			r.unsaved.States = append(r.unsaved.States, store.State{Prompt: request.Prompt, Layers: result.States})
		}
	}
	r.tally.Usage.Add(result.Usage)

	for _, w := range waiting {
		if result.Error != nil {
			w.failure = result.Error
		} else if request.Capture == nil {
			w.results[w.slot] = result
		}
		if w.awaited--; w.awaited == 0 {
			if err := r.advance(w.attempt); err != nil {
				return err
			}
		}
	}
	return nil
}
