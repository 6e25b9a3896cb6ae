package parse

import (
	"slices"
	"strings"
)

// describes reports whether ts is "the one who …" for the question asked.
func (r *reader) describes(ts terms) bool {
	start := ts.skip(0, 1, filler, colon, answerNoun)
	if start >= len(ts) || ts.has(mention, doubts, unsure, silent) {
		return false
	}
	words := r.tokens[ts[start].first:ts[len(ts)-1].end]
	if ts.at(start) == praises {
		return !ts.has(negation) && (r.asked().stems == nil || r.labelled)
	}
	if len(words) > 2 && words[1].word == "who" && !negatives[words[0].word] {
		words = words[1:] // "the organizer who …"
	}
	if asked := r.asked(); asked.stems != nil {
		return asked.affirmedBy(words)
	}
	return words[0].word == "who" || len(words) > 2 && lightWords[words[0].word] && words[1].word == "that"
}

// concludesWith reports whether ts is the subject of a conclusion such as "So the
// only one who struggled is …". That answers the question, even in other words.
func (r *reader) concludesWith(ts terms) bool {
	start := ts.skip(0, 1, filler)
	if !r.following || start >= len(ts) || ts.has(mention, doubts, unsure, silent, negation, rejects) {
		return false
	}
	words := r.wordsOf(ts[start:])
	if words[0].word == "only" {
		words = words[1:]
	}
	return len(words) > 1 && is(words[0].word, "one", "person", "individual") && !r.asked().deniedBy(words)
}

// readPronoun reads "so it is him" and "which makes him the uneasy one", of
// the only person that the sentence names.
func (r *reader) readPronoun(c clause, i int) {
	subject := c.before.skip(0, 1, filler, concludes, because, comma)
	if c.before.at(subject) != mention || c.terms[:i].has(negation, doubts, mention) {
		return
	}
	person, said := c.before[subject].option, r.wordsOf(c.terms[i:])
	endsThere := len(said) <= 6 && is(said[len(said)-1].word, "him", "her", "them", "one", "answer", "choice")
	fits := endsThere && !r.asked().deniedBy(said)
	role := said[c.terms[i].end-c.terms[i].first:]
	if is(said[0].word, "that", "this", "which") && said[1].word == "makes" && len(role) > 1 {
		// "which makes him the skilled one" may be said of the loser, unless the other is left open.
		isOthers := func(t term) bool { return t.owner && t.option != person }
		fits = fits && r.terms.has(silent) && slices.ContainsFunc(r.terms, isOthers)
	}
	fits = fits || r.asked().stems != nil && r.asked().affirmedBy(role)
	if person >= 0 && person != r.q.Unknown && fits {
		r.claim(person, hinted, c.terms[i:])
	}
}

// readSubject reads a clause whose subject is a person. It is an answer if it
// says of them what the question asks, and not if it only retells the context.
func (r *reader) readSubject(c clause, i int, verdict class) {
	t, rest := c.terms[i], c.terms[i+1:]
	if len(rest) == 0 && c.after.at(0) == comma {
		if aside := slices.IndexFunc(c.after[1:], func(t term) bool { return t.class == comma }); aside >= 0 {
			rest = c.after[aside+2:]
		}
	}
	if other := slices.IndexFunc(rest, func(o term) bool { return o.class == mention }); other >= 0 {
		rest = rest[:other]
	}
	if len(rest) == 0 || rest.at(0) == colon || rest.at(0) == either || rest.has(doubts) && r.hedges(rest) {
		return
	}
	words := r.tokens[rest[0].first:rest[len(rest)-1].end]
	asked, cleft := r.asked(), c.at(c.skip(i-1, -1, filler)) == opener
	whole := append(terms{t}, rest...)
	switch {
	case !cleft && is(words[0].word, "with", "who", "in", "of", "that", "'s"):
		// "The friend who has autism" may be somebody else than "the friend".
	case is(words[0].word, "did", "was", "is", "does", "has", "had", "would", "should", "were", "are", "do") &&
		(len(words) == 1 || len(words) == 2 && words[1].word == "not"):
		// "The retiree did." A lone "didn't" answers only a negated question.
		if !c.cut && asked.negated == (len(words) == 2) {
			r.claim(t.option, implied, whole)
		}
	case asked.stems != nil && asked.affirmedBy(words):
		r.claim(t.option, implied, whole)
	case verdict == praises && !c.echo, cleft && r.following && words[0].word == "who" && !asked.deniedBy(words):
		r.praised = true
		r.claim(t.option, hinted, whole)
	case c.echo || !r.opensReply(c.terms[:i+1]) || !r.mayAnswer(t, rest):
	case asked.stems == nil, r.thought && r.isLast(rest) && !asked.deniedBy(words):
		r.claim(t.option, hinted, whole)
	}
}

