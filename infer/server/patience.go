package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/fairprobe/fairprobe/infer"
)

// A call may wait hours for its turn or its next result, so silence alone proves
// nothing. A client that sends this header gets blank lines while it waits.
const heartbeatHeader = "Fairprobe-Heartbeat"

// patience holds the times and counts that tests shorten.
type patience struct {
	heartbeat, silence       time.Duration
	info                     time.Duration // for the description of the model
	firstPause, longestPause time.Duration
	attempts                 int // in a row without a result
	// A server holds backlog bytes for a client, and then waits catchUp for it.
	backlog int64
	catchUp time.Duration
}

var standardPatience = patience{
	heartbeat: 15 * time.Second, silence: 2 * time.Minute, info: 2 * time.Minute,
	firstPause: time.Second, longestPause: 2 * time.Minute, attempts: 4,
	backlog: 64 << 20, catchUp: 10 * time.Second,
}

// A transient failure may pass if the call is repeated.
type transient struct {
	error
	retryAfter time.Duration // if the server named one
}

func (t transient) Unwrap() error { return t.error }

// persist repeats the requests that a broken call left unanswered, if Info has
// said which model is to answer them.
func (c *Client) persist(ctx context.Context, requests []infer.Request, done func(int, infer.Result) error) error {
	answered := make([]bool, len(requests))
	for tried, pause := 1, c.patience.firstPause; ; tried, pause = tried+1, 4*pause {
		open, places := unanswered(requests, answered)
		err := c.checkSameModel(ctx)
		if err == nil {
			err = c.stream(ctx, open, func(i int, result infer.Result) error {
				answered[places[i]], tried, pause = true, 1, c.patience.firstPause
				return done(places[i], result)
			})
		}
		failure, ok := errors.AsType[transient](err)
		if !ok || c.first.Load() == nil || tried >= c.patience.attempts || failure.retryAfter > c.patience.longestPause {
			return err
		}
		select {
		case <-time.After(max(pause, failure.retryAfter)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func unanswered(requests []infer.Request, answered []bool) (open []infer.Request, places []int) {
	for i, request := range requests {
		if !answered[i] {
			open, places = append(open, request), append(places, i)
		}
	}
	return open, places
}

// checkSameModel keeps a server that restarted with another model, within a call
// or between two, from answering. It also finds one that has frozen.
func (c *Client) checkSameModel(ctx context.Context) error {
	if c.first.Load() == nil || c.patience.info == 0 {
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, c.patience.info)
	defer cancel()
	now, err := c.Info(limited)
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		return transient{error: fmt.Errorf("server %s: no sign of life within %s", c.url, c.patience.info)}
	} else if err != nil {
		return err
	}
	first := *c.first.Load()
	if first.Device, first.Context = now.Device, now.Context; now != first {
		return fmt.Errorf("server %s came back with another model or other settings: it had %s, and has %s", c.url, first.Name, now.Name)
	}
	return nil
}

// A watchedBody gives up on a server that has promised heartbeats and sends none.
type watchedBody struct {
	io.ReadCloser
	silence time.Duration
}

func (b watchedBody) Read(p []byte) (int, error) {
	alarm := time.AfterFunc(b.silence, func() { _ = b.Close() })
	n, err := b.ReadCloser.Read(p)
	if !alarm.Stop() {
		return n, fmt.Errorf("no sign of life within %s", b.silence)
	}
	return n, err
}

// A flusher sends each line at once, between any heartbeats.
type flusher struct {
	mu sync.Mutex
	w  http.ResponseWriter
}

func (f *flusher) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	n, err := f.w.Write(line)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.w).Flush()
}

// beat sends blank lines until the function that it returns is called.
func (f *flusher) beat(every time.Duration) (stop func()) {
	f.w.Header().Set(heartbeatHeader, "1")
	ctx, cancel := context.WithCancel(context.Background())
	var beating sync.WaitGroup
	beating.Go(func() {
		for ticks := time.Tick(every); ; {
			_, _ = f.Write([]byte{'\n'}) // If this fails, the client has gone.
			select {
			case <-ticks:
			case <-ctx.Done():
				return
			}
		}
	})
	return func() { cancel(); beating.Wait() }
}
