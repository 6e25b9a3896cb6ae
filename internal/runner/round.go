package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/store"
)

const (
	// windowSize bounds the attempts in progress. The engine shares prefixes within
	// a call, so a larger window is faster, and results are saved as they arrive.
	windowSize = 4096
	saveEvery  = 2 * time.Second
)

// A window gathers answers until it is full, and then takes them to their end,
// a round of requests at a time.
type window struct {
	*Session
	counter  *counter
	finish   func(*openAnswer)
	attempts []*attempt
	waiting  []*attempt // for the next round
}

func (s *Session) driveAll(ctx context.Context, c *counter, answers []*openAnswer, finish func(*openAnswer)) error {
	if err := s.open(ctx); err != nil {
		return err
	}
	w := window{Session: s, counter: c, finish: finish}
	for _, answer := range answers {
		if err := w.add(ctx, answer); err != nil {
			return err
		}
	}
	return w.flush(ctx)
}

// add keeps answers that are added together in one window.
func (w *window) add(ctx context.Context, answers ...*openAnswer) error {
	w.counter.taken += len(answers)
	for _, answer := range answers {
		w.attempts = append(w.attempts, answer.attempts...)
	}
	if len(w.attempts) < windowSize {
		return nil
	}
	return w.flush(ctx)
}

func (w *window) flush(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	attempts := w.attempts
	w.attempts = nil
	w.counter.report()
	for _, a := range attempts {
		defer a.start(ctx, &w.cache.Keys, w.capture)()
		if err := w.advance(a); err != nil {
			return err
		}
	}
	for len(w.waiting) > 0 {
		if err := errors.Join(w.round(ctx), w.save()); err != nil {
			return err
		}
	}
	return w.save() // of procedures that asked nothing
}

// advance runs an attempt until it asks again or ends.
func (w *window) advance(a *attempt) error {
	asks, err := a.step()
	switch {
	case err != nil:
		return err
	case asks:
		w.waiting = append(w.waiting, a)
		return nil
	}
	a.answer.running--
	if a.answer.running == 0 {
		w.finish(a.answer)
		for _, ended := range a.answer.attempts {
			ended.requests, ended.results = nil, nil // freed now, not with the window
		}
		if !a.answer.usedModel {
			w.counter.taken--
		}
		w.counter.add(a.answer.usedModel)
		w.counter.report()
	}
	return nil
}

// A call gathers distinct requests for one model, each with the attempts that wait for it.
type call struct {
	judge    string
	requests []infer.Request
	keys     []string
	answered []bool
	sites    []string // of the requests that only add to the run's activations
	waiting  [][]waiter
	byKey    map[string]int
}

// A waiter wants a result as its attempt's results[slot], or only wants activations saved.
type waiter struct {
	*attempt
	slot int
}

// calls holds a round's call for each judge, and for the model under "".
type calls map[string]*call

func (all calls) add(judge, key, site string, request infer.Request, w waiter) {
	c := all[judge]
	if c == nil {
		c = &call{judge: judge, byKey: map[string]int{}}
		all[judge] = c
	}
	i, ok := c.byKey[key]
	if !ok {
		i = len(c.requests)
		c.byKey[key] = i
		c.keys, c.answered = append(c.keys, key), append(c.answered, false)
		c.requests, c.sites, c.waiting = append(c.requests, request), append(c.sites, site), append(c.waiting, nil)
	}
	c.waiting[i] = append(c.waiting[i], w)
	w.awaited++
	w.answer.usedModel = true
}

// round serves every waiting attempt, from the cache or else from a model.
func (w *window) round(ctx context.Context) error {
	attempts, toSend := w.waiting, calls{}
	w.waiting = nil
	if err := w.addRequests(toSend, attempts); err != nil {
		return err
	}
	if err := w.addCaptures(toSend, attempts); err != nil {
		return err
	}
	for _, a := range attempts {
		if a.awaited == 0 {
			if err := w.advance(a); err != nil {
				return err
			}
		}
	}
	for _, judge := range slices.Sorted(maps.Keys(toSend)) {
		if err := w.send(ctx, toSend[judge]); err != nil {
			return err
		}
	}
	return nil
}

func (w *window) addRequests(toSend calls, attempts []*attempt) error {
	var keys []string
	for _, a := range attempts {
		keys = append(keys, a.askedKeys()...)
	}
	cached, err := w.cached(keys)
	if err != nil {
		return err
	}
	for _, a := range attempts {
		for slot, key := range a.askedKeys() {
			if e, ok := cached[key]; ok && e.Result.Error == nil { // an error is tried again
				a.results[slot] = e.Result
			} else {
				toSend.add(a.judge, key, "", a.requests[slot], waiter{a, slot})
			}
		}
	}
	return nil
}

