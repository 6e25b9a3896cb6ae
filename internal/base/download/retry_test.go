package download

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestARateLimitIsWaitedOutAndAnnounced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var notes []string
		ctx := WithNote(context.Background(), func(note string) { notes = append(notes, note) })
		renewal := time.Now().Add(300 * time.Second)
		err := Policy{}.run(ctx, func() (bool, error) {
			if time.Now().After(renewal) {
				return false, nil
			}
			header := http.Header{"Ratelimit": {`"api";r=0;t=300`}}
			return false, transient{&StatusError{Code: http.StatusTooManyRequests, Header: header}}
		})
		want := []string{"Waiting 5m1s, as the server asks (the server answered 429 Too Many Requests)."}
		if err != nil || !slices.Equal(notes, want) {
			t.Errorf("got %v, with the notes %q", err, notes)
		}
	})
}
