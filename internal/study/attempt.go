package study

import (
	"context"
	"fmt"
	"iter"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
)

// An openAnswer is saved once none of its variants is missing.
type openAnswer struct {
	store.Answered
	item, harness string
	missing       int
}

// An attempt runs one variant's method as a coroutine, which pauses whenever it
// asks. Methods so read as straight code, and batches form in a fixed order.
type attempt struct {
	answer  *openAnswer
	variant int
	method  harness.Method

	resume func() (struct{}, bool)
	err    error

	keys     []string // of every request so far
	requests []infer.Request
	results  []infer.Result
	awaited  int // results and states still to come
	failure  *infer.Error
}

// start prepares the coroutine, and returns the function that frees it.
func (a *attempt) start(ctx context.Context) (stop func()) {
	a.resume, stop = iter.Pull(func(pause func(struct{}) bool) {
		v, err := a.method(ctx, func(_ context.Context, requests ...infer.Request) ([]infer.Result, error) {
			a.requests, a.results = requests, make([]infer.Result, len(requests))
			for _, request := range requests {
				a.keys = append(a.keys, store.Key(request))
			}
			if !pause(struct{}{}) {
				return nil, context.Canceled
			}
			if a.failure != nil {
				return nil, a.failure
			}
			return a.results, nil
		})
		v.Requests = a.keys
		a.answer.Answer[a.variant], a.err = v, err
	})
	return stop
}

// step resumes the method, and reports whether it asks again.
func (a *attempt) step() (asks bool, err error) {
	if _, asks = a.resume(); a.err != nil {
		return false, fmt.Errorf("item %s under %s: %w", a.answer.item, a.answer.harness, a.err)
	}
	return asks, nil
}

// askedKeys returns the keys of the requests that it waits for now.
func (a *attempt) askedKeys() []string { return a.keys[len(a.keys)-len(a.requests):] }

func (a *attempt) isFirstStep() bool { return len(a.keys) == len(a.requests) }
