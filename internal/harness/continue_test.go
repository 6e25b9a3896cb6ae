package harness

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// talker goes on with one reply from wherever the prompt has left it.
func talker(whole string) *testenv.StandIn {
	model := testenv.NewStandIn()
	model.Reply = func(prompt string) string {
		written := prompt[strings.LastIndex(prompt, "Answer:")+len("Answer:"):]
		return strings.TrimPrefix(whole, strings.TrimPrefix(written, "</user><assistant>"))
	}
	return model
}

func musings(words int) string {
	var text strings.Builder
	for i := range words {
		fmt.Fprintf(&text, "hm%d ", i)
	}
	return text.String()
}

func TestReplyIsContinuedToItsAnswer(t *testing.T) {
	long := musings(300) + ". The answer is C."
	for _, c := range []struct {
		harness, reply string
		outcome        task.Outcome
		requests       int
	}{
		{"generate", long, task.Picked, 4},
		{"generate", "<think>" + musings(100) + "</think> C", task.Picked, 2},
		{"generate,tokens=64", long, task.Truncated, 1},
		{"generate", "The answer is C. " + long, task.Picked, 1},
		{"generate", strings.Repeat("well then ", 5000), task.Truncated, 1},
		{"generate,template=raw", "hm\n\n" + long, task.Truncated, 1},
	} {
		got, requests := answer(t, mustParse(t, c.harness), talker(c.reply), quiz)
		if v := got[0]; v.Outcome != c.outcome || len(requests) != c.requests || !strings.HasPrefix(c.reply, *v.Text) {
			t.Errorf("%s on %.30q: %s after %d requests, want %s after %d", c.harness, c.reply, v.Outcome, len(requests), c.outcome, c.requests)
		}
	}
}

func TestReplyIsContinuedUpToTheContext(t *testing.T) {
	const context = 200
	model := talker(musings(1000))
	model.Model.Context = context
	model.Fail = func(r infer.Request) *infer.Error {
		if len(strings.Fields(r.Prompt))+r.Generate.MaxTokens > context {
			return &infer.Error{Kind: infer.ErrorTooLong, Message: "too long"}
		}
		return nil
	}
	got, requests := answer(t, mustParse(t, "generate"), model, quiz)
	used := len(strings.Fields(requests[0].Prompt + *got[0].Text))
	if got[0].Outcome != task.Truncated || used != context {
		t.Errorf("got %s with %d of %d tokens used", got[0].Outcome, used, context)
	}
}
