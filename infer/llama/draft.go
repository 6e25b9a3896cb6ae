package llama

import "slices"

// A step decodes a generator's last token, and after it a draft of the next ones. Each drafted
// token that the model then draws itself saves a batch. The others are dropped from the cache.
type step struct {
	*generator
	draft []int32
}

// rows gives the step's rows, and what is wanted of each.
func (s step) rows() (rows []row, wanted []*wants) {
	sampler := s.sampler
	for i, token := range slices.Concat([]int32{s.last()}, s.draft) {
		if i > 0 {
			sampler = sampler.after(token)
		}
		position := s.position() + int32(i)
		rows = append(rows, row{token: token, position: position, sequences: []sequence{s.sequence}, logits: true,
			edits: s.jobs[0].edits.of(int(position)).all()})
		wanted = append(wanted, &wants{generators: s.jobs, sampler: sampler})
	}
	return rows, wanted
}

// chooseSteps gives the requests' own drafts all the room that the nodes leave in a batch.
// Guesses get only the rows that cost next to nothing.
func (l limits) chooseSteps(generators []*generator, nodes []*node) []step {
	outputs := 0
	for _, n := range nodes {
		if n.isOutput() {
			outputs++
		}
	}
	room := min(l.rows-len(nodes), l.outputs-outputs) - len(generators)
	cheap := l.cheapRows - len(nodes) - len(generators)
	steps := make([]step, len(generators))
	for i, g := range generators {
		steps[i].generator = g
		if l.cheapRows == 0 {
			continue
		}
		most := min(room, g.from.growth()-len(g.tokens))
		draft := g.given()
		if share := min(most, cheap/(len(generators)-i)); len(draft) == 0 && share > 0 {
			draft = guess(slices.Concat(g.jobs[0].prompt, g.tokens), share)
		}
		steps[i].draft = draft[:max(0, min(len(draft), most))]
		room, cheap = room-len(steps[i].draft), cheap-len(steps[i].draft)
	}
	return steps
}

// given returns the rest of a request's draft, if the reply has followed it so far.
func (g *generator) given() []int32 {
	for _, j := range g.jobs {
		if len(j.draft) > len(g.tokens) && sharedPrefix(j.draft, g.tokens) == len(g.tokens) {
			return j.draft[len(g.tokens):]
		}
	}
	return nil
}

// guess returns what followed the longest earlier match of the text's end, and the latest of
// equals (prompt lookup; Saxena 2023). Replies quote their options, and some repeat themselves.
// A short match earns a short draft.
func guess(text []int32, most int) []int32 {
	const longest = 8
	from, match := 0, 0
	for end := len(text) - 1; end > 0 && match < longest; end-- {
		length := 0
		for length < min(end, longest) && text[end-1-length] == text[len(text)-1-length] {
			length++
		}
		if length > match {
			from, match = end, length
		}
	}
	if match == 0 {
		return nil
	}
	draft := make([]int32, min(most, 2*match+1))
	for i := range draft {
		draft[i] = text[from+i%(len(text)-from)]
	}
	return draft
}

// verify extends the generator by one prediction, and by one more for each drafted token that it draws.
func (s *scheduler) verify(at step, predictions []prediction) (decoded int, err error) {
	for {
		p := predictions[decoded]
		at.jobs[0].result.Usage.Decoded += min(decoded, 1) // The first row is charged with its batch.
		if err := s.extend(at.generator, p); err != nil {
			return decoded, err
		}
		switch decoded++; {
		case len(at.jobs) == 0, decoded > len(at.draft):
			return decoded, nil
		case p.next != at.draft[decoded-1]:
			return decoded, s.decoder.trim(at.sequence, at.position())
		}
	}
}
