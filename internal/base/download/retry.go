package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fairprobe/fairprobe/internal/base/retryafter"
)

// A Policy bounds retries. Fields left at zero take their defaults.
type Policy struct {
	Attempts int           // 5
	Pause    time.Duration // before the second attempt, then doubled: 0.5 s
	Stall    time.Duration // longest silence from the server: 2 min
}

// longestPause is the most that a server can make us wait. The hub renews its
// quotas every five minutes.
const longestPause = 6 * time.Minute

// noticeablePause is long enough to be taken for a hang.
const noticeablePause = 5 * time.Second

type noteKey struct{}

// WithNote has downloads under ctx tell note when a server makes them wait.
func WithNote(ctx context.Context, note func(string)) context.Context {
	return context.WithValue(ctx, noteKey{}, note)
}

// transient marks a failure that another attempt may not meet.
type transient struct{ error }

func (t transient) Unwrap() error { return t.error }

// Unavailable reports whether err means that the server could not be reached
// or was overloaded, rather than that it refused.
func Unavailable(err error) bool { return errors.As(err, new(transient)) }

// run repeats attempt after transient failures. An attempt that advanced the
// work starts the count again.
func (p Policy) run(ctx context.Context, attempt func() (advanced bool, err error)) error {
	for failures := 1; ; failures++ {
		advanced, err := attempt()
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if !Unavailable(err) {
			return err
		}
		if advanced {
			failures = 1
		}
		if failures >= cmp.Or(p.Attempts, 5) {
			return err
		}
		asked := retryAfter(err)
		if asked > longestPause {
			return fmt.Errorf("%w; try again in %s", err, asked.Round(time.Second))
		}
		if note, ok := ctx.Value(noteKey{}).(func(string)); ok && asked >= noticeablePause {
			note(fmt.Sprintf("Waiting %s, as the server asks (%v).", asked.Round(time.Second), err))
		}
		select {
		case <-time.After(max(asked, cmp.Or(p.Pause, 500*time.Millisecond)<<(failures-1))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func retryAfter(err error) time.Duration {
	var status *StatusError
	if !errors.As(err, &status) {
		return 0
	}
	return retryafter.Of(status.Header, 0)
}
