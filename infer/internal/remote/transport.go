package remote

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/fairprobe/fairprobe/internal/base/retryafter"
)

const (
	attempts     = 5                      // over 21 seconds, in which a server can restart
	firstPause   = 250 * time.Millisecond // then four times as long each time
	longestPause = 2 * time.Minute        // that a Retry-After may ask for
	largestReply = 256 << 20
)

// NewHTTPClient returns a client that repeats a request after a broken
// connection or an overload. The timeout is for each attempt, and defaults to
// ten minutes, since a request may wait in a queue or for the model to load.
func NewHTTPClient(timeout time.Duration) *http.Client {
	base := &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 64, IdleConnTimeout: 30 * time.Second}
	return &http.Client{Transport: &transport{base: base, timeout: cmp.Or(timeout, 10*time.Minute)}}
}

type transport struct {
	base    http.RoundTripper
	timeout time.Duration
	// reached is false until the server answers, so that a wrong address fails at once.
	reached atomic.Bool
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		defer request.Body.Close()
		var err error
		if body, err = io.ReadAll(request.Body); err != nil {
			return nil, err
		}
	}
	ctx := request.Context()
	for tried, pause := 1, firstPause; ; tried, pause = tried+1, 4*pause {
		response, err := t.attempt(request, body)
		wait := pause
		if err == nil {
			t.reached.Store(true)
			wait = retryafter.Of(response.Header, pause)
		}
		if tried == attempts || wait > longestPause || !t.reached.Load() || err == nil && !isTransient(response.StatusCode, tried) {
			return response, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// attempt reads the whole reply, so that one which breaks off is repeated too.
func (t *transport) attempt(request *http.Request, body []byte) (*http.Response, error) {
	silence := fmt.Errorf("no answer within %s", t.timeout)
	ctx, cancel := context.WithTimeoutCause(request.Context(), t.timeout, silence)
	defer cancel()
	request = request.Clone(ctx)
	if len(body) > 0 {
		request.Body = io.NopCloser(bytes.NewReader(body))
	}
	response, err := t.base.RoundTrip(request)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, largestReply+1))
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	if len(reply) > largestReply {
		return nil, fmt.Errorf("the reply is larger than the limit of %d MiB", largestReply>>20)
	}
	response.Body = io.NopCloser(bytes.NewReader(reply))
	return response, nil
}

// isTransient allows an internal error one repeat, as the request is often its cause.
func isTransient(status, tried int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return status == http.StatusInternalServerError && tried == 1
}
