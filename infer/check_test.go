package infer

import (
	"slices"
	"strings"
	"testing"
)

func TestRequestsPastALimitAreRefused(t *testing.T) {
	texts := func(n int) []string { return slices.Repeat([]string{"a"}, n) }
	if failure := (Request{Prompt: "a", Continuations: texts(maxContinuations)}).Check(); failure != nil {
		t.Errorf("at the limit: %v", failure)
	}
	for want, request := range map[string]Request{
		"16385 continuations": {Prompt: "a", Continuations: texts(maxContinuations + 1)},
		"more than 256 MiB":   {Prompt: strings.Repeat("a", 1<<20), Continuations: texts(257)},
		"1025 stop strings":   {Prompt: "a", Generate: &Generate{MaxTokens: 1, Stop: texts(maxStops + 1)}},
		"1048577 tokens":      {Prompt: "a", Generate: &Generate{MaxTokens: 1, Draft: make([]int32, maxDraft+1)}},
		"4097 edits":          {Prompt: "a", Edits: make([]Edit, maxEdits+1)},
	} {
		if failure := request.Check(); failure == nil || !failure.BadInput() || !strings.Contains(failure.Message, want) {
			t.Errorf("got %v, want %q", failure, want)
		}
	}
}
