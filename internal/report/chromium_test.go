package report

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/fairprobe/fairprobe/internal/testenv"
)

// A browser is one tab of a headless Chromium, driven by the DevTools protocol
// over a pipe, which needs neither a port nor a library.
type browser struct {
	t       *testing.T
	in      *os.File
	out     *bufio.Reader
	session string
	calls   int
	events  []message
}

type message struct {
	ID      int             `json:"id,omitempty"`
	Session string          `json:"sessionId,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   json.RawMessage `json:"error,omitempty"`
}

func startBrowser(t *testing.T) *browser {
	program, err := exec.LookPath("chromium")
	if err != nil || runtime.GOOS == "windows" {
		testenv.Missing(t, "chromium on the PATH, on Linux or macOS")
	}
	theirIn, in, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	out, theirOut, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute) // ends a hang
	// The sandbox can't start in most containers. No name resolves, so that the
	// browser itself calls nobody.
	cmd := exec.CommandContext(ctx, program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+t.TempDir(),
		"--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run", "--no-proxy-server",
		"--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND")
	cmd.ExtraFiles = []*os.File{theirIn, theirOut}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = theirIn.Close(), theirOut.Close()
	t.Cleanup(func() {
		_ = in.Close() // Chromium exits when its pipe ends
		_, _ = cmd.Wait(), out.Close()
		cancel()
	})

	b := &browser{t: t, in: in, out: bufio.NewReader(out)}
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", `{"url": "about:blank"}`, &tab)
	b.call("Target.attachToTarget", `{"flatten": true, "targetId": `+quote(tab.TargetID)+`}`, &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Page", "Network", "Runtime", "Log"} {
		b.call(domain+".enable", `{}`, nil)
	}
	return b
}

func quote(text string) string { return string(testenv.Must(json.Marshal(text))) }

func (b *browser) next() message {
	data, err := b.out.ReadBytes(0)
	if err != nil {
		b.t.Fatalf("reading from Chromium: %v", err)
	}
	var m message
	if err := json.Unmarshal(data[:len(data)-1], &m); err != nil {
		b.t.Fatal(err)
	}
	if m.Method != "" {
		b.events = append(b.events, m)
	}
	return m
}

func (b *browser) call(method, params string, result any) {
	b.t.Helper()
	b.calls++
	testenv.Must(b.in.Write(append(testenv.Must(json.Marshal(message{ID: b.calls, Session: b.session, Method: method, Params: []byte(params)})), 0)))
	m := b.next()
	for m.ID != b.calls {
		m = b.next()
	}
	if m.Error != nil || result != nil && json.Unmarshal(m.Result, result) != nil {
		b.t.Fatalf("%s gave %s%s", method, m.Result, m.Error)
	}
}

func (b *browser) open(url string) {
	b.events = nil
	b.call("Page.navigate", `{"url": `+quote(url)+`}`, nil)
	for len(b.seen("Page.loadEventFired")) == 0 {
		b.next()
	}
}

// seen returns the parameters of the events so far that have one of the names.
func (b *browser) seen(methods ...string) []string {
	var found []string
	for _, event := range b.events {
		for _, method := range methods {
			if event.Method == method {
				found = append(found, string(event.Params))
			}
		}
	}
	return found
}

// eval returns the value of a JavaScript expression, as JSON.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	var reply struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails json.RawMessage
	}
	b.call("Runtime.evaluate", `{"returnByValue": true, "expression": `+quote(expression)+`}`, &reply)
	if reply.ExceptionDetails != nil {
		b.t.Fatalf("%s threw %s", expression, reply.ExceptionDetails)
	}
	return string(reply.Result.Value)
}

func (b *browser) want(what, expression string) {
	b.t.Helper()
	if got := b.eval(expression); got != "true" {
		b.t.Errorf("want %s, but %s is %s", what, expression, got)
	}
}

// click presses the mouse on an element, as a reader would.
func (b *browser) click(selector string) {
	place := b.eval(`{ const e = document.querySelector(` + quote(selector) + `); e.scrollIntoView({block: "center"});
		const r = e.getBoundingClientRect(); ({x: r.x + 6, y: r.y + 10}) }`)
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", strings.TrimSuffix(place, "}")+`, "button": "left", "clickCount": 1, "type": "`+kind+`"}`, nil)
	}
}
