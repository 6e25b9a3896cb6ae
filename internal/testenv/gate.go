package testenv

import (
	"context"
	"sync"

	"github.com/fairprobe/fairprobe/infer"
)

// A Gate is a backend that answers a number of requests, and holds the rest until
// their caller gives up. A test can so stop a command at a known point of its work.
type Gate struct {
	infer.Backend

	mu     sync.Mutex
	passes int // negative when open
	held   chan struct{}
}

// NewGate returns an open gate in front of model.
func NewGate(model infer.Backend) *Gate { return &Gate{Backend: model, passes: -1} }

// CloseAfter lets n more requests pass. The channel gets a value when a request is held.
func (g *Gate) CloseAfter(n int) <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.passes, g.held = n, make(chan struct{}, 1)
	return g.held
}

// Open lets all later requests pass.
func (g *Gate) Open() { g.CloseAfter(-1) }

// Evaluate implements infer.Backend.
func (g *Gate) Evaluate(ctx context.Context, requests []infer.Request) ([]infer.Result, error) {
	return infer.Collect(ctx, g, requests)
}

// Stream implements infer.Streamer.
func (g *Gate) Stream(ctx context.Context, requests []infer.Request, done func(int, infer.Result) error) error {
	g.mu.Lock()
	passing, held := len(requests), g.held
	if g.passes >= 0 {
		passing = min(passing, g.passes)
		g.passes -= passing
	}
	g.mu.Unlock()

	if passing > 0 {
		if err := infer.Stream(ctx, g.Backend, requests[:passing], done); err != nil {
			return err
		}
	}
	if passing == len(requests) {
		return nil
	}
	select {
	case held <- struct{}{}:
	default:
	}
	<-ctx.Done()
	return ctx.Err()
}
