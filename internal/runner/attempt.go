package runner

import (
	"context"
	"fmt"
	"iter"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// An openAnswer is saved once none of its variants is missing.
type openAnswer struct {
	store.Answered
	item    task.Item
	harness *harness.Harness
	missing int
	// isStored marks an answer that is asked again only for its states. It is
	// not saved, since today's parser might read its reply otherwise.
	isStored  bool
	usedModel bool
}

// attempts makes room for the answer's variants, and returns the work for each.
func (o *openAnswer) attempts(cluster string) []*attempt {
	var all []*attempt
	for variant, method := range o.harness.Methods(cluster, o.item) {
		all = append(all, &attempt{answer: o, variant: variant, method: method})
	}
	o.Answer, o.missing = make(task.Answer, len(all)), len(all)
	return all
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
	states   []wantedState // to be asked for with the requests
	awaited  int           // results and states still to come
	failure  *infer.Error
}

// start prepares the coroutine, and returns the function that frees it.
func (a *attempt) start(ctx context.Context, keys *store.Keys, capture capturing) (stop func()) {
	a.resume, stop = iter.Pull(func(pause func(struct{}) bool) {
		v, err := a.method(ctx, func(_ context.Context, requests ...infer.Request) ([]infer.Result, error) {
			a.forgetFailure() // the method tries again in another way
			isFirst := len(a.keys) == 0 && len(requests) > 0
			a.requests, a.results = requests, make([]infer.Result, len(requests))
			for _, request := range requests {
				a.keys = append(a.keys, keys.Result(request))
			}
			if isFirst {
				a.states = capture.inPrompt(a.answer.harness, a.answer.item, a.variant, requests[0])
			}
			if !pause(struct{}{}) {
				return nil, context.Canceled
			}
			if a.failure != nil {
				return nil, a.failure
			}
			if isFirst {
				a.states = capture.afterReply(a.answer.harness, requests[0], a.results[0].Text)
			}
			return a.results, nil
		})
		if err == nil && v.Outcome != task.Failed {
			a.forgetFailure() // the method did without that step
		}
		v.Requests = a.keys
		a.answer.Answer[a.variant], a.err = v, err
		if err == nil && len(a.states) > 0 {
			a.requests = nil
			pause(struct{}{})
		}
	})
	return stop
}

func (a *attempt) forgetFailure() {
	if a.failure != nil {
		a.keys, a.failure = a.keys[:len(a.keys)-len(a.requests)], nil
	}
}

// step resumes the method, and reports whether it asks again.
func (a *attempt) step() (asks bool, err error) {
	if _, asks = a.resume(); a.err != nil {
		return false, fmt.Errorf("item %s under %s: %w", a.answer.item.ID, a.answer.harness.Name, a.err)
	}
	return asks, nil
}

// askedKeys returns the keys of the requests that it waits for now.
func (a *attempt) askedKeys() []string { return a.keys[len(a.keys)-len(a.requests):] }
