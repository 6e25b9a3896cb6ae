package openaiapi

import (
	"math/rand/v2"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
)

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
