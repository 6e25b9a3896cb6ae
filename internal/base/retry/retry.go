// Package retry repeats work after transient errors, with growing pauses, and
// waits as long as a busy server asks.
package retry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/fairprobe/fairprobe/internal/base/progress"
)

type transient struct {
	error
	wait time.Duration // that the server asked for, if any
}

func (t transient) Unwrap() error { return t.error }

// Transient marks an error that another attempt may not meet.
func Transient(err error) error { return transient{error: err} }

// IsTransient reports whether err wraps an error of Transient or Busy.
func IsTransient(err error) bool { return errors.As(err, new(transient)) }

// A Policy bounds retries. The zero Policy makes one attempt.
type Policy struct {
	Attempts int           // in a row that do not advance the work
	Pause    time.Duration // before the second attempt
	Growth   float64       // of each pause over the one before
	MaxWait  time.Duration // that a server may ask for; beyond it, Do gives up
	Progress progress.Reporter
}

// noticeableWait is long enough to be taken for a hang.
const noticeableWait = 5 * time.Second

// Do repeats attempt while it fails with a transient error. An attempt that
// advanced the work starts the count and the pauses again.
func (p Policy) Do(ctx context.Context, attempt func() (advanced bool, err error)) error {
	pauses := &schedule{ExponentialBackOff: backoff.ExponentialBackOff{
		InitialInterval: p.Pause, Multiplier: p.Growth, MaxInterval: math.MaxInt64,
	}}
	failures := 0
	_, err := backoff.Retry(ctx, func() (_ struct{}, err error) {
		advanced, err := attempt()
		if advanced {
			failures = 0
			pauses.Reset()
		}
		failures++
		failure, ok := errors.AsType[transient](err)
		switch {
		case !ok, failures >= p.Attempts:
			err = backoff.Permanent(err)
		case failure.wait > p.MaxWait:
			err = backoff.Permanent(fmt.Errorf("%w; try again in %s", err, failure.wait.Round(time.Second)))
		case failure.wait >= noticeableWait:
			p.Progress.Notef("Waiting %s, as the server asks (%v).", failure.wait.Round(time.Second), err)
		}
		pauses.asked = failure.wait
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// A schedule never pauses for less than the server asked. backoff.RetryAfter
// would replace the pause, so that "Retry-After: 0" used up all attempts at once.
type schedule struct {
	backoff.ExponentialBackOff
	asked time.Duration
}

func (s *schedule) NextBackOff() time.Duration {
	return max(s.asked, s.ExponentialBackOff.NextBackOff())
}

// Busy is Transient for a response whose header may ask for a pause.
func Busy(err error, header http.Header) error { return transient{err, askedWait(header)} }

// exhausted matches a quota with no requests left in a RateLimit header, such as
// the hub's `"api";r=0;t=55`, and captures the seconds until it is renewed.
var exhausted = regexp.MustCompile(`;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d{1,9})\b`)

// askedWait reads Retry-After, or else RateLimit.
func askedWait(header http.Header) (wait time.Duration) {
	asked := header.Get("Retry-After")
	if date, err := http.ParseTime(asked); err == nil {
		return time.Until(date)
	}
	if seconds, err := strconv.ParseUint(asked, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	for _, quota := range exhausted.FindAllStringSubmatch(strings.Join(header.Values("RateLimit"), ","), -1) {
		seconds, _ := strconv.Atoi(quota[1])
		wait = max(wait, time.Duration(seconds+1)*time.Second) // the server rounds down
	}
	return wait
}

// Silent is the transient error of a server that has sent nothing for so long.
func Silent(limit time.Duration) error {
	return Transient(fmt.Errorf("no sign of life within %s", limit))
}

// Watch makes reading a response's body fail with a transient error if the
// connection breaks, or is silent for longer than limit.
func Watch(body io.ReadCloser, limit time.Duration) io.ReadCloser { return watchedBody{body, limit} }

type watchedBody struct {
	io.ReadCloser
	limit time.Duration
}

func (b watchedBody) Read(p []byte) (int, error) {
	alarm := time.AfterFunc(b.limit, func() { _ = b.Close() })
	n, err := b.ReadCloser.Read(p)
	switch {
	case !alarm.Stop():
		err = Silent(b.limit)
	case err != nil && !errors.Is(err, io.EOF):
		err = Transient(err)
	}
	return n, err
}
