package server

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/internal/remote"
	"github.com/fairprobe/fairprobe/internal/base/retry"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// A Client is a server, used as an [infer.Backend] and [infer.Streamer].
type Client struct {
	url      string
	http     *http.Client
	token    string
	timeouts timeouts
	guard    atomic.Pointer[remote.ModelGuard] // set by the first Info
	// mostRequests go in one call.
	mostRequests int
	// diagnose may add to the error of a broken connection.
	diagnose func(error) error
}

// NewClient returns a client of the server at url, such as
// "http://localhost:8080". A nil httpClient means [http.DefaultClient].
//
// Once Info has succeeded, a call that breaks off, falls silent or meets an
// overload is repeated a few times, for the requests that are still open.
func NewClient(url string, httpClient *http.Client) *Client {
	return &Client{
		url: strings.TrimRight(url, "/"), http: cmp.Or(httpClient, http.DefaultClient), timeouts: defaultTimeouts,
		mostRequests: maxCallRequests,
	}
}

// SetToken has the client send a bearer token. Call it before any other method.
func (c *Client) SetToken(token string) { c.token = token }

// Info describes the server's model.
func (c *Client) Info(ctx context.Context) (infer.Info, error) {
	var info infer.Info
	body, err := c.send(ctx, http.MethodGet, infoPath, nil)
	if err != nil {
		return info, err
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(&info); err != nil {
		return info, c.broken(ctx, err)
	}
	c.guard.CompareAndSwap(nil, remote.NewModelGuard("server "+c.url, identity(info), c.identify))
	return info, nil
}

// Evaluate returns one result for each request, in order.
func (c *Client) Evaluate(ctx context.Context, requests []infer.Request) ([]infer.Result, error) {
	return infer.Collect(ctx, c, requests)
}

// Stream calls done with each result as the server finishes it.
func (c *Client) Stream(
	ctx context.Context, requests []infer.Request, done func(index int, result infer.Result) error,
) error {
	// JSON would replace invalid UTF-8 in silence, so such requests stay here.
	var sent []infer.Request
	var indexes []int
	for i, request := range requests {
		if isText(request) {
			sent, indexes = append(sent, request), append(indexes, i)
		} else if err := done(i, infer.Result{Error: request.Check()}); err != nil {
			return err
		}
	}
	ctx = infer.WithIndexes(ctx, indexes)
	return c.streamWithRetries(ctx, sent, func(i int, result infer.Result) error { return done(indexes[i], result) })
}

// stream sends a call that is too large in halves.
func (c *Client) stream(ctx context.Context, requests []infer.Request, done func(int, infer.Result) error) error {
	text, err := json.Marshal(newCall(requests))
	if err != nil {
		return err
	}
	if half := len(requests) / 2; len(text) > maxCallBytes || len(requests) > c.mostRequests {
		if half == 0 {
			return errTooLarge
		}
		places := make([]int, len(requests))
		for i := range places {
			places[i] = i
		}
		if err := c.stream(infer.WithIndexes(ctx, places[:half]), requests[:half], done); err != nil {
			return err
		}
		ctx = infer.WithIndexes(ctx, places[half:])
		return c.stream(ctx, requests[half:], func(i int, result infer.Result) error { return done(half+i, result) })
	}
	body, err := c.send(ctx, http.MethodPost, streamPath, text)
	if err != nil {
		return err
	}
	defer body.Close()
	return c.receive(ctx, body, len(requests), done)
}

func isText(request infer.Request) bool {
	valid := utf8.ValidString(request.Prompt)
	for _, continuation := range request.Continuations {
		valid = valid && utf8.ValidString(continuation)
	}
	for _, edit := range request.Edits {
		valid = valid && (edit.From == nil || utf8.ValidString(edit.From.Prompt))
	}
	return valid
}

// receive reads a stream, which must hold each of count results exactly once.
func (c *Client) receive(ctx context.Context, body io.Reader, count int, done func(int, infer.Result) error) error {
	decoder := json.NewDecoder(body)
	seen := make([]bool, count)
	report := infer.ProgressFunc(ctx)
	for received := 0; ; {
		var e event
		if err := decoder.Decode(&e); err != nil {
			return c.broken(ctx, fmt.Errorf("the reply broke off after %d of %d results: %w", received, count, err))
		}
		switch {
		case e.Progress != nil && report != nil:
			report(*e.Progress)
			continue
		case e.Error != nil:
			return e.Error
		case e.Usage != nil && received == count:
			return nil
		case e.Usage != nil:
			return fmt.Errorf("server %s gave %d results for %d requests", c.url, received, count)
		case e.Result == nil || e.Index == nil || *e.Index < 0 || *e.Index >= count || seen[*e.Index]:
			return fmt.Errorf("server %s: line %d of the reply answers no open request", c.url, received+1)
		}
		seen[*e.Index] = true
		received++
		result, err := e.result()
		if err != nil {
			return fmt.Errorf("server %s: %w", c.url, err)
		}
		if err := done(*e.Index, result); err != nil {
			return err
		}
	}
}

// send returns the body of a successful response.
func (c *Client) send(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, usererr.Errorf("server address: %v", err)
	}
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	if c.timeouts.silence > 0 {
		request.Header.Set(heartbeatHeader, "1")
	}
	if infer.ProgressFunc(ctx) != nil {
		request.Header.Set(progressHeader, "1")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.broken(ctx, err)
	}
	switch {
	case response.StatusCode != http.StatusOK:
		defer response.Body.Close()
		return nil, c.refusal(path, response)
	case response.Header.Get(heartbeatHeader) != "":
		return retry.Watch(response.Body, c.timeouts.silence), nil
	}
	return response.Body, nil
}

func (c *Client) refusal(path string, response *http.Response) error {
	var e event
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&e) == nil && e.Error != nil {
		return fmt.Errorf("server %s: %w", c.url, e.Error)
	}
	message := fmt.Sprintf("%s%s answered %s", c.url, path, response.Status)
	switch response.StatusCode {
	case http.StatusNotFound:
		return usererr.Errorf("%s: it is not a fairprobe server", message)
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return retry.Busy(errors.New(message), response.Header)
	}
	return errors.New(message)
}

// broken explains a connection that failed.
func (c *Client) broken(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	err = fmt.Errorf("server %s: %w", c.url, err)
	if c.diagnose != nil {
		return c.diagnose(err)
	}
	return retry.Transient(err)
}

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
		err = c.stream(infer.WithIndexes(ctx, places), open, func(i int, result infer.Result) error {
			answered[places[i]], advanced = true, true
			stopped = done(places[i], result)
			return stopped
		})
		if stopped != nil {
			return false, nil //nolint:nilerr // the caller's own error is never retried, and is returned below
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