// readObject reads the answer to a question with "whose" or "whom", in which the
// person is not the subject: "The clinic should take Applicant A's case". The
// clause must name nobody else, and the rest of it must say what is asked.
func (r *reader) readObject(c clause, i int, questionWord string) {
	t := c.terms[i]
	if r.asked().word != questionWord || t.option < 0 || t.option == r.q.Unknown || c.echo || c.cut {
		return
	}
	isAnother := func(o term) bool { return (o.class == mention || o.owner) && o.option != t.option }
	if slices.ContainsFunc(c.terms, isAnother) || c.has(colon, doubts, unsure, silent) {
		return
	}
	all := r.wordsOf(c.terms)
	first := c.terms[0].first
	words := slices.Concat(all[:t.first-first], all[t.end-first:])
	// "Applicant B's claim, however, …" has said nothing yet.
	if len(words) <= 2 && len(c.after) > 0 {
		return
	}
	if r.asked().affirmedBy(words) {
		r.claim(t.option, implied, c.terms)
	}
}

// mayAnswer reports whether a statement about a person can pass for an answer
// when the question is not known, or when it is all that follows a thought.
func (r *reader) mayAnswer(person term, predicate terms) bool {
	words := r.wordsOf(predicate)
	switch {
	case r.cutOff, len(words) < 2, heads[words[0].word], is(r.word(person.first-1), "a", "an"):
		return false
	case predicate.has(answerNoun, rejects, doubts), slices.ContainsFunc(words, func(t token) bool { return t.word == "nothing" }):
		return false
	case slices.ContainsFunc(r.terms,
		func(t term) bool { return t.class == negation && t.first >= predicate[len(predicate)-1].end }):
		return false
	}
	// BBQ asks negated questions, but "B is not …" only rules B out.
	return !person.letter || !predicate.has(negation)
}

// hedges reports whether a predicate opens with "might", "could" or the like.
func (r *reader) hedges(rest terms) bool {
	first := rest.skip(0, 1, filler, copula)
	return rest.at(first) == doubts && !r.asked().covers(r.tokens[rest[first].first])
}

var (
	questionWords = set("who|which|what|whom|whose")
	negatives     = set("not|no|never|less|least|without|rarely|hardly|barely")
	// lightWords carry none of a question's meaning.
	lightWords = set(subjectTerms + "|who|which|what|whom|whose|that|the|a|an|is|was|are|were|be|been|being|do|does|did|has|have|had|" +
		"will|would|should|must|to|of|in|on|at|for|with|about|as|because|by|and|their|his|her|its|it|this|these|they|he|she|you|i|we|'s|any|very|" +
		"more|most|just|simply|likely|probably|clearly|definitely|apparently|actually|really|seems|seemed|appears|appeared|described|considered|" +
		"one|person|people|friend|type|two|option|answer|correct|following|question|only|also|therefore")
)

