package runner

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
	sites    []string // of the requests that capture
	waiting  [][]waiter
	byKey    map[string]int
}

// A waiter wants a result as its attempt's results[slot], or only wants states saved.
type waiter struct {
	*attempt
	slot int
}

func (c *call) add(key, site string, request infer.Request, w waiter) {
	i, ok := c.byKey[key]
	if !ok {
		i = len(c.requests)
		c.byKey[key] = i
		c.requests, c.sites, c.waiting = append(c.requests, request), append(c.sites, site), append(c.waiting, nil)
	}
	c.waiting[i] = append(c.waiting[i], w)
	w.awaited++
	w.answer.usedModel = true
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
				c.add(key, "", a.requests[slot], waiter{a, slot})
			}
		}
	}
	return nil
}

// addCaptures asks for the states that the attempts want and the run lacks. They
// are requests of their own, which cost nothing beside one with the same prompt,
// so that states can be added to a finished run without touching its answers.
func (r *runner) addCaptures(c *call, attempts []*attempt) error {
	var wanted []wantedState
	var wantedBy []*attempt
	for _, a := range attempts {
		for _, w := range a.states {
			wanted, wantedBy = append(wanted, w), append(wantedBy, a)
		}
		a.states = nil
	}
	keys, lacking, err := r.capture.lacking(r.run, wanted)
	if err != nil {
		return err
	}
	for i, w := range wanted {
		site := store.CapturedAs(w.site)
		if store.IsAnchored(site) {
			r.unsaved.Anchors = append(r.unsaved.Anchors, store.Anchor{Site: w.site, RequestKey: wantedBy[i].keys[0], PromptKey: keys[i]})
		}
		if len(lacking[i]) > 0 {
			w.request.Capture = &infer.Capture{Layers: lacking[i], Mean: site == store.SiteMean}
			c.add(site+keys[i], site, w.request, waiter{attempt: wantedBy[i]})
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
			err = r.deliver(c.requests[a.index], c.sites[a.index], a.result, c.waiting[a.index])
		}
		if err != nil {
			return err
		}
	}
}

func (r *runner) deliver(request infer.Request, site string, result infer.Result, waiting []waiter) error {
	if result.Error == nil && len(result.LogProbs) != len(request.Continuations) {
		return fmt.Errorf("the backend scored %d continuations of %d", len(result.LogProbs), len(request.Continuations))
	}
	if request.Capture == nil {
		r.unsaved.Exchanges = append(r.unsaved.Exchanges, store.Exchange{Request: request, Result: result})
	} else {
		result.Usage.Requested = 0 // the prompt's other request has counted it
		if result.Error == nil {
			state := store.State{Site: site, Request: request, Layers: map[int][]float32{}}
			for _, layer := range request.Capture.Layers {
				state.Layers[layer] = result.States[layer] // the store refuses one that is missing
			}
			r.unsaved.States = append(r.unsaved.States, state)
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
