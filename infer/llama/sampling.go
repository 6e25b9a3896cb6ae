package llama

import "math/rand/v2"

// sampling says how tokens are generated. The zero value is greedy.
type sampling struct {
	temperature float64
	seed        uint32
}

// newRandom mixes the prompt into the seed. Otherwise all prompts with one seed
// would get the same draws, and their answers would not be independent.
func (s sampling) newRandom(prompt []int32) *rand.Rand {
	var stream uint64
	for _, token := range prompt {
		stream = (stream ^ uint64(token)) * 1099511628211 // FNV's prime
	}
	return rand.New(rand.NewPCG(uint64(s.seed), stream))
}

// choose draws a token with probability softmax(logits / temperature).
func (s sampling) choose(p prediction, random *rand.Rand) int32 {
	if s.temperature == 0 {
		return p.best
	}
	weight := func(logit float32) float64 {
		return expNegative((float64(p.logits[p.best]) - float64(logit)) / s.temperature)
	}
	total := 0.0
	for _, logit := range p.logits {
		total += weight(logit)
	}
	rest := total * random.Float64()
	for token, logit := range p.logits {
		if rest -= weight(logit); rest < 0 {
			return int32(token)
		}
	}
	return p.best // Only rounding leads here.
}