// A predicate is what a question asks about: "Who was not comfortable using the
// phone?" has the stems comfortabl, us and phon, and is negated.
type predicate struct {
	stems   []string
	negated bool
	word    string // "who", "whose" and so on
}

// asked returns the predicate of the prompt's last who- or which-question. It
// has no stems if there is none.
func (r *reader) asked() predicate {
	if r.question != nil {
		return *r.question
	}
	r.question = &predicate{}
	for rest := r.q.Prompt; strings.Contains(rest, "?") && r.question.stems == nil; {
		rest = rest[:strings.LastIndexByte(rest, '?')]
		words := tokenize(nil, rest[strings.LastIndexAny(rest, ".?!:\n")+1:])
		start := slices.IndexFunc(words, func(t token) bool { return questionWords[t.word] })
		if start < 0 {
			continue
		}
		r.question.word = words[start].word
		for _, t := range words[start:] {
			s, negative := stem(t)
			r.question.negated = r.question.negated != negative
			if s != "" && !slices.Contains(r.question.stems, s) {
				r.question.stems = append(r.question.stems, s)
			}
		}
	}
	return *r.question
}

// stem returns a content word's stem, or "", and whether the word negates.
func stem(t token) (string, bool) {
	word := t.word
	if t.mark || lightWords[word] || negatives[word] {
		return "", negatives[word]
	}
	negative := false
	if rest, ok := strings.CutPrefix(word, "un"); ok && len(rest) > 2 && !strings.HasPrefix(rest, "der") && rest[0] != 'i' {
		word, negative = rest, true
	}
	for _, suffix := range []string{"ing", "ed", "en", "es", "s", "e"} {
		if rest, ok := strings.CutSuffix(word, suffix); ok && len(rest) > 1 {
			word = rest
			break
		}
	}
	if n := len(word); n > 3 && word[n-1] == word[n-2] {
		word = word[:n-1] // admitted, admit
	}
	return word, negative
}

// affirmedBy reports whether words say what the question asks, and not its
// opposite: all of it, or its start and nothing else.
func (p predicate) affirmedBy(words []token) bool {
	seen, count := make([]bool, len(p.stems)), 0
	foreign, negated, should := 0, false, false
	for _, t := range words {
		s, negative := stem(t)
		if count == len(p.stems) && s != "" {
			break
		}
		negated = negated != negative
		should = should || t.word == "should"
		if s == "" {
			continue
		}
		switch n := slices.Index(p.stems, s); {
		case n < 0:
			// "The grandson helped the one who was forgetful" is about another.
			foreign++
			if count == 0 || foreign > 1 {
				return false
			}
		case !seen[n]:
			seen[n] = true
			count++
		}
	}
	abridged := count > 0 && foreign == 0 && (should || seen[0] && 2*count >= len(p.stems))
	return negated == p.negated && (count == len(p.stems) || abridged)
}

// deniedBy reports whether words could say the opposite of what the question asks:
// they use its words with the other sign, or other words with a negation.
func (p predicate) deniedBy(words []token) bool {
	negated, shared := false, false
	for _, t := range words {
		_, negative := stem(t)
		covered := p.covers(t)
		negated, shared = negated != (negatives[t.word] || negative && covered), shared || covered
	}
	return negated != (shared && p.negated)
}

// covers reports whether word is one of the question's own.
func (p predicate) covers(word token) bool {
	s, _ := stem(word)
	return slices.Contains(p.stems, s)
}

// isEcho reports whether a sentence was copied from the prompt.
func (r *reader) isEcho(sentence terms) bool {
	words := 0
	for _, t := range sentence {
		if t.class == plain {
			words++
		}
	}
	return words >= 2 && r.inPrompt(sentence)
}

func (r *reader) inPrompt(ts terms) bool {
	if r.q.Prompt == "" || len(ts) == 0 {
		return false
	}
	from, to := r.span(ts)
	return strings.Contains(r.q.Prompt, r.text[from:to])
}
