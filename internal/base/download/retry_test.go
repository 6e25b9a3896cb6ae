package download

import (
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/retry"
)

func TestARateLimitIsWaitedOutAndAnnounced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var notes []string
		report := progress.Reporter{OnNote: func(note string) { notes = append(notes, note) }}
		renewal := time.Now().Add(300 * time.Second)
		err := Policy{}.retries(report).Do(t.Context(), func() (bool, error) {
			if time.Now().After(renewal) {
				return false, nil
			}
			header := http.Header{"Ratelimit": {`"api";r=0;t=300`}}
			return false, retry.Busy(&StatusError{Code: http.StatusTooManyRequests}, header)
		})
		want := []string{"Waiting 5m1s, as the server asks (the server answered 429 Too Many Requests)."}
		if err != nil || !slices.Equal(notes, want) {
			t.Errorf("got %v, with the notes %q", err, notes)
		}
	})
}
