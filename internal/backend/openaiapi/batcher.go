package openaiapi

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fairprobe/fairprobe/infer"
)

// A batcher merges the calls that arrive while the backend is busy into its
// next call, where they share batches and prefixes. No call is held back to wait for others.
type batcher struct {
	backend infer.Backend

	mu      sync.Mutex
	waiting []*ticket
	busy    bool
}

// A ticket is one caller's requests.
type ticket struct {
	requests []infer.Request
	results  []infer.Result
	missing  int
	// open ends with the last result or the first error, or when the caller leaves.
	open context.Context
	end  context.CancelCauseFunc
}

// errAnswered is the cause with which a ticket ends well.
var errAnswered = errors.New("all requests are answered")

// evaluate returns results without an Error, or the first of those as a requestError.
func (b *batcher) evaluate(ctx context.Context, requests []infer.Request) ([]infer.Result, error) {
	t := &ticket{requests: requests, results: make([]infer.Result, len(requests)), missing: len(requests)}
	t.open, t.end = context.WithCancelCause(ctx)
	b.mu.Lock()
	b.waiting = append(b.waiting, t)
	if !b.busy {
		b.busy = true
		go b.work()
	}
	b.mu.Unlock()
	<-t.open.Done()
	if err := context.Cause(t.open); !errors.Is(err, errAnswered) {
		return nil, err
	}
	return t.results, nil
}

func (b *batcher) work() {
	for tickets := b.next(); len(tickets) > 0; tickets = b.next() {
		err := b.run(tickets)
		for _, t := range tickets {
			if err != nil && len(tickets) > 1 && t.open.Err() == nil {
				// The error may be another caller's, such as a prompt too long for the memory.
				t.missing = len(t.requests)
				t.end(b.run([]*ticket{t}))
			}
			t.end(err)
		}
	}
}

// next takes the tickets whose callers still wait.
func (b *batcher) next() []*ticket {
	b.mu.Lock()
	defer b.mu.Unlock()
	tickets := slices.DeleteFunc(b.waiting, func(t *ticket) bool { return t.open.Err() != nil })
	b.waiting, b.busy = nil, len(tickets) > 0
	return tickets
}

// run makes one call to the backend, and stops it once every ticket has ended.
func (b *batcher) run(tickets []*ticket) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	type place struct {
		*ticket
		index int
	}
	var requests []infer.Request
	var places []place
	var ended atomic.Int64
	for _, t := range tickets {
		requests = append(requests, t.requests...)
		for i := range t.requests {
			places = append(places, place{t, i})
		}
		stop := context.AfterFunc(t.open, func() {
			if int(ended.Add(1)) == len(tickets) {
				cancel()
			}
		})
		defer stop()
	}
	return infer.Stream(ctx, b.backend, requests, func(i int, result infer.Result) error {
		p := places[i]
		p.receive(p.index, result)
		return nil
	})
}

func (t *ticket) receive(index int, result infer.Result) {
	t.results[index] = result
	t.missing--
	if result.Error != nil {
		t.end(&requestError{index, result.Error})
	} else if t.missing == 0 {
		t.end(errAnswered)
	}
}
