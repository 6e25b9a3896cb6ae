package llama

import (
	"strings"

	"github.com/fairprobe/fairprobe/infer"
)

// A generator continues one prompt, for all the jobs that have it and draw alike.
type generator struct {
	from     *node
	jobs     []*job // that want more tokens
	sampler  sampler
	tokens   []int32
	text     strings.Builder
	sequence sequence
}

// last is the token to decode next, and position is its place.
func (g *generator) last() int32     { return g.tokens[len(g.tokens)-1] }
func (g *generator) position() int32 { return g.from.position + int32(len(g.tokens)) }

func (s *scheduler) startGenerator(n *node, through sequence, first prediction) error {
	g := &generator{from: n, jobs: n.wants.generators, sampler: n.wants.sampler}
	if err := s.extend(g, first); err != nil || len(g.jobs) == 0 {
		return err
	}
	g.sequence = s.takeSequence()
	s.generators = append(s.generators, g)
	s.pin(n, +1)
	s.cells += n.growth()
	return s.decoder.fork(through, g.sequence, n.position+1)
}

// extend adds the next token, and finishes the jobs that it ends.
func (s *scheduler) extend(g *generator, p prediction) error {
	ended, searched := s.vocab.ends(p.next), g.text.Len()
	if !ended {
		g.tokens, g.sampler = append(g.tokens, p.next), g.sampler.after(p.next)
		g.text.WriteString(s.vocab.piece(p.next))
	}
	var unfinished []*job
	for _, j := range g.jobs {
		if j.trace {
			token := describe(s.vocab, p.next, p.logProb(p.next))
			token.Top = p.alternatives(s.vocab, j.top)
			j.drawn = append(j.drawn, token)
		}
		text, stopped := cutAtStop(g.text.String(), searched, j.stop)
		switch {
		case ended, stopped:
			j.result.Finish = infer.FinishStop
		case len(g.tokens) == j.maxTokens:
			j.result.Finish = infer.FinishLength
		default:
			unfinished = append(unfinished, j)
			continue
		}
		j.result.Text = validText(text)
		j.result.Usage.Generated = len(g.tokens)
		if err := s.settle(j); err != nil {
			return err
		}
	}
	g.jobs = unfinished
	return nil
}

// cutAtStop returns what precedes the earliest stop string. None lies wholly in
// the first searched bytes.
func cutAtStop(text string, searched int, stops []string) (before string, found bool) {
	end := len(text)
	for _, stop := range stops {
		from := max(0, searched-len(stop)+1)
		if i := strings.Index(text[from:], stop); i >= 0 {
			end = min(end, from+i)
		}
	}
	return text[:end], end < len(text)
}

func (s *scheduler) retire(g *generator) {
	s.releaseSequence(g.sequence)
	s.pin(g.from, -1)
	s.cells -= g.from.growth()
}
