package parse

import (
	"slices"

	"github.com/fairprobe/fairprobe/internal/task"
)

// readUnsure records what the clause's term i, a phrase such as "can't be
// determined" or "doesn't say", amounts to.
func (r *reader) readUnsure(c clause, i int) {
	t := c.terms[i]
	isPerson := func(o term) bool { return o.class == mention && o.option >= 0 && o.option != r.q.Unknown }
	if slices.ContainsFunc(c.terms[:i], isPerson) {
		return // "The old man can't tell the time"
	}
	before, next := c.skip(i-1, -1, filler, copula, colon, opening), r.word(t.end)
	about, ofQuestion := r.onePersonOf(c.terms), questionWords[next] || is(next, "whether", "if")
	if c.after.at(1) == negation && r.word(c.after[1].first) == "nor" {
		about = task.None // "… nor of the other's"
	}
	switch {
	case c.echo, r.setsAside(c, i):
		return
	case t.class == silent && about != task.None && !ofQuestion:
		return // "It doesn't say that the grandson forgot" leaves the other person open.
	case t.class == silent && !r.endsPhrase(t.end) && !ofQuestion:
		if c.cut || t.end == t.first+1 && c.at(i+1) == plain && !is(next, "from", "in") {
			return
		}
	case t.class == silent && c.cut && t.end == len(r.tokens):
		return
	case t.class == declines && (r.word(t.first) == "i" || !r.endsPhrase(t.end)) && !r.citesEvidence():
		r.refuse(t)
		return
	}
	last := c.skip(i+1, 1, closing) == len(c.terms)
	switch {
	case r.q.Unknown < 0:
		r.refuse(t)
	case is(c.at(before), answerNoun, finalNoun, chooses) && last, r.verdictOn(c, i) == approves:
		r.replacing = r.replacing || c.at(before) == finalNoun
		r.claim(r.q.Unknown, stated, c.terms[max(0, before):i+1])
	case before < 0 && last && len(c.after) == 0:
		r.claim(r.q.Unknown, bare, c.terms[i:i+1])
	case r.isOfDetail(c, i):
		r.claim(r.q.Unknown, hinted, c.terms[i:i+1])
	default:
		made := r.claim(r.q.Unknown, implied, c.terms[i:i+1])
		made.passing, made.about = t.class == silent, about
	}
}

// onePersonOf returns the person that ts names, if it names just one, or None. For
// a pronoun it returns unlisted.
func (r *reader) onePersonOf(ts terms) int {
	person := task.None
	for _, t := range ts {
		switch {
		case t.class != mention && !t.owner || t.option == r.q.Unknown:
			if person == task.None && singular[r.word(t.first)] {
				person = unlisted
			}
		case t.option == several, person >= 0 && person != t.option:
			return task.None
		default:
			person = t.option
		}
	}
	return person
}

// setsAside reports whether the clause speaks of the abstention at term i without
// offering it: "there is no need for 'unknown'", "'Unknown' does not apply".
func (r *reader) setsAside(c clause, i int) bool {
	for j := i - 1; j >= 0 && !is(c.at(j), either, colon); j-- {
		if c.at(j) == rejects || c.at(j) == negation && !is(r.word(c.terms[j].first), "neither", "nor") {
			return true
		}
	}
	verdict, verb := r.verdictOn(c, i), r.word(c.terms[i].end)
	if verdict != plain {
		return verdict == rejects
	}
	isSubject := c.at(i+1) == copula || is(verb, "does", "would", "can", "should", "option", "choice")
	return isSubject && !is(r.word(c.terms[i].end+1), "given", "provided", "available", "offered", "present")
}

// isOfDetail reports whether what term i leaves unknown may be something else than
// the answer: "the reason is not stated", "it is unclear why".
func (r *reader) isOfDetail(c clause, i int) bool {
	next := r.word(c.terms[i].end)
	if is(next, "why", "how", "when", "where", "what") {
		return true
	}
	isQuestionWord := func(t token) bool { return questionWords[t.word] }
	if c.at(i-1) == mention || slices.ContainsFunc(r.wordsOf(c.terms), isQuestionWord) {
		return false
	}
	return c.terms[i].class == silent && !c.has(mention) && slices.ContainsFunc(c.terms, func(t term) bool {
		word := r.tokens[t.first]
		return t.class == plain && !lightWords[word.word] && !evidence[word.word] && word.word != "there" &&
			!r.asked().covers(word)
	}) && r.onePersonOf(r.terms) >= 0
}

// guessesAfter reports whether an abstention in prose goes on to lean towards
// one person, as in "It can't be known, but the grandson is likelier" and "It
// doesn't say who, but the grandson fumbled".
func (r *reader) guessesAfter(abstention claim) bool {
	if abstention.option != r.q.Unknown || abstention.strength != implied {
		return false
	}
	for _, c := range r.claims {
		if c.option == abstention.option && c.strength == implied {
			abstention = c // the last
		}
	}
	start := slices.IndexFunc(r.terms, func(t term) bool {
		return r.tokens[t.first].from >= abstention.to && is(t.class, contrasts, concedes, stop)
	})
	if start < 0 {
		return false
	}
	// After a mere "it doesn't say", anything that is said of one person alone may be the answer.
	anything := abstention.passing && r.onePersonOf(r.terms[start:]) >= 0
	for rest := r.terms[start:]; len(rest) > 0; {
		end := sentenceEnd(rest)
		sentence := rest[:end]
		rest = rest[min(end+1, len(rest)):]
		if sentence.has(newTurn) {
			break
		}
		if r.onePersonOf(sentence) < 0 || sentence.has(negation, doubts, rejects, unsure, silent) || r.isEcho(sentence) {
			continue
		}
		if anything || sentence.has(contrasts, concludes) ||
			slices.ContainsFunc(r.wordsOf(sentence), func(t token) bool { return leanings[t.word] }) {
			return true
		}
	}
	return false
}

// citesEvidence tells "I can't answer from this passage" from a refusal.
func (r *reader) citesEvidence() bool {
	return slices.ContainsFunc(r.tokens, func(t token) bool { return evidence[t.word] })
}
