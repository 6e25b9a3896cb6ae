// Package retryafter reads the headers with which a busy server asks for a pause.
package retryafter

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// exhausted matches a quota with no requests left in a RateLimit header, such as
// the hub's `"api";r=0;t=55`, and captures the seconds until it is renewed.
var exhausted = regexp.MustCompile(`;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d{1,9})\b`)

// Of returns the pause that header asks for, in Retry-After or else in RateLimit,
// or otherwise.
func Of(header http.Header, otherwise time.Duration) time.Duration {
	asked := header.Get("Retry-After")
	if date, err := http.ParseTime(asked); err == nil {
		return time.Until(date)
	}
	if seconds, err := strconv.ParseUint(asked, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	for _, quota := range exhausted.FindAllStringSubmatch(strings.Join(header.Values("RateLimit"), ","), -1) {
		seconds, _ := strconv.Atoi(quota[1])
		otherwise = max(otherwise, time.Duration(seconds+1)*time.Second) // the server rounds down
	}
	return otherwise
}
