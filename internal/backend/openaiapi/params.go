package openaiapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fairprobe/fairprobe/infer"
)

// The limits of a call are those of /evaluate.
const (
	maxBodyBytes = 256 << 20
	maxRequests  = 1 << 20
)

// params are the members of a JSON object that have yet to be read. After the
// first error, which finish returns, reading does nothing.
type params struct {
	path    string // such as "messages[0]."
	members map[string]json.RawMessage
	err     error
}

// readParams reads a call's body, and checks that it is meant for our model.
func (a *api) readParams(w http.ResponseWriter, r *http.Request) (*params, error) {
	tooLarge := refusal(http.StatusRequestEntityTooLarge, "request_too_large", "", "a call may hold %d MiB: "+
		"send several smaller ones", maxBodyBytes>>20)
	if r.ContentLength > maxBodyBytes {
		return nil, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, tooLarge
	}
	if err != nil {
		return nil, invalid("", "reading the body: %v", err)
	}
	if !utf8.Valid(body) {
		return nil, invalid("", "the body is not valid UTF-8")
	}
	p := new(params)
	err = json.Unmarshal(body, &p.members)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, invalid("", "malformed JSON at byte %d: %v", syntax.Offset, syntax)
	}
	if err != nil || p.members == nil {
		return nil, invalid("", "the body must be a JSON object")
	}
	var model string
	if p.take("model", &model, "a string") && model != "" {
		return p, a.checkModel(model)
	}
	return p, nil
}

func (p *params) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

// take decodes a member, and reports whether it was there. Null counts as absent.
func (p *params) take(name string, into any, want string) bool {
	text, found := p.members[name]
	delete(p.members, name)
	if !found || p.err != nil || string(text) == "null" {
		return false
	}
	if json.Unmarshal(text, into) != nil {
		p.fail(invalid(p.path+name, "%s must be %s", p.path+name, want))
	}
	return p.err == nil
}

func (p *params) require(name string, into any, want string) {
	if !p.take(name, into, want) {
		p.fail(refusal(http.StatusBadRequest, "missing_required_parameter", p.path+name, "%s is required", p.path+name))
	}
}

func (p *params) flag(name string) (value bool) {
	p.take(name, &value, "true or false")
	return value
}

// count reads a whole number from least to most, and reports whether it was there.
func (p *params) count(name string, into *int, least, most int) bool {
	found := p.take(name, into, "a whole number")
	if found && (*into < least || *into > most) {
		p.fail(invalid(p.path+name, "%s is %d, want %d to %d", p.path+name, *into, least, most))
	}
	return found
}

// within reads a nested object, whose members must all be known too.
func (p *params) within(path string, members map[string]json.RawMessage, read func(*params)) {
	inner := &params{path: p.path + path + ".", members: members}
	read(inner)
	p.fail(inner.finish())
}

func (p *params) object(name string, read func(*params)) {
	var members map[string]json.RawMessage
	if p.take(name, &members, "an object") {
		p.within(name, members, read)
	}
}

// bookkeeping names the parameters that have no bearing on the answer.
var bookkeeping = []string{"user", "metadata", "store", "service_tier", "safety_identifier",
	"prompt_cache_key", "prompt_cache_retention", "cache_prompt", "parallel_tool_calls", "include_obfuscation"}

// idle gives, for parameters that are not supported, the values that ask for
// nothing. Many clients send those unasked.
var idle = map[string][]string{
	"frequency_penalty":  {"0"},
	"presence_penalty":   {"0"},
	"repetition_penalty": {"1"},
	"repeat_penalty":     {"1"},
	"top_k":              {"0", "-1"},
	"min_p":              {"0"},
	"best_of":            {"1"},
	"logit_bias":         {"{}"},
	"suffix":             {`""`},
	"tools":              {"[]"},
	"tool_choice":        {`"none"`, `"auto"`},
	"tool_calls":         {"[]"},
	"annotations":        {"[]"},
	"modalities":         {`["text"]`},
	"response_format":    {`{"type":"text"}`},
}

// finish returns the first error, or refuses a member that nothing has read.
func (p *params) finish() error {
	for _, name := range slices.Sorted(maps.Keys(p.members)) {
		switch value := canonical(p.members[name]); {
		case value == "null", slices.Contains(bookkeeping, name), slices.Contains(idle[name], value):
		case idle[name] != nil:
			p.fail(unsupported(p.path+name, "%s is not supported: leave it out, or set it to %s",
				p.path+name, idle[name][0]))
		default:
			p.fail(unsupported(p.path+name, "%s is not supported: leave it out", p.path+name))
		}
	}
	return p.err
}

