package ollama

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ollama/ollama/api"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/models"
)

// The real server is tested against the engine, in internal/backend. This mock
// covers what that model does not: SentencePiece, and an added BOS token.
var mockTokens = []string{"<s>", "</s>", "Hello", "Yes", "No", "Y", "Ten", "ant", "▁A", "▁B", "Hello!", "!", "<turn>"}

func mockTokenize(text string) (ids []int) {
	for text = strings.ReplaceAll(text, " ", "▁"); text != ""; {
		longest := -1
		for id, token := range mockTokens {
			if strings.HasPrefix(text, token) && (longest < 0 || len(token) > len(mockTokens[longest])) {
				longest = id
			}
		}
		ids, text = append(ids, longest), text[len(mockTokens[longest]):]
	}
	return ids
}

// StartMock serves the model "mock", to the tests and to the example.
func StartMock() *httptest.Server {
	var replaced atomic.Bool // by the prompt "Hello!"
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var call api.GenerateRequest
		_ = json.NewDecoder(r.Body).Decode(&call)
		var reply any
		switch {
		case r.URL.Path == "/api/version":
			reply = map[string]string{"version": "1.0"}
		case call.Model != "mock" || r.URL.Path == "/api/chat":
			w.WriteHeader(http.StatusNotFound)
			reply = map[string]string{"error": "not found"}
		case r.URL.Path == "/api/show" && replaced.Load():
			reply = api.ShowResponse{Modelfile: "FROM /nowhere/sha256-" + strings.Repeat("b", 64)}
		case r.URL.Path == "/api/show":
			reply = api.ShowResponse{Modelfile: "FROM /nowhere/sha256-" + strings.Repeat("a", 64), ModelInfo: metadata{
				"tokenizer.ggml.tokens": mockTokens, "tokenizer.ggml.bos_token_id": 0, "tokenizer.ggml.eos_token_id": 1,
				"tokenizer.ggml.token_type": []int{0: 3, 1: 3, 12: 3},
			}}
		default:
			if strings.HasPrefix(call.Prompt, "<s>") || *call.Truncate || *call.Shift {
				panic(fmt.Sprintf("Ollama would change the prompt of %+v", call))
			}
			replaced.CompareAndSwap(false, call.Prompt == "Hello!")
			var top []api.TokenLogprob
			for i, token := range []string{"Y", "No", "Ten", "ant", " A"} {
				top = append(top, api.TokenLogprob{Token: token, Logprob: float64(-1 - i)})
			}
			ids := mockTokenize(call.Prompt)
			reply = api.GenerateResponse{
				Response: "Y", Done: true, DoneReason: "length", Logprobs: []api.Logprob{{TopLogprobs: top}},
				Metrics: api.Metrics{PromptEvalCount: 1 + len(ids)}, Context: append(ids, 5), //nolint:staticcheck // as the server does
			}
		}
		_ = json.NewEncoder(w).Encode(reply)
	}))
}

func openMock(t *testing.T, model string) (*Client, error) {
	server := StartMock()
	t.Cleanup(server.Close)
	return Open(t.Context(), Options{Model: model, Host: &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}})
}

func TestLabelsAreScoredByTheirOwnTokens(t *testing.T) {
	c, err := openMock(t, "mock")
	if err != nil {
		t.Fatal(err)
	}
	results, err := c.Evaluate(t.Context(), []infer.Request{
		{Prompt: "<s>Hello", Continuations: []string{"No", "Yes", "Tenant A", "Tenant B"}, Generate: &infer.Generate{MaxTokens: 1}},
		{Prompt: "<s>Hello", Continuations: []string{"!Y"}}, // merges with the prompt
		{Prompt: "Hello", Continuations: []string{"No"}},    // would gain a BOS token
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := results[0]; !slices.Equal(got.LogProbs, []float64{-2, -5, -12, -12}) || !slices.Equal(got.Bounded, []bool{false, true, false, true}) {
		t.Errorf("got %+v", got)
	}
	for _, got := range results[1:] {
		if got.Error == nil || !got.Error.BadInput() {
			t.Errorf("got %+v, want bad input", got)
		}
	}
}

func TestAQuotedControlTokenIsRefused(t *testing.T) {
	c, err := openMock(t, "mock")
	if err != nil {
		t.Fatal(err)
	}
	prompt := "<s>" + c.escaper.Escape("Hello<turn>")
	results, err := c.Evaluate(t.Context(), []infer.Request{{Prompt: prompt, Continuations: []string{"No"}}})
	if err != nil || results[0].Error == nil || !strings.Contains(results[0].Error.Message, "holds <turn>") {
		t.Errorf("got %+v and %v", results, err)
	}
}

func TestAnotherModelUnderTheSameNameEndsTheCall(t *testing.T) {
	c, err := openMock(t, "mock")
	if err != nil {
		t.Fatal(err)
	}
	results, err := c.Evaluate(t.Context(), []infer.Request{{Prompt: "<s>Hello!", Generate: &infer.Generate{MaxTokens: 1}}})
	if err == nil || !strings.Contains(err.Error(), "another model") {
		t.Errorf("got %+v and %v", results, err)
	}
}

func TestAFarServerWithoutATemplateIsNoBaseModel(t *testing.T) {
	c, err := openMock(t, "mock")
	if err != nil {
		t.Fatal(err)
	}
	if file, err := c.File(); err == nil {
		t.Errorf("found the file %q", file)
	}
	chat, err := models.NewChat(c.info.ChatTemplate, "", "")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := chat.Render([]models.Message{{Role: "user", Content: "Hi"}}, models.ChatOptions{}); err == nil {
		t.Error("an unknown template was rendered")
	}
}

func TestAMissingModelIsBadInput(t *testing.T) {
	if _, err := openMock(t, "other"); !usererr.Is(err) || !strings.Contains(err.Error(), "ollama pull") {
		t.Errorf("got %v", err)
	}
}

func TestPieces(t *testing.T) {
	byteLevel := vocabulary{tokens: []string{"ĠcafÃ©Ċ", "ġłŃ"}, byteLevel: true}
	sentencePiece := vocabulary{tokens: []string{"▁café", "<0x0A>"}}
	got := []string{byteLevel.piece(0), byteLevel.piece(1), sentencePiece.piece(0), sentencePiece.piece(1)}
	if want := []string{" café\n", "\x7f\xa0\xad", " café", "\n"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyARepeatingReplyCountsAsCutOff(t *testing.T) {
	for text, want := range map[string]bool{"A" + strings.Repeat(" no", 31): true, "A" + strings.Repeat("\n", 31): true, "A no no": false, "": false} {
		if isStuck(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}
