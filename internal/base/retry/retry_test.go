package retry

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestAskedWait(t *testing.T) {
	for _, c := range []struct {
		retryAfter, rateLimit string
		want                  time.Duration
	}{
		{"", "", 0},
		{"7", `"api";r=0;t=30`, 7 * time.Second},
		{"", `"api";r=0;t=30`, 31 * time.Second},
		{"", `"api";r=499;t=30`, 0},
		{"", `"api"; r=0; t=5, "resolvers";r=0;t=300, "pages";r=9;t=900`, 301 * time.Second},
		{"soon", `"api";r=0;t=99999999999999999999`, 0},
	} {
		header := http.Header{"Retry-After": {c.retryAfter}, "Ratelimit": {c.rateLimit}}
		if got := askedWait(header); got != c.want {
			t.Errorf("%v: got %s, want %s", header, got, c.want)
		}
	}
}

func TestPausesAndCounts(t *testing.T) {
	broken := errors.New("broken")
	busy := func(seconds string) error { return Busy(broken, http.Header{"Retry-After": {seconds}}) }
	again, advance := Transient(broken), Transient(errors.New("advanced"))
	for name, c := range map[string]struct {
		errs  []error
		times []int // seconds at which each attempt starts
		notes int
		want  string
	}{
		"gives up":          {errs: []error{again, again, again}, times: []int{0, 1, 5}, want: "broken"},
		"permanent":         {errs: []error{again, broken}, times: []int{0, 1}, want: "broken"},
		"advance restarts":  {errs: []error{again, again, advance, again, nil}, times: []int{0, 1, 5, 6, 10}},
		"the longer counts": {errs: []error{busy("30"), busy("0"), nil}, times: []int{0, 30, 34}, notes: 1},
		"asked too much":    {errs: []error{busy("3600")}, times: []int{0}, want: "broken; try again in 1h0m0s"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var times []int
			notes, start := 0, time.Now()
			p := Policy{Attempts: 3, Pause: time.Second, Growth: 4, MaxWait: time.Minute}
			p.Progress.OnNote = func(string) { notes++ }
			err := p.Do(t.Context(), func() (bool, error) {
				err := c.errs[len(times)]
				times = append(times, int(time.Since(start).Seconds()))
				return errors.Is(err, advance), err
			})
			if fmt.Sprint(err) != cmp.Or(c.want, "<nil>") || !slices.Equal(times, c.times) || notes != c.notes {
				t.Errorf("%s: got %v after attempts at %v, with %d notes", name, err, times, notes)
			}
		})
	}
}
