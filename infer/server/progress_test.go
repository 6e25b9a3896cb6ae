package server_test

import (
	"context"
	"reflect"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/server"
)

type reporting struct{ echo }

var reported = []infer.Progress{{Left: 9}, {Decoded: 9}}

func (r reporting) Stream(ctx context.Context, requests []infer.Request, done func(int, infer.Result) error) error {
	for _, p := range reported {
		if report := infer.ProgressFunc(ctx); report != nil {
			report(p)
		}
	}
	return r.echo.Stream(ctx, requests, done)
}

func TestProgressReachesOnlyAClientThatAsks(t *testing.T) {
	client := server.NewClient(listen(t, server.Handler(reporting{})), nil)
	var got []infer.Progress
	for _, ctx := range []context.Context{
		t.Context(), infer.WithProgress(t.Context(), func(p infer.Progress) { got = append(got, p) }),
	} {
		if results, err := client.Evaluate(ctx, prompts("a", "b")); err != nil || results[0].Text != "a" {
			t.Fatalf("got %v, %v", results, err)
		}
	}
	if !reflect.DeepEqual(got, reported) {
		t.Errorf("the client was told %v", got)
	}
}
