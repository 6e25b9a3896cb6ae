package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/fairprobe/fairprobe/internal/base/retry"
)

// defaultRetries span 21 seconds, in which a server can restart.
var defaultRetries = retry.Policy{Attempts: 5, Pause: 250 * time.Millisecond, Growth: 4, MaxWait: 2 * time.Minute}

const largestReply = 256 << 20

// NewHTTPClient returns a client that repeats a request after a broken
// connection or an overload. The timeout is for each attempt, and defaults to
// ten minutes, since a request may wait in a queue or for the model to load.
func NewHTTPClient(timeout time.Duration) *http.Client {
	base := &http.Transport{
		Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 64, IdleConnTimeout: 30 * time.Second,
	}
	return &http.Client{
		Transport: &transport{base: base, retries: defaultRetries, timeout: cmp.Or(timeout, 10*time.Minute)},
	}
}

type transport struct {
	base    http.RoundTripper
	retries retry.Policy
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
	var response *http.Response
	tried := 0
	err := t.retries.Do(request.Context(), func() (_ bool, err error) {
		tried++
		response, err = t.attempt(request, body) //nolint:bodyclose // attempt has read the body into memory
		switch {
		case err != nil && t.reached.Load():
			return false, retry.Transient(err)
		case err != nil:
			return false, err
		}
		t.reached.Store(true)
		if isTransient(response.StatusCode, tried) {
			return false, retry.Busy(errors.New(response.Status), response.Header)
		}
		return false, nil
	})
	if response != nil && request.Context().Err() == nil {
		return response, nil // the caller words a refusal, from its body
	}
	return nil, err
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
	case http.StatusRequestTimeout, http.StatusTooManyRequests,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return status == http.StatusInternalServerError && tried == 1
}
