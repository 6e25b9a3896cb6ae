package server

import (
	"context"
	"fmt"
	"time"

	"cmp"
	"crypto/sha256"
	"encoding/json"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/retry"
)

// timeouts holds the times and counts that tests shorten.
type timeouts struct {
	heartbeat, silence time.Duration
	info               time.Duration // for the description of the model
	retries            retry.Policy
	// A server holds backlog bytes for a client, and then waits catchUp for it.
	backlog int64
	catchUp time.Duration
}

var defaultTimeouts = timeouts{
	heartbeat: 15 * time.Second, silence: 2 * time.Minute, info: 2 * time.Minute,
	retries: retry.Policy{Attempts: 4, Pause: time.Second, Growth: 4, MaxWait: 2 * time.Minute},
	backlog: 64 << 20, catchUp: 10 * time.Second,
}

// streamWithRetries repeats the requests that a broken call left unanswered, if
// Info has said which model is to answer them.
func (c *Client) streamWithRetries(
	ctx context.Context, requests []infer.Request, done func(int, infer.Result) error,
) error {
	guard := c.guard.Load()
	if guard == nil || c.timeouts.info == 0 {
		return c.stream(ctx, requests, done)
	}
	answered := make([]bool, len(requests))
	var stopped error // done's own, which no retry may swallow
	err := c.timeouts.retries.Do(ctx, func() (advanced bool, err error) {
		// The server may have restarted with another model, within a call or between two.
		if err := guard.Check(ctx); err != nil {
			return false, err
		}
		open, places := unanswered(requests, answered)
		err = c.stream(ctx, open, func(i int, result infer.Result) error {
			answered[places[i]], advanced = true, true
			stopped = done(places[i], result)
			return stopped
		})
		if stopped != nil {
			return false, nil
		}
		return advanced, err
	})
	return cmp.Or(stopped, err)
}

func unanswered(requests []infer.Request, answered []bool) (open []infer.Request, places []int) {
	for i, request := range requests {
		if !answered[i] {
			open, places = append(open, request), append(places, i)
		}
	}
	return open, places
}

// identify says which model the server has now. It also finds a frozen server.
func (c *Client) identify(ctx context.Context) (string, error) {
	limited, cancel := context.WithTimeout(ctx, c.timeouts.info)
	defer cancel()
	info, err := c.Info(limited)
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		err = fmt.Errorf("server %s: %w", c.url, retry.Silent(c.timeouts.info))
	}
	return identity(info), err
}

// identity differs whenever the answers may.
func identity(info infer.Info) string {
	info.Device, info.Context = "", 0
	text, _ := json.Marshal(info) // it was decoded from JSON
	return fmt.Sprintf("%s (weights and settings %.8x)", info.Name, sha256.Sum256(text))
}
