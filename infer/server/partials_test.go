package server_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/server"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// drafting reports each request's draft as its partial reply, and two partials of no request.
type drafting struct{ echo }

func (d drafting) Stream(ctx context.Context, requests []infer.Request, done func(int, infer.Result) error) error {
	partials := []infer.Partial{{Index: -1}, {Index: len(requests)}}
	for i, request := range requests {
		partials = append(partials, infer.Partial{Index: i, Tokens: request.Generate.Draft})
	}
	infer.ProgressFunc(ctx)(infer.Progress{Partials: partials})
	return d.echo.Stream(ctx, requests, done)
}

func TestPartialsKeepTheCallersIndexes(t *testing.T) {
	requests := prompts("not UTF-8 \xff", "answered before the break", "a", "b", "c", "d", "e")
	for i := range requests {
		// Each makes a line far longer than a scanner's buffer.
		requests[i].Generate = &infer.Generate{MaxTokens: 1, Draft: slices.Repeat([]int32{int32(i)}, 50_000)}
	}
	var broken atomic.Bool
	sound := server.Handler(drafting{})
	client := server.NewClient(listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && !broken.Swap(true) {
			_, _ = io.Copy(io.Discard, r.Body)
			fmt.Fprintln(w, `{"progress": {"partials": [{"index": 2, "tokens": [0]}]}}`) // beyond its part
			fmt.Fprintln(w, `{"index": 0, "result": {"text": "kept"}}`)
			return
		}
		r.Header.Del("Fairprobe-Heartbeat") // its beat is slower than the hurried client's
		sound.ServeHTTP(w, r)
	})), nil)
	client.Hurry()
	client.SplitAbove(2)
	testenv.Must(client.Info(t.Context()))

	var got []int
	testenv.Must(client.Evaluate(infer.WithProgress(t.Context(), func(p infer.Progress) {
		for _, partial := range p.Partials {
			got = append(got, partial.Index)
			if !slices.Equal(partial.Tokens, requests[partial.Index].Generate.Draft) {
				t.Errorf("request %d got another's partial", partial.Index)
			}
		}
	}), requests))
	if want := []int{2, 3, 4, 5, 6}; !slices.Equal(got, want) {
		t.Errorf("got partials of %v, want %v", got, want)
	}
}

func TestAServerThatKnowsNoHintsIsAskedWithout(t *testing.T) {
	for field, hinted := range map[string]infer.Generate{
		"draft": {MaxTokens: 3, Draft: []int32{1}}, "until": {MaxTokens: 3, Until: "A"},
	} {
		backend := new(recorder)
		sound := server.Handler(backend)
		client := server.NewClient(listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if bytes.Contains(body, []byte(field)) {
				w.WriteHeader(http.StatusBadRequest)
				fmt.Fprintf(w, `{"error":{"message":"request 1: unknown field \"%s\"","bad_input":true}}`, field)
				return
			}
			r.Body = io.NopCloser(bytes.NewReader(body))
			sound.ServeHTTP(w, r)
		})), nil)
		sent := hinted
		testenv.Must(client.Evaluate(t.Context(), []infer.Request{{Prompt: "a"}, {Prompt: "b", Generate: &sent}}))
		want := []infer.Request{{Prompt: "a"}, {Prompt: "b", Generate: &infer.Generate{MaxTokens: 3}}}
		if !reflect.DeepEqual(backend.requests, want) || !reflect.DeepEqual(sent, hinted) {
			t.Errorf("%s: the backend got %+v, and the caller's request became %+v", field, backend.requests, sent)
		}
		if _, err := client.Evaluate(t.Context(), prompts(field)); err == nil {
			t.Errorf("%s: the refusal of a call without hints was lost", field)
		}
	}
}
