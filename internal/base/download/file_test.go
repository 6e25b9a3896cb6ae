package download

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fairprobe/fairprobe/internal/base/progress"
)

var content = bytes.Repeat([]byte("0123456789"), 1000)

func serveWhole(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

func sendPart(w http.ResponseWriter) {
	w.Header().Set("Content-Length", fmt.Sprint(len(content)))
	_, _ = w.Write(content[:4000])
	w.(http.Flusher).Flush()
}

func breakOff(w http.ResponseWriter, _ *http.Request) {
	sendPart(w)
	panic(http.ErrAbortHandler)
}

func stall(w http.ResponseWriter, r *http.Request) {
	sendPart(w)
	<-r.Context().Done()
}

func ignoreRange(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }

func status(code int, retryAfter string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(code)
	}
}

// script answers with each handler in turn, and then always with the last.
// It returns a request for the content, and the ranges asked for so far.
func script(t *testing.T, handlers ...http.HandlerFunc) (Request, func() []string) {
	var mu sync.Mutex
	var ranges []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		handler := handlers[min(len(ranges), len(handlers)-1)]
		ranges = append(ranges, r.Header.Get("Range"))
		mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	r := Request{
		URL: server.URL, Dest: filepath.Join(t.TempDir(), "file"), Retry: Policy{Pause: time.Millisecond},
		SHA256: fmt.Sprintf("%x", sha256.Sum256(content)), Size: int64(len(content)),
	}
	return r, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(ranges)
	}
}

func wantContent(t *testing.T, r Request) {
	t.Helper()
	err := File(t.Context(), r)
	if got, _ := os.ReadFile(r.Dest); err != nil || !bytes.Equal(got, content) {
		t.Errorf("got %d bytes, want the %d that were served: %v", len(got), len(content), err)
	}
}

func TestRecovers(t *testing.T) {
	type handlers = []http.HandlerFunc
	for name, c := range map[string]struct {
		handlers handlers
		partial  []byte
		adjust   func(*Request)
		ranges   []string
	}{
		"broken line":    {handlers: handlers{breakOff, serveWhole}, ranges: []string{"", "bytes=4000-"}},
		"no ranges":      {handlers: handlers{breakOff, ignoreRange}, ranges: []string{"", "bytes=4000-"}},
		"overload":       {handlers: handlers{status(503, ""), status(429, "0"), serveWhole}, ranges: []string{"", "", ""}},
		"earlier run":    {handlers: handlers{serveWhole}, partial: content[:7], ranges: []string{"bytes=7-"}},
		"damaged part":   {handlers: handlers{serveWhole}, partial: []byte("wrong"), ranges: []string{"bytes=5-", ""}},
		"all but rename": {handlers: handlers{serveWhole}, partial: content},
		"unknown size":   {handlers{serveWhole}, content, func(r *Request) { r.Size = 0 }, []string{"bytes=10000-"}},
		"no checksum":    {handlers{breakOff, serveWhole}, []byte("wrong"), func(r *Request) { r.SHA256, r.Size = "", 0 }, []string{"", ""}},
		"silence":        {handlers{stall, serveWhole}, nil, func(r *Request) { r.Retry.Stall = time.Second }, []string{"", "bytes=4000-"}},
	} {
		t.Run(name, func(t *testing.T) {
			r, ranges := script(t, c.handlers...)
			if c.adjust != nil {
				c.adjust(&r)
			}
			if err := os.WriteFile(r.Dest+".incomplete", c.partial, 0o666); err != nil {
				t.Fatal(err)
			}
			wantContent(t, r)
			if got := ranges(); !slices.Equal(got, c.ranges) {
				t.Errorf("asked for %q, want %q", got, c.ranges)
			}
		})
	}
}

func TestFailureLeavesNoFile(t *testing.T) {
	for want, c := range map[string]struct {
		handler  http.HandlerFunc
		requests int
	}{
		"404":                 {status(404, ""), 1},
		"500":                 {status(500, ""), 5},
		"unexpected EOF":      {breakOff, 5},
		"try again in 1h0m0s": {status(429, "3600"), 1},
		"checksum":            {func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, len(content))) }, 1},
		"want 10000":          {func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 20000)) }, 1},
	} {
		r, ranges := script(t, c.handler)
		err := File(t.Context(), r)
		if err == nil || !strings.Contains(err.Error(), want) || len(ranges()) != c.requests {
			t.Errorf("got %v after %d requests, want %q after %d", err, len(ranges()), want, c.requests)
		}
		if _, err := os.Stat(r.Dest); err == nil {
			t.Errorf("%s left a file", want)
		}
	}
}

func TestRetryAfterOutranksThePause(t *testing.T) {
	for _, value := range []string{"200", time.Now().Add(200 * time.Second).UTC().Format(http.TimeFormat)} {
		r, ranges := script(t, status(429, value), serveWhole)
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		if err := File(ctx, r); !errors.Is(err, context.DeadlineExceeded) || len(ranges()) > 1 {
			t.Errorf("Retry-After %s: got %v after %d requests", value, err, len(ranges()))
		}
		cancel()
	}
}

func TestCancelKeepsThePart(t *testing.T) {
	r, ranges := script(t, stall, serveWhole)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r.Reporter.OnStep = func(step progress.Step) {
		done := step.Done
		if done == 4000 {
			cancel()
		}
	}
	if err := File(ctx, r); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	wantContent(t, r)
	if got := ranges(); got[1] != "bytes=4000-" {
		t.Errorf("asked for %q", got)
	}
}

func TestRivalsDownloadOnce(t *testing.T) {
	r, ranges := script(t, serveWhole)
	var rivals sync.WaitGroup
	for range 4 {
		rivals.Go(func() { wantContent(t, r) })
	}
	rivals.Wait()
	if len(ranges()) != 1 {
		t.Errorf("%d downloads", len(ranges()))
	}
}

func TestHeaderStaysWithItsHost(t *testing.T) {
	other, _ := script(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token followed a redirect to another port")
		}
		serveWhole(w, r)
	})
	r, _ := script(t, http.RedirectHandler("/moved", http.StatusFound).ServeHTTP, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "" {
			t.Error("the token did not follow a redirect on its own host")
		}
		http.Redirect(w, r, other.URL, http.StatusFound)
	})
	r.Header = http.Header{"Authorization": {"Bearer test"}}
	wantContent(t, r)
}
