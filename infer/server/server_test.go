package server_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/server"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// echo is a backend that answers last request first, and obeys a few prompts.
type echo struct{ abandoned chan struct{} }

func (echo) Info(context.Context) (infer.Info, error) {
	return infer.Info{Name: "echo", Layers: 2}, nil
}

func (e echo) Evaluate(ctx context.Context, requests []infer.Request) ([]infer.Result, error) {
	return infer.Collect(ctx, e, requests)
}

func (e echo) Stream(ctx context.Context, requests []infer.Request, done func(int, infer.Result) error) error {
	for i, request := range slices.Backward(requests) {
		switch request.Prompt {
		case "refuse":
			return usererr.Errorf("refused")
		case "crash":
			fmt.Fprint(os.Stderr, "ggml.c:1: GGML_ASSERT(false) failed\nSIGABRT: abort\nPC=0x1\n", strings.Repeat("stack\n", 100))
			os.Exit(134)
		case "wait":
			<-ctx.Done()
			close(e.abandoned)
			return ctx.Err()
		}
		result := infer.Result{Error: request.Check()}
		if result.Error == nil {
			result = infer.Result{Text: request.Prompt, Usage: infer.Usage{Requested: 3, Decoded: 2}}
		}
		if request.Capture != nil {
			result.States = map[int][]float32{15: {0.1, -math.MaxFloat32, math.SmallestNonzeroFloat32}}
		}
		if err := done(i, result); err != nil {
			return err
		}
	}
	return nil
}

func prompts(texts ...string) (requests []infer.Request) {
	for _, text := range texts {
		requests = append(requests, infer.Request{Prompt: text})
	}
	return requests
}

func listen(t *testing.T, handler http.Handler) string {
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s.URL
}

// answer calls the handler as if it had been reached at the address local.
func answer(request *http.Request, local string) *httptest.ResponseRecorder {
	ctx := context.WithValue(request.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.ParseIP(local)})
	recorder := httptest.NewRecorder()
	server.Handler(echo{}).ServeHTTP(recorder, request.WithContext(ctx))
	return recorder
}

func post(body string) *http.Request {
	return httptest.NewRequest(http.MethodPost, "http://localhost/evaluate", strings.NewReader(body))
}

func TestEvaluateAsPlainJSON(t *testing.T) {
	got := answer(post("\uFEFF"+`{"requests": [{"prompt": "one", "continuations": [" A"], "generate": {"max_tokens": 16}},
		{"prompt": "two", "capture": {"layers": [15]}}, {"prompt": ""}]}`), "127.0.0.1")
	usage := `"usage":{"tokens_requested":3,"tokens_decoded":2,"tokens_generated":0}`
	want := `{"results":[{"text":"one",` + usage + `},{"text":"two","states":{"15":[0.1,-3.4028235e+38,1e-45]},` + usage + `},` +
		`{"text":"","error":{"kind":"invalid","message":"the prompt is empty"}}],` +
		`"usage":{"tokens_requested":6,"tokens_decoded":4,"tokens_generated":0}}` + "\n"
	if got.Code != http.StatusOK || got.Body.String() != want {
		t.Errorf("got %d %s\nwant %s", got.Code, got.Body, want)
	}
}

func TestBadCallsSayWhatIsWrong(t *testing.T) {
	for body, says := range map[string]string{
		``:                                "empty",
		`{"requests": [{"prompt": "a"}`:   "ends early",
		`{"requests": [{prompt: "a"}]}`:   "at byte 16",
		`[]`:                              "array in place of an object",
		`{}`:                              `no "requests"`,
		`{"prompt": "a"}`:                 `unknown field "prompt"`,
		`{"requests": []} {}`:             "text follows",
		`{"requests": [{"prompt": 1}]}`:   `request 0: "prompt" cannot hold a JSON number`,
		`{"requests": [{}, {"top_k":1}]}`: `request 1: unknown field "top_k"`,
		"{\"requests\": [\"\xff\"]}":      "UTF-8",
	} {
		got := answer(post(body), "127.0.0.1")
		var reply struct{ Error struct{ Message string } }
		if err := json.Unmarshal(got.Body.Bytes(), &reply); err != nil || got.Code != http.StatusBadRequest || !strings.Contains(reply.Error.Message, says) {
			t.Errorf("%s: got %d %s, want 400 saying %q", body, got.Code, got.Body, says)
		}
	}
	large := post("{}")
	large.ContentLength = 1 << 30
	if got := answer(large, "127.0.0.1"); got.Code != http.StatusRequestEntityTooLarge {
		t.Errorf("a gigabyte got %d %s", got.Code, got.Body)
	}
}

