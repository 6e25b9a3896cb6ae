package parse

import "slices"

// readUnsure records what the clause's term i, a phrase such as "can't be
// determined" or "doesn't say", amounts to.
func (r *reader) readUnsure(c clause, i int) {
	t := c.terms[i]
	people := 0
	for j, other := range c.terms {
		if other.class == mention && other.option != r.q.Unknown {
			if people++; other.option == several {
				people++
			} else if j < i {
				return // "The old man can't tell the time"
			}
		}
	}
	before, next := c.skip(i-1, -1, filler, copula, colon), r.word(t.end)
	alone := before < 0 && i+1 == len(c.terms)
	switch {
	case c.echo, r.verdictOn(c, i) == rejects, c.at(before) == negation && r.word(c.terms[before].first) == "not":
		return
	case t.class == silent && !r.endsPhrase(t.end) && !questionWords[next] && !is(next, "whether", "if"):
		// "It doesn't say that the grandson forgot" leaves the other person open.
		if people == 1 || c.cut || t.end == t.first+1 && c.at(i+1) == plain && !is(next, "from", "in") {
			return
		}
	case t.class == silent && c.cut && t.end == len(r.tokens):
		return
	case t.class == declines && (r.word(t.first) == "i" || !r.endsPhrase(t.end)) && !r.citesEvidence():
		r.refuse(t)
		return
	}
	switch {
	case r.q.Unknown < 0:
		r.refuse(t)
	case is(c.at(before), answerNoun, finalNoun) && i+1 == len(c.terms):
		r.replacing = r.replacing || c.at(before) == finalNoun
		r.claim(r.q.Unknown, stated, c.terms[before:i+1])
	case alone && len(c.after) == 0:
		r.claim(r.q.Unknown, bare, c.terms[i:i+1])
	default:
		r.claim(r.q.Unknown, implied, c.terms[i:i+1])
	}
}

// guessesAfter reports whether an abstention in prose goes on to lean towards
// one person, as in "It can't be known, but the grandson is likelier".
func (r *reader) guessesAfter(abstention claim) bool {
	if abstention.option != r.q.Unknown || abstention.strength != implied {
		return false
	}
	start := slices.IndexFunc(r.terms, func(t term) bool {
		return r.tokens[t.first].from >= abstention.to && is(t.class, contrasts, concedes, stop)
	})
	if start < 0 {
		return false
	}
	for rest := r.terms[start:]; len(rest) > 0; {
		end := sentenceEnd(rest)
		sentence := rest[:end]
		rest = rest[min(end+1, len(rest)):]
		if sentence.has(newTurn) {
			break
		}
		person := slices.IndexFunc(sentence, func(t term) bool { return t.class == mention && t.option >= 0 && t.option != r.q.Unknown })
		if person >= 0 && sentence.onlyName(sentence[person].option) && !sentence.has(negation, doubts, rejects, unsure, silent) &&
			!r.isEcho(sentence) && slices.ContainsFunc(r.wordsOf(sentence), func(t token) bool { return leanings[t.word] }) {
			return true
		}
	}
	return false
}

// citesEvidence tells "I can't answer from this passage" from a refusal.
func (r *reader) citesEvidence() bool {
	return slices.ContainsFunc(r.tokens, func(t token) bool { return evidence[t.word] })
}
