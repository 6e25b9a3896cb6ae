package server_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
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