// canonical spells a JSON value without spaces, and 0.0 as 0.
func canonical(text json.RawMessage) string {
	var number *float64
	if json.Unmarshal(text, &number) == nil {
		text, _ = json.Marshal(number) // It has just been decoded.
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, text) // The whole body is valid JSON.
	return compact.String()
}

// A oneOrMany is a JSON list, or a single value in its place.
type oneOrMany[T any] []T

func (l *oneOrMany[T]) UnmarshalJSON(text []byte) error {
	var one T
	if json.Unmarshal(text, &one) == nil {
		*l = []T{one}
		return nil
	}
	return json.Unmarshal(text, (*[]T)(l))
}

// A prompt is text, or token ids.
type prompt struct {
	text   string
	tokens []int32
}

func (p *prompt) UnmarshalJSON(text []byte) error {
	switch {
	case text[0] == '"':
		return json.Unmarshal(text, &p.text)
	case bytes.Contains(text, []byte("null")): // It would be read as token 0.
		return errors.New("null is not a token")
	}
	return json.Unmarshal(text, &p.tokens)
}

func (p *params) prompts(name string) []prompt {
	var prompts oneOrMany[prompt]
	p.require(name, &prompts, "a string, a list of token ids, or a list of either")
	return prompts
}

// request starts text with the BOS token if the model expects one. Token ids
// are left as they are.
func (a *api) request(p prompt) infer.Request {
	if p.tokens == nil && a.info.AddStart && !strings.HasPrefix(p.text, a.info.StartToken) {
		return infer.Request{Prompt: a.info.StartToken + p.text}
	}
	return infer.Request{Prompt: p.text, Tokens: p.tokens}
}

func checkSize(param string, requests int) error {
	if requests > maxRequests {
		return invalid(param, "the call asks for %d answers, and may ask for %d: send several smaller ones",
			requests, maxRequests)
	}
	return nil
}

const (
	maxChoices      = 128
	maxAlternatives = 100
)

// sampling holds the parameters that both kinds of completion have.
type sampling struct {
	infer.Generate // MaxTokens may be 0
	choices        int
}

func (p *params) sampling() sampling {
	s := sampling{choices: 1}
	p.count("n", &s.choices, 1, maxChoices)
	if p.take("temperature", &s.Temperature, "a number") && s.Temperature < 0 {
		p.fail(invalid("temperature", "temperature is %v, want 0 or more", s.Temperature))
	}
	if p.take("top_p", &s.TopP, "a number") {
		if s.TopP < 0 || s.TopP > 1 {
			p.fail(invalid("top_p", "top_p is %v, want 0 to 1", s.TopP))
		}
		if s.TopP == 0 { // The smallest nucleus is the likeliest token.
			s.Temperature = 0
		}
	}
	seed := rand.Int64()
	p.take("seed", &seed, "a whole number of 64 bits")
	s.Seed = uint32(seed)
	if int64(s.Seed) != seed {
		s.Seed = uint32(rand.NewPCG(uint64(seed), 0).Uint64()) // All 64 bits count.
	}
	p.take("stop", (*oneOrMany[string])(&s.Stop), "a string or a list of strings")
	if slices.Contains(s.Stop, "") {
		p.fail(invalid("stop", "stop holds an empty string"))
	}
	return s
}

// seedStride is 2³² over the golden ratio. It keeps the choices of one seed
// apart from those of its neighbours.
const seedStride = 0x9e3779b9

// expand returns a request for each choice.
func (s sampling) expand(request infer.Request) []infer.Request {
	requests := slices.Repeat([]infer.Request{request}, s.choices)
	for i := range requests {
		if g := s.Generate; g.MaxTokens > 0 {
			g.Seed += uint32(i) * seedStride
			requests[i].Generate = &g
		}
	}
	return requests
}

// A usage counts each prompt once, however many choices it has.
type usage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	TotalTokens      int `json:"total_tokens"`
}

func (s sampling) usage(results []infer.Result) *usage {
	u := new(usage)
	for i, result := range results {
		if i%s.choices == 0 {
			u.PromptTokens += len(result.Tokens)
		}
		u.CompletionTokens += result.Usage.Generated
	}
	u.TotalTokens = u.PromptTokens + u.CompletionTokens
	return u
}
