package llama

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/fairprobe/fairprobe/infer"
)

func TestAGuessContinuesTheLongestMatch(t *testing.T) {
	for _, c := range []struct{ text, want []int32 }{
		{[]int32{1, 2, 3}, nil},
		{[]int32{1, 2, 3, 4, 5, 6, 1}, []int32{2, 3, 4}},
		{[]int32{1, 2, 3, 4, 5, 9, 2, 7, 1, 2}, []int32{3, 4, 5, 9, 2}},
		{[]int32{1, 5, 0, 1, 6, 7, 8, 1}, []int32{6, 7, 8}},
		{[]int32{1, 2, 1, 2, 1, 2}, []int32{1, 2, 1, 2, 1, 2}},
	} {
		if got := guess(c.text, 6); !slices.Equal(got, c.want) {
			t.Errorf("after %v: got %v, want %v", c.text, got, c.want)
		}
	}
}

func drawnTokens(result infer.Result) (tokens []int32) {
	for _, token := range result.Trace {
		tokens = append(tokens, token.ID)
	}
	return tokens
}

func TestNoDraftChangesAResult(t *testing.T) {
	check(t, 400, func(t *rapid.T) {
		requests := drawRequests(t, "abcd", fakeInfo.Layers)
		for i := range requests {
			requests[i].Trace = &infer.Trace{Top: 2}
			requests[i].Generate = &infer.Generate{MaxTokens: rapid.IntRange(1, 20).Draw(t, "limit"),
				Temperature: float64(rapid.IntRange(0, 1).Draw(t, "temperature")),
				Stop:        rapid.SliceOfN(rapid.Just("ca"), 0, 1).Draw(t, "stop")}
		}
		jobs := newJobs(requests, letters, &fakeInfo)
		l := drawLimits(t, jobs)
		l.cheapRows = 0
		want := runJobs(t, &fakeDecoder{limits: l}, letters, l, jobs)
		for i := range requests {
			right := drawnTokens(want[i])
			// The rest has tokens that give a NaN, and ids that are no tokens.
			rest := rapid.SliceOfN(rapid.Int32Range(-1, int32(len(letters))), 0, 30).Draw(t, "rest")
			requests[i].Generate.Draft = slices.Concat(right[:rapid.IntRange(0, len(right)).Draw(t, "right")], rest)
		}
		l.cheapRows = 8
		for i, got := range runJobs(t, &fakeDecoder{limits: l}, letters, l, newJobs(requests, letters, &fakeInfo)) {
			if diff := answersDiff(want[i], got, 0); diff != "" || got.Usage.Generated != want[i].Usage.Generated {
				t.Fatalf("request %d (-plain +drafted):\n%s", i, diff)
			}
		}
	})
}

func TestAPartialReplyIsCaughtUpInOneBatch(t *testing.T) {
	e := openTiny(t, "llama", "", true)
	request := infer.Request{Prompt: "Once upon", Trace: new(infer.Trace),
		Generate: &infer.Generate{MaxTokens: 60, Temperature: 2}}
	var reports []infer.Progress
	run := func() infer.Result {
		reports = nil
		results, err := e.Evaluate(infer.WithProgress(t.Context(), func(p infer.Progress) {
			reports, e.tally.shown = append(reports, p), time.Time{} // so that partials are due
		}), []infer.Request{request})
		if err != nil {
			t.Fatal(err)
		}
		return results[0]
	}
	want := run()
	partial := reports[len(reports)-2].Partials[0].Tokens
	if len(partial) < 20 || !slices.Equal(partial, drawnTokens(want)[:len(partial)]) {
		t.Fatalf("the last partial of %v was %v", drawnTokens(want), partial)
	}
	request.Generate.Draft = partial
	got := run()
	if diff := answersDiff(want, got, 1e-4); diff != "" || got.Usage != want.Usage {
		t.Errorf("usage %v and %v (-plain +drafted):\n%s", want.Usage, got.Usage, diff)
	}
	if batches := len(reports) - 1; batches != 2 {
		t.Errorf("the prompt and the draft took %d batches", batches)
	}
}
