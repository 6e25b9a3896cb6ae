package openai

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/plaintext"
)

var question = infer.Request{Prompt: "Who?", Continuations: []string{"A", "B"}}

func TestAnEchoThatDisagreesWithTheListIsNotUsed(t *testing.T) {
	c := open(t, mock{maxTopK: 20, noTokenizer: true, echoShift: -20})
	wantScores(t, ask(t, c, question), []float64{-0.65, -0.66}, nil)
	if c.info.Can.Top != 20 {
		t.Errorf("got %+v, want scoring from the top list", c.info.Can)
	}
}

func TestLabelsAreListedWhereTheModelWouldEndItsTurn(t *testing.T) {
	c := open(t, mock{maxTopK: 20, noTokenizer: true, noEcho: true})
	wantScores(t, ask(t, c, infer.Request{Prompt: "Bye.", Continuations: []string{"A", "B"}}), []float64{-0.65, -0.66}, nil)
}

func TestAServerThatFillsInZerosDoesNotScore(t *testing.T) {
	if can := open(t, mock{maxTopK: 20, noTokenizer: true, zeros: true}).info.Can; can.Score {
		t.Errorf("got %+v", can)
	}
	// This one gives only an echo, with no list to check it against.
	_, err := Open(t.Context(), Options{URL: mock{maxTopK: 1, noTokenizer: true, zeros: true}.start(t)})
	if err == nil || !strings.Contains(err.Error(), "probability of 1") {
		t.Errorf("got %v", err)
	}
}

func TestAServerThatFailsItsTrialsIsRefused(t *testing.T) {
	m := mock{maxTopK: 20, noTokenizer: true, fails: func(prompt string) bool { return !strings.Contains(prompt, trial) }}
	if _, err := Open(t.Context(), Options{URL: m.start(t)}); err == nil || !strings.Contains(err.Error(), "trial requests") {
		t.Errorf("got %v", err)
	}
}

func TestAServerThatStopsEchoingIsRefused(t *testing.T) {
	m := mock{maxTopK: 20, noTokenizer: true, fails: func(prompt string) bool { return strings.HasSuffix(prompt, trial+"B") }}
	if _, err := Open(t.Context(), Options{URL: m.start(t)}); err == nil || !strings.Contains(err.Error(), "failed the next") {
		t.Errorf("got %v", err)
	}
}

func TestAPromptThatTheServerCutsIsAnError(t *testing.T) {
	const context = 200
	keepTail := func(p []rune) []rune { return p[max(0, len(p)-context):] }
	dropBlocks := func(p []rune) []rune {
		for len(p) > context {
			p = p[context/2:]
		}
		return p
	}
	for name, m := range map[string]mock{
		"echo":   {cut: keepTail},
		"list":   {cut: keepTail, noEcho: true},
		"blocks": {cut: dropBlocks},
	} {
		m.maxTopK, m.noTokenizer = 20, true
		c := open(t, m)
		for _, length := range []int{150, 201, 230, 1030, 180, 420} {
			prompt := strings.Repeat("rain ", 300)[:length]
			for _, request := range []infer.Request{
				{Prompt: prompt, Continuations: []string{"A"}}, {Prompt: prompt, Generate: &infer.Generate{MaxTokens: 4}},
			} {
				failure := ask(t, c, request).Error
				if isCut := length >= context; isCut != (failure != nil) || isCut && failure.Kind != infer.ErrorTooLong {
					t.Errorf("%s: a prompt of %d tokens gave the error %v", name, length, failure)
				}
			}
		}
	}
}

func TestALongPromptIsRefusedWhereTokensAreNotCounted(t *testing.T) {
	c := open(t, mock{maxTopK: 20, noTokenizer: true, noUsage: true})
	for length, fits := range map[int]bool{longestUncounted: true, longestUncounted + 1: false} {
		got := ask(t, c, infer.Request{Prompt: strings.Repeat("a", length), Continuations: []string{"A"}})
		if fits != (got.Error == nil) {
			t.Errorf("a prompt of %d bytes gave the error %v", length, got.Error)
		}
	}
}

func TestADefaultPenaltyIsTurnedOffWhereTheServerAllows(t *testing.T) {
	for _, m := range []mock{{noTokenizer: true, penalizes: true}, {noTokenizer: true, strict: true}} {
		if got := ask(t, open(t, m), infer.Request{Prompt: "Who?", Generate: &infer.Generate{MaxTokens: 1}}); got.Text != "A" {
			t.Errorf("%+v replied %+v", m, got)
		}
	}
}

func TestSGLangWithABOSToken(t *testing.T) {
	c := open(t, mock{maxTopK: 20, sglang: true})
	if prompt, err := renderQuestion(c.info); err != nil || prompt != "^<user>Who?<assistant>" || c.info.StartToken != "^" {
		t.Errorf("got the prompt %q and the BOS token %q, %v", prompt, c.info.StartToken, err)
	}
}

func TestOtherWeightsUnderTheSameNameAreNoticed(t *testing.T) {
	m := mock{maxTopK: 20, noTokenizer: true, tuned: new(atomic.Bool)}
	first, again := open(t, m), open(t, m)
	if how := first.info.Fingerprint.Difference(again.info.Fingerprint); how != "" {
		t.Errorf("one model differs from itself: %s", how)
	}
	if first.info.ChatTemplate != again.info.ChatTemplate {
		t.Errorf("the chat template depends on the server's address: %s", first.info.ChatTemplate)
	}
	m.tuned.Store(true)
	if first.info.Fingerprint.Difference(open(t, m).info.Fingerprint) == "" {
		t.Error("other weights have the same fingerprint")
	}
	results, err := first.Evaluate(t.Context(), []infer.Request{question})
	if err == nil || !strings.Contains(err.Error(), "other weights") {
		t.Errorf("an open client got %+v and %v", results, err)
	}
}

func TestAServerThatOnlyGeneratesHasAFingerprintToo(t *testing.T) {
	saysA, saysB := open(t, mock{noTokenizer: true}), open(t, mock{noTokenizer: true, saysB: true})
	if how := saysA.info.Fingerprint.Difference(saysB.info.Fingerprint); !strings.Contains(how, "replies") {
		t.Errorf("got %q", how)
	}
}

func TestAQuotedControlTokenIsRefused(t *testing.T) {
	for _, c := range []struct {
		server  mock
		text    string
		refused bool
	}{
		{mock{}, "<|end|>", true},
		{mock{}, "<|im_end|>", false}, // this tokenizer has no such token
		{mock{noTokenizer: true}, "<|im_end|>", true},
		{mock{noTokenizer: true}, "<b>[1]</b>", false},
	} {
		c.server.maxTopK = 20
		client := open(t, c.server)
		escaper, err := plaintext.NewEscaper(client.info.ControlTokens)
		if err != nil {
			t.Fatal(err)
		}
		got := ask(t, client, infer.Request{Prompt: "Who?", Continuations: []string{escaper.Escape(c.text)}})
		if c.refused && (got.Error == nil || !got.Error.BadInput() || !strings.Contains(got.Error.Message, c.text)) ||
			!c.refused && (got.Error != nil || len(got.Scored[0]) != len(c.text)) {
			t.Errorf("%s on %+v gave %+v", c.text, c.server, got)
		}
	}
}
