package main

import (
	"strings"
	"testing"
	"time"

	"github.com/fairprobe/fairprobe/internal/base/progress"
)

func TestTheTimeLeftFollowsTokensAndLeavesOutLoading(t *testing.T) {
	var log strings.Builder
	m, start := meter{w: &log}, time.Now()
	for _, at := range []struct{ seconds, tokens int64 }{{0, 0}, {60, 500}, {70, 1000}} {
		step := progress.Step{Name: "Answers", Total: 100, Tokens: at.tokens, ExpectedTokens: 7000}
		m.update(step, start.Add(time.Duration(at.seconds)*time.Second))
	}
	const want = "Answers: 0 of 100 (500 of about 7,000 tokens)\n" +
		"Answers: 0 of 100 (1,000 of about 7,000 tokens), about 2m0s left\n"
	if log.String() != want {
		t.Errorf("got\n%swant\n%s", &log, want)
	}
}

func TestALogHasTheLastLineOnce(t *testing.T) {
	var log strings.Builder
	m, start := meter{w: &log}, time.Now()
	for _, at := range []struct{ seconds, done int64 }{{0, 0}, {3, 1}, {4, 2}, {5, 2}} {
		m.update(progress.Step{Name: "Answers", Done: at.done, Total: 2}, start.Add(time.Duration(at.seconds)*time.Second))
	}
	if want := "Answers: 1 of 2\nAnswers: 2 of 2\n"; log.String() != want {
		t.Errorf("got\n%swant\n%s", &log, want)
	}
}
