package openaiapi

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/server"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// serve returns the URL of a server on loopback.
func serve(t *testing.T, backend infer.Backend) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	info, err := backend.Info(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	served := make(chan error)
	go func() { served <- server.Serve(t.Context(), listener, Handler(backend, info)) }()
	t.Cleanup(func() {
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return "http://" + listener.Addr().String()
}

// exchange posts a body, or without one gets the URL. Headers are names and values.
func exchange(t *testing.T, url, body string, headers ...string) (status int, answer string) {
	t.Helper()
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

func ask[T any](t *testing.T, url, body string) (answer T) {
	t.Helper()
	status, text := exchange(t, url, body)
	if err := json.Unmarshal([]byte(text), &answer); err != nil || status != http.StatusOK {
		t.Fatalf("status %d, %v: %s", status, err, text)
	}
	return answer
}

// sameJSON compares two texts, but for the id and the time.
func sameJSON(t *testing.T, got, want string) {
	t.Helper()
	var a, b any
	if errA, errB := json.Unmarshal([]byte(want), &a), json.Unmarshal([]byte(got), &b); errA != nil || errB != nil {
		t.Fatalf("%v, %v: %s", errA, errB, got)
	}
	varying := cmpopts.IgnoreMapEntries(func(key string, _ any) bool { return key == "id" || key == "created" })
	if diff := cmp.Diff(a, b, varying); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// A speller is a stand-in whose tokens are bytes, with token 1 for <s>. It
// replies "ok" and ends, and thinks "?" likeliest everywhere.
type speller struct{ *testenv.StandIn }

func newSpeller() speller { return speller{testenv.NewStandIn()} }

func (s speller) Evaluate(ctx context.Context, requests []infer.Request) ([]infer.Result, error) {
	results, err := s.StandIn.Evaluate(ctx, requests)
	for i, request := range requests {
		r := &results[i]
		if r.Error == nil {
			r.Error = request.Check()
		}
		r.Tokens = request.Tokens
		for _, b := range []byte(strings.ReplaceAll(request.Prompt, "<s>", "\x01")) {
			r.Tokens = append(r.Tokens, int32(b))
		}
		var traced []int32
		if request.Trace != nil && request.Trace.Prompt {
			traced = append(traced, r.Tokens...)
		}
		if request.Generate != nil {
			n := min(request.Generate.MaxTokens, 3)
			r.Text, r.Usage.Generated, traced = "ok"[:min(n, 2)], min(n, 2), append(traced, []int32{'o', 'k', 0}[:n]...)
			if n < 3 {
				r.Finish = infer.FinishLength
			}
		}
		for k := 0; request.Trace != nil && k < len(traced); k++ {
			token := spell(traced[k], -2)
			token.Top = []infer.Token{spell('?', -1)}[:min(1, request.Trace.Top)]
			r.Trace = append(r.Trace, token)
		}
	}
	return results, err
}

func spell(id int32, logProb float64) infer.Token {
	token := infer.Token{ID: id, Text: string(id), LogProb: logProb}
	switch {
	case id < 2:
		token.Text = []string{"</s>", "<s>"}[id]
	case id > 127:
		token.Text, token.Bytes = "\uFFFD", []byte{byte(id)}
	}
	return token
}
