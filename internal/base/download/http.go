package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// A StatusError is a server's answer other than success.
type StatusError struct {
	Code   int
	Header http.Header
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", e.Code, http.StatusText(e.Code))
}

// Status returns the HTTP status that caused err, or 0.
func Status(err error) int {
	var status *StatusError
	if errors.As(err, &status) {
		return status.Code
	}
	return 0
}

const maxPage = 64 << 20

// Page fetches a small document into memory, such as an API's answer. As in
// File, the header does not follow a redirect to another host.
func Page(ctx context.Context, address string, header http.Header, p Policy) (body []byte, reply http.Header, err error) {
	err = p.run(ctx, func() (bool, error) {
		resp, err := p.open(ctx, address, header)
		if err != nil {
			return false, err
		}
		defer resp.Body.Close()
		reply = resp.Header
		body, err = io.ReadAll(io.LimitReader(resp.Body, maxPage+1))
		if len(body) > maxPage {
			return false, fmt.Errorf("the answer is over %d MiB", maxPage>>20)
		}
		return false, err
	})
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", redact(address), err)
	}
	return body, reply, nil
}

// SameOrigin reports whether two addresses share scheme, host and port.
func SameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

// open sends one GET, which fails whenever the server is silent for too long.
func (p Policy) open(ctx context.Context, address string, header http.Header) (*http.Response, error) {
	req, err := http.NewRequest(http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	if req.URL.Scheme != "http" && req.URL.Scheme != "https" {
		return nil, errors.New("the address must start with https:// or http://")
	}
	if header != nil {
		req.Header = header.Clone()
	}
	req.Header.Set("User-Agent", "fairprobe")

	stall := cmp.Or(p.Stall, 2*time.Minute)
	ctx, cancel := context.WithCancelCause(ctx)
	watchdog := time.AfterFunc(stall, func() { cancel(fmt.Errorf("the server sent nothing for %s", stall)) })
	release := func() { watchdog.Stop(); cancel(nil) }

	resp, err := (&http.Client{CheckRedirect: keepSecrets}).Do(req.WithContext(ctx))
	if err != nil {
		defer release()
		// url.Error would print the address, which after a redirect is signed.
		return nil, transient{cmp.Or(context.Cause(ctx), errors.Unwrap(err), err)}
	}
	resp.Body = &watchedBody{resp.Body, ctx, func() { watchdog.Reset(stall) }, release}
	if code := resp.StatusCode; code != http.StatusOK && code != http.StatusPartialContent {
		resp.Body.Close()
		err := &StatusError{Code: code, Header: resp.Header}
		if code >= 500 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout {
			return nil, transient{err}
		}
		return nil, err
	}
	return resp, nil
}

// keepSecrets is stricter than net/http, which would pass a token on to
// subdomains and other ports, and custom headers to anyone.
func keepSecrets(next *http.Request, via []*http.Request) error {
	if len(via) >= 10 {
		return errors.New("too many redirects")
	}
	if !SameOrigin(next.URL, via[0].URL) {
		for key := range next.Header {
			if key != "Range" && key != "Accept-Encoding" && key != "User-Agent" {
				delete(next.Header, key)
			}
		}
	}
	return nil
}

type watchedBody struct {
	io.ReadCloser
	ctx            context.Context
	alive, release func()
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.alive()
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = transient{cmp.Or(context.Cause(b.ctx), err)}
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}

// redact hides a password in an address.
func redact(address string) string {
	if u, err := url.Parse(address); err == nil {
		return u.Redacted()
	}
	return address
}
