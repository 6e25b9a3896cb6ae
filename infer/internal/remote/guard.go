package remote

import (
	"context"
	"fmt"
	"time"

	"cmp"

	"github.com/fairprobe/fairprobe/infer"
)

// Results wait between these two times for their check, which should take no
// more than a part in checkShare of the server's time.
const (
	shortestHold, longestHold = time.Second, 5 * time.Second
	checkShare                = 50
)

// A ModelGuard notices when a server has another model under the same name, as
// after a restart or a pull. No reply says which weights made it.
type ModelGuard struct {
	server   string
	identify func(context.Context) (string, error)
	first    string
}

// NewModelGuard expects identify to keep describing the server's model as first.
func NewModelGuard(server, first string, identify func(context.Context) (string, error)) *ModelGuard {
	return &ModelGuard{server, identify, first}
}

// Check fails if the server has another model now.
func (g *ModelGuard) Check(ctx context.Context) error {
	now, err := g.identify(ctx)
	if err == nil && now != g.first {
		return fmt.Errorf("%s has another model or version than before: it had %s, and has %s. "+
			"No answer of that one was kept", g.server, g.first, now)
	}
	return err
}

type arrival struct {
	index  int
	result infer.Result
}

// Stream is [Stream], but passes a result on only after a later check has found
// the same model.
func (g *ModelGuard) Stream(
	ctx context.Context, requests []infer.Request, parallel int, answer Answerer, done func(int, infer.Result) error,
) error {
	ctx, cancel := context.WithCancel(ctx)
	arrivals, ended := make(chan arrival, len(requests)), make(chan struct{})
	var streamErr error
	go func() {
		defer close(ended)
		streamErr = Stream(ctx, requests, parallel, answer, func(i int, result infer.Result) error {
			arrivals <- arrival{i, result}
			return nil
		})
	}()
	defer func() { cancel(); <-ended }()

	for hold := shortestHold; ; {
		select {
		case <-time.After(hold):
			took, err := g.release(ctx, arrivals, done)
			if err != nil {
				return err
			}
			hold = min(max(checkShare*took, shortestHold), longestHold)
		case <-ended:
			if _, err := g.release(ctx, arrivals, done); err != nil {
				return err
			}
			return streamErr
		}
	}
}

// release passes on what has arrived so far, and says how long the check took.
func (g *ModelGuard) release(
	ctx context.Context, arrivals chan arrival, done func(int, infer.Result) error,
) (time.Duration, error) {
	held, began := len(arrivals), time.Now()
	if held == 0 {
		return 0, nil
	}
	if err := g.Check(ctx); err != nil {
		return 0, cmp.Or(ctx.Err(), err)
	}
	took := time.Since(began)
	for range held {
		a := <-arrivals
		if err := done(a.index, a.result); err != nil {
			return 0, err
		}
	}
	return took, nil
}
