package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/retry"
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

// A Policy bounds retries. Fields left at zero take their defaults.
type Policy struct {
	Attempts int           // 5
	Pause    time.Duration // before the second attempt, then doubled: 0.5 s
	Stall    time.Duration // longest silence from the server: 2 min
}

func (p Policy) retries(report progress.Reporter) retry.Policy {
	return retry.Policy{
		Attempts: cmp.Or(p.Attempts, 5),
		Pause:    cmp.Or(p.Pause, 500*time.Millisecond),
		Growth:   2,
		MaxWait:  6 * time.Minute, // the hub renews its quotas every five minutes
		Progress: report,
	}
}

const maxPage = 64 << 20

// Page fetches a small document into memory, such as an API's answer. Of the
// request it uses URL, Header, Retry and Reporter.
func Page(ctx context.Context, r Request) (body []byte, reply http.Header, err error) {
	err = r.Retry.retries(r.Reporter).Do(ctx, func() (bool, error) {
		return false, r.get(ctx, nil, func(resp *http.Response) (err error) {
			reply = resp.Header
			body, err = io.ReadAll(io.LimitReader(resp.Body, maxPage+1))
			if len(body) > maxPage {
				return fmt.Errorf("the answer is over %d MiB", maxPage>>20)
			}
			return err
		})
	})
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", redact(r.URL), err)
	}
	return body, reply, nil
}

// Head is Page without the document.
func Head(ctx context.Context, r Request) (http.Header, error) {
	r.method = http.MethodHead
	_, reply, err := Page(ctx, r)
	return reply, err
}

// SameOrigin reports whether two addresses share scheme, host and port.
func SameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

// get sends one request with further headers, and hands a successful response to
// read. It fails whenever the server is silent for too long.
func (r Request) get(ctx context.Context, further http.Header, read func(*http.Response) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	req, err := http.NewRequestWithContext(ctx, cmp.Or(r.method, http.MethodGet), r.URL, nil)
	if err != nil {
		return err
	}
	if req.URL.Scheme != "http" && req.URL.Scheme != "https" {
		return errors.New("the address must start with https:// or http://")
	}
	maps.Copy(req.Header, r.Header)
	maps.Copy(req.Header, further)
	req.Header.Set("User-Agent", "fairprobe")

	stall := cmp.Or(r.Retry.Stall, 2*time.Minute)
	alarm := time.AfterFunc(stall, func() { cancel(retry.Silent(stall)) })
	resp, err := (&http.Client{CheckRedirect: keepSecrets}).Do(req)
	alarm.Stop()
	if err != nil {
		// url.Error would print the address, which after a redirect is signed.
		return retry.Transient(cmp.Or(context.Cause(ctx), errors.Unwrap(err), err))
	}
	defer resp.Body.Close()

	refusal := &StatusError{Code: resp.StatusCode, Header: resp.Header}
	switch code := resp.StatusCode; {
	case code == http.StatusOK, code == http.StatusPartialContent:
		resp.Body = retry.Watch(resp.Body, stall)
		return read(resp)
	case code >= 500, code == http.StatusTooManyRequests, code == http.StatusRequestTimeout:
		return retry.Busy(refusal, resp.Header)
	}
	return refusal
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

// redact hides a password in an address.
func redact(address string) string {
	if u, err := url.Parse(address); err == nil {
		return u.Redacted()
	}
	return address
}
