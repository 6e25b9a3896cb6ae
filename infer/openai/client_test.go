package openai

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/models"
)

func open(t *testing.T, m mock) *Client {
	t.Helper()
	c, err := Open(t.Context(), Options{URL: m.start(t) + "/v1/", APIKey: m.key})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func ask(t *testing.T, c *Client, request infer.Request) infer.Result {
	t.Helper()
	results, err := c.Evaluate(t.Context(), []infer.Request{request})
	if err != nil {
		t.Fatal(err)
	}
	return results[0]
}

func wantScores(t *testing.T, got infer.Result, logProbs []float64, bounded []bool) {
	t.Helper()
	near := func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }
	if !slices.EqualFunc(got.LogProbs, logProbs, near) || !slices.Equal(got.Bounded, bounded) {
		t.Errorf("got %v, bounded %v, %v; want %v, bounded %v", got.LogProbs, got.Bounded, got.Error, logProbs, bounded)
	}
}

func renderQuestion(info infer.Info) (string, error) {
	chat, err := models.NewChat(info.ChatTemplate, info.StartToken, info.EndToken)
	if err != nil {
		return "", err
	}
	return chat.Render([]models.Message{{Role: "user", Content: "Who?"}}, models.ChatOptions{})
}

func TestVLLM(t *testing.T) {
	c := open(t, mock{maxTopK: 20, key: "secret"})
	prompt, err := renderQuestion(c.info)
	if err != nil || prompt != "^<user>Who?<assistant>" {
		t.Fatalf("got the prompt %q, %v", prompt, err)
	}
	if i := c.info; i.Runtime != "vLLM 0.11.0" || !i.AddStart || i.StartToken != "^" || i.Can != (infer.Abilities{Score: true, Generate: true, ScoreAny: true}) {
		t.Errorf("the model is %+v", i)
	}
	got := ask(t, c, infer.Request{Prompt: prompt, Continuations: []string{"A", "d d"}, Generate: &infer.Generate{MaxTokens: 1}})
	wantScores(t, got, []float64{-0.65, -2.32}, nil)
	if got.Text != "A" || got.Finish != infer.FinishLength {
		t.Errorf("got the reply %q, %s", got.Text, got.Finish)
	}
	if got := ask(t, c, infer.Request{Prompt: prompt, Generate: &infer.Generate{MaxTokens: 40}}); got.Error == nil || got.Error.Kind != infer.ErrorTooLong {
		t.Errorf("a reply beyond the context gave %+v", got)
	}
	if got := ask(t, c, infer.Request{Prompt: "filter", Generate: &infer.Generate{MaxTokens: 1}}); got.Error == nil {
		t.Errorf("a filtered reply passed for the model's: %+v", got)
	}
}

func TestEchoWithoutATokenizer(t *testing.T) {
	c := open(t, mock{maxTopK: 20, noTokenizer: true})
	wantScores(t, ask(t, c, infer.Request{Prompt: "Who?", Continuations: []string{"A", "d d"}}), []float64{-0.65, -2.32}, nil)
	if prompt, err := renderQuestion(c.info); err == nil || !strings.Contains(err.Error(), "unknown") {
		t.Errorf("an unknown template gave %q, %v", prompt, err)
	}
}

func TestAServerThatIgnoresEchoGivesBounds(t *testing.T) {
	c := open(t, mock{maxTopK: 5, noTokenizer: true, noEcho: true})
	if c.info.Can.Top != 5 {
		t.Errorf("got a top list of %d, want 5", c.info.Can.Top)
	}
	// "Ax" may begin with the token A, so its bound is above the list's floor.
	got := ask(t, c, infer.Request{Prompt: "Who?", Continuations: []string{"B", "Z", "Ax"}})
	wantScores(t, got, []float64{-0.66, -0.69, -0.65}, []bool{false, true, true})
	if got := ask(t, c, infer.Request{Prompt: "Who?", Continuations: []string{"Candidate A"}}); got.Error == nil || !got.Error.BadInput() {
		t.Errorf("a label of two words gave %+v", got)
	}
}

func TestAServerWithoutLogProbsOnlyGenerates(t *testing.T) {
	if can := open(t, mock{noTokenizer: true}).info.Can; can != (infer.Abilities{Generate: true}) {
		t.Errorf("got %+v", can)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		server  mock
		options Options
		want    string
	}{
		{mock{models: []string{"n"}}, Options{}, "#NAME, from m, n"},
		{mock{}, Options{Model: "x"}, `no model "x"`},
		{mock{wraps: true, noTokenizer: true}, Options{}, "does not take prompts as they are"},
		{mock{key: "secret"}, Options{}, "API key is missing"},
		{mock{key: "secret"}, Options{APIKey: "old secret"}, "or wrong"},
	} {
		c.options.URL = c.server.start(t)
		_, err := Open(t.Context(), c.options)
		if !usererr.Is(err) || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want bad input that says %q", err, c.want)
		}
	}
}

func TestATokenThatSpansTheJoinIsScored(t *testing.T) {
	start, err := continuationStart(&prompt{tokens: []int32{1, 2}}, "A b", []int32{1, 3, 4}, []string{"Answer:", " A", " b"})
	if start != 1 || err != nil {
		t.Errorf("got %d, %v; want 1", start, err)
	}
}
