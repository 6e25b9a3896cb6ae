package openai

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fairprobe/fairprobe/infer/internal/remote"
)

// A mock is a server in vLLM's shape, whose abilities can be taken away. Each
// character is a token, ^ is the BOS token, <|end|> is read as $, and a character c has the
// log-probability −c/100 wherever it stands.
type mock struct {
	models                     []string
	noTokenizer, noEcho, wraps bool
	maxTopK                    int
	key                        string

	sglang    bool // /detokenize answers as SGLang's does
	penalizes bool // repetition, unless it is told not to
	strict    bool // refuses the fields that OpenAI lacks
	saysB     bool
	noUsage   bool
	echoShift float64 // is added to each echoed log-probability
	zeros     bool    // every token's own log-probability is 0
	// cut drops part of a prompt that does not fit.
	cut func(prompt []rune) []rune
	// tuned gives the model other weights, with lower log-probabilities.
	tuned *atomic.Bool
	// fails picks the prompts that get a malformed reply.
	fails func(prompt string) bool
}

func (m mock) start(t *testing.T) string {
	server := m.serve()
	t.Cleanup(server.Close)
	return server.URL
}

// StartMock gives the example a server.
var StartMock = mock{maxTopK: 20}.serve

func (m mock) serve() *httptest.Server {
	routes := http.NewServeMux()
	handle := func(pattern string, answer func(mockCall) (string, int)) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			var body mockCall
			_ = json.NewDecoder(r.Body).Decode(&body)
			reply, status := answer(body)
			if given := r.Header.Get("Authorization"); m.key != "" && given != "Bearer "+m.key {
				reply, status = `{"error":{"message":"wrong key: `+given+`"}}`, http.StatusUnauthorized
			}
			w.WriteHeader(status)
			fmt.Fprint(w, reply)
		})
	}
	handle("GET /v1/models", func(mockCall) (string, int) {
		list := []servedModel{{ID: "m", Context: 60}}
		if m.noTokenizer {
			list[0].Context = 0
		}
		for _, name := range m.models {
			list = append(list, servedModel{ID: name})
		}
		return `{"data":` + toJSON(list) + `}`, http.StatusOK
	})
	handle("POST /v1/completions", m.complete)
	if !m.noTokenizer {
		handle("GET /version", func(mockCall) (string, int) { return `{"version":"0.11.0"}`, http.StatusOK })
		handle("POST /tokenize", func(c mockCall) (string, int) { return `{"tokens":` + toJSON(c.read()) + `}`, http.StatusOK })
		handle("POST /detokenize", m.detokenize)
	}
	return httptest.NewServer(routes)
}

func (m mock) detokenize(c mockCall) (string, int) {
	text := string(c.Tokens)
	if !m.sglang {
		return `{"prompt":` + toJSON(text) + `}`, http.StatusOK
	}
	if c.SkipSpecial == nil || *c.SkipSpecial {
		text = strings.ReplaceAll(text, "^", "")
	}
	return `{"text":` + toJSON(text) + `}`, http.StatusOK
}

func (m mock) logProb(r rune) float64 {
	if m.tuned != nil && m.tuned.Load() {
		return float64(-r) / 50
	}
	return float64(-r) / 100
}

func toJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

type mockCall struct {
	Prompt            json.RawMessage
	Messages          []remote.Message
	Tokens            []rune
	AddSpecial        *bool   `json:"add_special_tokens"`
	SkipSpecial       *bool   `json:"skip_special_tokens"`
	RepeatPenalty     float64 `json:"repeat_penalty"`
	RepetitionPenalty float64 `json:"repetition_penalty"`
	Seed              int
	Echo              bool
	LogProbs          int
}

func (c mockCall) read() (tokens []rune) {
	var text string
	if json.Unmarshal(c.Prompt, &tokens) == nil {
		return tokens
	}
	for _, m := range c.Messages {
		text += "<" + m.Role + ">" + m.Content
	}
	if c.Messages != nil {
		return []rune("^" + text + "<assistant>")
	}
	_ = json.Unmarshal(c.Prompt, &text)
	if c.AddSpecial == nil || *c.AddSpecial {
		text = "^" + text
	}
	return []rune(strings.ReplaceAll(text, "<|end|>", "$"))
}

// complete replies with A, and lists the letters from there on.
func (m mock) complete(c mockCall) (string, int) {
	prompt := c.read()
	if m.wraps {
		prompt = []rune("<user>" + string(prompt) + "<assistant>")
	}
	if m.cut != nil {
		prompt = m.cut(prompt)
	}
	if m.fails != nil && m.fails(string(prompt)) {
		return `{"choices":[]}`, http.StatusOK
	}
	if c.LogProbs > m.maxTopK {
		return `{"object":"error","message":"too many logprobs"}`, http.StatusBadRequest
	}
	if strings.HasPrefix(string(prompt), "^^") {
		return `{"object":"error","message":"the start token is doubled"}`, http.StatusBadRequest
	}
	top := map[string]float64{}
	for r := 'A'; r < 'A'+rune(c.LogProbs); r++ {
		top[string(r)] = m.logProb(r)
	}
	if strings.HasSuffix(string(prompt), "Bye.") && c.Seed < 3 {
		return fmt.Sprintf(`{"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":%d}}`, len(prompt)), http.StatusOK
	}
	if m.strict && c.RepeatPenalty+c.RepetitionPenalty != 0 {
		return `{"error":{"message":"unrecognized argument"}}`, http.StatusBadRequest
	}
	shown := []rune{'A'}
	if m.saysB || m.penalizes && c.RepeatPenalty != 1 {
		shown = []rune{'B'}
	}
	if c.Echo && !m.noEcho {
		shown = []rune(string(prompt) + "A")
	}
	var tokens []string
	var logProbs []*float64
	var tops []map[string]float64
	for _, r := range shown {
		logProb := m.logProb(r)
		if m.zeros {
			logProb = 0
		} else if c.Echo {
			logProb += m.echoShift
		}
		tokens, logProbs, tops = append(tokens, string(r)), append(logProbs, &logProb), append(tops, top)
	}
	if len(shown) > 1 {
		logProbs[0], tops[0] = nil, nil
	}
	if m.noUsage {
		prompt = nil
	}
	finish := "length"
	if strings.Contains(string(prompt), "filter") {
		finish = "content_filter"
	}
	return fmt.Sprintf(`{"choices":[{"text":%s,"finish_reason":%q,"logprobs":{"tokens":%s,"token_logprobs":%s,"top_logprobs":%s}}],
		"usage":{"prompt_tokens":%d,"completion_tokens":1,"prompt_tokens_details":null}}`,
		toJSON(string(shown)), finish, toJSON(tokens), toJSON(logProbs), toJSON(tops), len(prompt)), http.StatusOK
}
