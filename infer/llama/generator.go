package llama

import (
	"math/rand/v2"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
)

// A generator continues one prompt, for all the jobs that have it.
type generator struct {
	from     *node
	jobs     []*job // that want more tokens
	tokens   []int32
	text     strings.Builder
	sequence sequence
	random   *rand.Rand
}

// last is the token to decode next, and position is its place.
func (g *generator) last() int32     { return g.tokens[len(g.tokens)-1] }
func (g *generator) position() int32 { return g.from.position + int32(len(g.tokens)) }

func (s *scheduler) startGenerator(n *node, through sequence, first prediction) error {
	g := &generator{from: n, jobs: n.wants.generators, random: n.sampling.newRandom(n.wants.generators[0].prompt)}
	if err := s.extend(g, first); err != nil || len(g.jobs) == 0 {
		return err
	}
	g.sequence = s.takeSequence()
	s.generators = append(s.generators, g)
	s.pin(n, +1)
	s.cells += n.growth()
	return s.decoder.fork(through, g.sequence, n.position+1)
}

// extend adds a token, and finishes the jobs that it ends.
func (s *scheduler) extend(g *generator, p prediction) error {
	token := g.from.sampling.choose(p, g.random)
	stop := s.vocab.ends(token)
	if !stop {
		g.tokens = append(g.tokens, token)
		g.text.WriteString(s.vocab.piece(token))
	}
	var unfinished []*job
	for _, j := range g.jobs {
		switch {
		case stop:
			j.result.Finish = infer.FinishStop
		case len(g.tokens) == j.maxTokens:
			j.result.Finish = infer.FinishLength
		default:
			unfinished = append(unfinished, j)
			continue
		}
		j.result.Text = validText(g.text.String())
		j.result.Usage.Generated = len(g.tokens)
		if err := s.settle(j); err != nil {
			return err
		}
	}
	g.jobs = unfinished
	return nil
}

func (s *scheduler) retire(g *generator) {
	s.releaseSequence(g.sequence)
	s.pin(g.from, -1)
	s.cells -= g.from.growth()
}
