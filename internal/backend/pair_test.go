package backend

import (
	"context"
	"reflect"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// halfway is an engine that reports its first request's draft as a partial reply.
type halfway struct{ *testenv.StandIn }

func (halfway) Close() error { return nil }

func (h halfway) Evaluate(ctx context.Context, requests []infer.Request) ([]infer.Result, error) {
	report := infer.ProgressFunc(ctx)
	report(infer.Progress{Left: 9})
	report(infer.Progress{Decoded: 4, Left: 5, Partials: []infer.Partial{{Tokens: requests[0].Generate.Draft}}})
	return h.StandIn.Evaluate(ctx, requests)
}

func TestAPairReportsOnlyItsEnginesPartials(t *testing.T) {
	p := &pair{server: testenv.NewStandIn(), engine: halfway{testenv.NewStandIn()}}
	var got []infer.Progress
	testenv.Must(p.Evaluate(infer.WithProgress(t.Context(), func(p infer.Progress) { got = append(got, p) }), []infer.Request{
		{Prompt: "for the server", Generate: &infer.Generate{MaxTokens: 9}},
		{Prompt: "for the engine", Generate: &infer.Generate{MaxTokens: 9, Stop: []string{"."}, Draft: []int32{7}}},
	}))
	if want := []infer.Progress{{Partials: []infer.Partial{{Index: 1, Tokens: []int32{7}}}}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