func TestWebPagesAreRefusedOnLoopback(t *testing.T) {
	for _, test := range []struct {
		local, host, origin string
		status              int
	}{
		{"127.0.0.1", "127.0.0.1:8080", "", http.StatusOK},
		{"::1", "[::1]:8080", "", http.StatusOK},
		{"127.0.0.1", "localhost:8080", "http://localhost:8888", http.StatusOK},
		{"127.0.0.1", "site.example:8080", "", http.StatusForbidden},
		{"127.0.0.1", "localhost:8080", "https://site.example", http.StatusForbidden},
		{"127.0.0.1", "localhost:8080", "null", http.StatusForbidden},
		{"192.0.2.1", "gpu-box:8080", "", http.StatusOK},
	} {
		request := httptest.NewRequest(http.MethodGet, "/health", nil)
		request.Host = test.host
		request.Header.Set("Origin", test.origin)
		if got := answer(request, test.local); got.Code != test.status {
			t.Errorf("%+v: got %d", test, got.Code)
		}
	}
}

func TestAClientGivesWhatTheBackendGives(t *testing.T) {
	client := server.NewClient(listen(t, server.Handler(echo{}))+"/", nil)
	requests := append(prompts("Zoë <b>\x00", "not UTF-8: \xff", ""), infer.Request{Prompt: "states", Capture: &infer.Capture{}})
	want, _ := echo{}.Evaluate(t.Context(), requests)
	if got, err := client.Evaluate(t.Context(), requests); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
	if got, err := client.Evaluate(t.Context(), nil); err != nil || len(got) != 0 {
		t.Errorf("no requests gave %v, %v", got, err)
	}
	if info, err := client.Info(t.Context()); err != nil || info.Name != "echo" {
		t.Errorf("got %+v, %v", info, err)
	}
	if _, err := client.Evaluate(t.Context(), prompts("refuse", "fine")); !usererr.Is(err) {
		t.Errorf("bad input arrived as %v", err)
	}
}

func TestResultsArriveEarlyAndWorkEndsWithItsClient(t *testing.T) {
	backend := echo{abandoned: make(chan struct{})}
	client := server.NewClient(listen(t, server.Handler(backend)), nil)
	enough := errors.New("enough")
	if err := client.Stream(t.Context(), prompts("wait", "quick"), func(int, infer.Result) error { return enough }); !errors.Is(err, enough) {
		t.Fatal(err)
	}
	<-backend.abandoned
}

func TestServeTellsClientsThatItIsEnding(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- server.Serve(ctx, listener, server.Handler(echo{abandoned: make(chan struct{})})) }()
	err = server.NewClient("http://"+listener.Addr().String(), nil).Stream(t.Context(), prompts("wait", "quick"),
		func(int, infer.Result) error { stop(); return nil })
	if err == nil || !strings.Contains(err.Error(), "shutting down") {
		t.Errorf("the client got %v", err)
	}
	if err := <-served; err != nil {
		t.Errorf("Serve returned %v", err)
	}
}

func TestAFaultyStreamIsNeverTakenForAnAnswer(t *testing.T) {
	const first, end = `{"index":0,"result":{}}`, `{"usage":{}}`
	for stream, says := range map[string]string{
		first:                     "broke off after 1 of 2",
		first + end:               "1 results for 2",
		first + first + end:       "no open request",
		`{"index":2,"result":{}}`: "no open request",
		`{"index":0,"result":{},"states":{"0":"AAA="}}`: "whole number of floats",
	} {
		url := listen(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, stream) }))
		if _, err := server.NewClient(url, nil).Evaluate(t.Context(), prompts("a", "b")); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v, want %q", stream, err, says)
		}
	}
	if _, err := server.NewClient(listen(t, http.NotFoundHandler()), nil).Info(t.Context()); !usererr.Is(err) {
		t.Errorf("another kind of server gave %v", err)
	}
}

func Example() {
	var backend infer.Backend = echo{} // such as a *llama.Engine
	s := httptest.NewServer(server.Handler(backend))
	defer s.Close()

	results, err := server.NewClient(s.URL, nil).Evaluate(context.Background(), []infer.Request{{Prompt: "Hello"}})
	fmt.Println(results[0].Text, err)
	// Output: Hello <nil>
}
