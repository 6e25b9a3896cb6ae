package retry

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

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
