package llama

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func TestProgressCountsTheTokensThatAreDecoded(t *testing.T) {
	e := open(t, Options{Model: tinyModel(t, "llama", ""), Threads: 1})
	// A reply that stops at a letter ends long before its limit.
	for _, stop := range [][]string{nil, strings.Split("abcdefghijklmnopqrstuvwxyz", "")} {
		var requests []infer.Request
		for i := range 200 {
			requests = append(requests, infer.Request{
				Prompt:   fmt.Sprintf("Shared. %d: and then some words", i),
				Generate: &infer.Generate{MaxTokens: 30, Temperature: 2, Stop: stop},
			})
		}
		var reports []infer.Progress
		ctx := infer.WithProgress(t.Context(), func(p infer.Progress) { reports = append(reports, p) })
		decoded := 0
		for _, result := range testenv.Must(e.Evaluate(ctx, requests)) {
			decoded += result.Usage.Decoded
		}
		first, last := reports[0], reports[len(reports)-1]
		if first.Decoded != 0 || first.Left < decoded || !reflect.DeepEqual(last, infer.Progress{Decoded: decoded}) {
			t.Errorf("%d tokens were reported as %v to %v", decoded, first, last)
		}
		for _, p := range reports {
			if expected := p.Decoded + p.Left; 2*p.Decoded > decoded && (expected < decoded*4/5 || expected > decoded*5/4) {
				t.Errorf("after %d of %d tokens, %d were expected", p.Decoded, decoded, expected)
			}
		}
	}
}