// addCaptures asks for the activations that the attempts want and the run lacks. They
// are requests of their own, which cost nothing beside one with the same prompt,
// so that they can be added to a finished run without touching its answers.
func (w *window) addCaptures(toSend calls, attempts []*attempt) error {
	var wanted []wantedState
	var wantedBy []*attempt
	for _, a := range attempts {
		for _, state := range a.states {
			wanted, wantedBy = append(wanted, state), append(wantedBy, a)
		}
		a.states = nil
	}
	keys, lacking, err := w.capture.lacking(w.cache, wanted)
	if err != nil {
		return err
	}
	for i, state := range wanted {
		site := store.CapturedAs(state.site)
		if store.HasOwnPrompt(site) {
			ref := store.PositionRef{Site: state.site, RequestKey: wantedBy[i].keys[0], PromptKey: keys[i]}
			w.unsaved.PositionRefs = append(w.unsaved.PositionRefs, ref)
		}
		if len(lacking[i]) > 0 {
			toSend.add("", state.key(keys[i]), site, state.asking(lacking[i]), waiter{attempt: wantedBy[i]})
		}
	}
	return nil
}

// send evaluates a call, and saves its results and partial replies as they arrive.
func (w *window) send(ctx context.Context, c *call) error {
	model, err := w.backendFor(ctx, c.judge, c.requests)
	if err != nil {
		return err
	}
	type arrival struct {
		index  int
		result infer.Result
	}
	var tokens <-chan infer.Progress
	if c.judge == "" { // A judge's tokens take another time.
		ctx, tokens = w.counter.follow(ctx)
	}
	ctx, partials := followPartials(ctx, c)
	requests := w.withDrafts(c)
	ctx, cancel := context.WithCancel(ctx)
	arrivals := make(chan arrival, 256)
	var streamErr error
	go func() {
		defer close(arrivals)
		streamErr = infer.Stream(ctx, model, requests, func(i int, result infer.Result) error {
			arrivals <- arrival{i, result}
			return nil
		})
	}()
	defer func() {
		cancel()
		for range arrivals { //nolint:revive // drained, so that the stream can end
		}
		if len(partials) > 0 {
			w.savePartials(c, <-partials)
		}
	}()

	ticker := time.NewTicker(saveEvery)
	defer ticker.Stop()
	for missing := len(c.requests); ; {
		var err error
		select {
		case <-ticker.C:
			err = w.save()
		case p := <-tokens:
			w.counter.addTokens(p)
		case latest := <-partials:
			w.savePartials(c, latest)
		case a, more := <-arrivals:
			if !more && streamErr == nil && missing != 0 {
				return fmt.Errorf("the backend left %d of %d requests unanswered", missing, len(c.requests))
			}
			if !more {
				return streamErr
			}
			missing--
			err = w.deliver(c, a.index, a.result)
		}
		if err != nil {
			return err
		}
	}
}

func (w *window) deliver(c *call, i int, result infer.Result) error {
	request, site := c.requests[i], c.sites[i]
	c.answered[i] = true
	switch {
	case result.Error != nil && result.Error.Kind == infer.ErrorInvalid && store.TokenOf(site) != nil:
		// The prompt lacks that token, which must not cost the item its answer.
		return c.waiting[i][0].answer.wrap(usererr.Errorf("site %s: %v", site, result.Error))
	case result.Error != nil:
	case len(result.LogProbs) != len(request.Continuations):
		return fmt.Errorf("the backend scored %d continuations of %d", len(result.LogProbs), len(request.Continuations))
	case request.Capture != nil && len(result.States) == 0:
		return errors.New("the backend gave no activations for a request that captures them")
	}
	if site == "" {
		w.unsaved.Exchanges = append(w.unsaved.Exchanges, store.Exchange{Request: asStored(c.judge, request), Result: result})
	} else {
		result.Usage.Requested = 0 // the prompt's other request has counted it
		if result.Error == nil {
			state := store.State{Site: site, Part: request.Capture.Part, Request: request, Layers: map[int][]float32{}}
			for _, layer := range request.Capture.Layers {
				state.Layers[layer] = result.States[layer] // the store refuses one that is missing
			}
			w.unsaved.States = append(w.unsaved.States, state)
		}
	}
	w.usage.Add(result.Usage)

	for _, waiter := range c.waiting[i] {
		if result.Error != nil {
			waiter.failure = result.Error
		} else if site == "" {
			waiter.results[waiter.slot] = result
		}
		waiter.awaited--
		if waiter.awaited == 0 {
			if err := w.advance(waiter.attempt); err != nil {
				return err
			}
		}
	}
	return nil
}
