package retryafter

import (
	"net/http"
	"testing"
	"time"
)

func TestOf(t *testing.T) {
	for _, c := range []struct {
		retryAfter, rateLimit string
		want                  time.Duration
	}{
		{"", "", time.Second},
		{"7", `"api";r=0;t=30`, 7 * time.Second},
		{"", `"api";r=0;t=30`, 31 * time.Second},
		{"", `"api";r=499;t=30`, time.Second},
		{"", `"api"; r=0; t=5, "resolvers";r=0;t=300, "pages";r=9;t=900`, 301 * time.Second},
		{"soon", `"api";r=0;t=99999999999999999999`, time.Second},
	} {
		header := http.Header{"Retry-After": {c.retryAfter}, "Ratelimit": {c.rateLimit}}
		if got := Of(header, time.Second); got != c.want {
			t.Errorf("%v: got %s, want %s", header, got, c.want)
		}
	}
}
