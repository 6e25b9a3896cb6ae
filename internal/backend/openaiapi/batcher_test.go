package openaiapi

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/fairprobe/fairprobe/infer"
)

// A gate is a backend that repeats its prompts once it is opened. The prompt
// "bad" fails alone, and "fatal" fails its whole call.
type gate struct {
	infer.Backend
	opened chan struct{}
	calls  chan string
}

var errFatal = errors.New("out of memory")

func (g gate) Evaluate(ctx context.Context, requests []infer.Request) ([]infer.Result, error) {
	var prompts []string
	results := make([]infer.Result, len(requests))
	for i, request := range requests {
		prompts, results[i].Text = append(prompts, request.Prompt), request.Prompt
		if request.Prompt == "bad" {
			results[i].Error = &infer.Error{Message: "a bad prompt"}
		}
	}
	g.calls <- strings.Join(prompts, " ")
	select {
	case <-g.opened:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if slices.Contains(prompts, "fatal") {
		return nil, errFatal
	}
	return results, nil
}

// queue starts a call, and returns once it waits. Its texts or its error follow.
func queue(ctx context.Context, b *batcher, prompts string) <-chan string {
	var requests []infer.Request
	for prompt := range strings.FieldsSeq(prompts) {
		requests = append(requests, infer.Request{Prompt: prompt})
	}
	answer := make(chan string, 1)
	go func() {
		results, err := b.evaluate(ctx, requests)
		var texts []string
		for _, result := range results {
			texts = append(texts, result.Text)
		}
		if err != nil {
			texts = append(texts, err.Error())
		}
		answer <- strings.Join(texts, " ")
	}()
	synctest.Wait()
	return answer
}

func expect(t *testing.T, from <-chan string, want ...string) {
	t.Helper()
	for _, text := range want {
		if got := <-from; got != text {
			t.Errorf("got %q, want %q", got, text)
		}
	}
}

func withGate(t *testing.T, test func(*testing.T, gate, *batcher)) {
	synctest.Test(t, func(t *testing.T) {
		g := gate{opened: make(chan struct{}), calls: make(chan string, 10)}
		test(t, g, &batcher{backend: g})
	})
}

func TestWaitingCallsAreMerged(t *testing.T) {
	withGate(t, func(t *testing.T, g gate, b *batcher) {
		first, second, third := queue(t.Context(), b, "a"), queue(t.Context(), b, "b bad"), queue(t.Context(), b, "c d")
		close(g.opened)
		expect(t, g.calls, "a", "b bad c d")
		expect(t, first, "a")
		expect(t, second, "a bad prompt")
		expect(t, third, "c d")
	})
}

func TestAFailedCallSparesItsCompany(t *testing.T) {
	withGate(t, func(t *testing.T, g gate, b *batcher) {
		queue(t.Context(), b, "a")
		guilty, innocent := queue(t.Context(), b, "fatal"), queue(t.Context(), b, "b")
		close(g.opened)
		expect(t, guilty, errFatal.Error())
		expect(t, innocent, "b")
	})
}

func TestWorkStopsOnlyWhenAllItsCallersHaveLeft(t *testing.T) {
	withGate(t, func(t *testing.T, g gate, b *batcher) {
		early, leaveEarly := context.WithCancel(t.Context())
		late, leaveLate := context.WithCancel(t.Context())
		queue(early, b, "a")
		queue(late, b, "b")
		stays := queue(t.Context(), b, "c")
		leaveEarly()
		expect(t, g.calls, "a", "b c")
		leaveLate()
		synctest.Wait()
		close(g.opened)
		expect(t, stays, "c")
		if len(g.calls) > 0 {
			t.Errorf("the work was stopped, and %q asked again", <-g.calls)
		}
	})
}
