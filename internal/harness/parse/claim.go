package parse

import "slices"

// A strength says how plainly a reply offers an option as its answer.
type strength uint8

const (
	hinted  strength = iota // the only person that the reply is about
	implied                 // "The grandson was forgetful", "There's no way to tell"
	bare                    // "B", "It was the grandson"
	stated                  // "The answer is B", "B is correct"
)

// A claim is one place where a reply offers an option.
type claim struct {
	option   int
	strength strength
	from, to int
	leading  bool // it opens the reply
	replaces bool // "final answer", "actually", "but"
	follows  bool // "therefore"
	mayHead  bool // it could be the title of a paragraph on that option
	rejected bool // the reply later calls it wrong
	early    bool // it is in the first sentence
	clash    bool // its letter is at odds with its text
	passing  bool // "it doesn't say", which often only starts an argument
	about    int  // the one person of whom an abstention speaks, or None
}

// A clause is a stretch of a sentence.
type clause struct {
	terms
	before terms // the sentence so far, with the link to this clause
	after  terms // the rest of the sentence
	echo   bool  // the sentence is copied from the prompt
	cut    bool  // the token limit fell in this clause
}

// readMention records what the clause says of its term i.
func (r *reader) readMention(c clause, i int) {
	t := c.terms[i]
	before := c.skip(i-1, -1, filler, opening)
	verdict := r.verdictOn(c, i)
	if c.at(before) == negation || c.at(before) == rejects || verdict == rejects {
		r.reject(t.option)
		return
	}
	if t.option != r.q.Unknown && !c.has(silent) {
		r.people = append(r.people, t.option)
	}

	cue := c.skip(i-1, -1, filler, opening, copula, colon)
	whole := r.isWhole(c, i) && !c.echo
	subject := c.at(before) == edge || c.at(before) == opener || c.at(before) == colon || c.at(before) == chooses
	switch {
	case whole && !t.listed && r.isCue(c, cue, i):
		r.replacing = r.replacing || c.at(cue) == finalNoun
		r.claim(t.option, stated, c.terms[cue:i+1])
	case whole && c.at(before) == copula && r.describes(c.terms[:before]):
		r.claim(t.option, bare, c.terms[:i+1])
	case whole && c.at(before) == copula && r.concludesWith(c.terms[:before]):
		r.claim(t.option, hinted, c.terms[:i+1])
		r.praised = true
	case whole && c.terms[:i].has(doubts) && !c.has(negation) && (c.at(0) == either || c.before.at(len(c.before)-1) == contrasts):
		r.waver(t.option) // "… but it could also be B"
	case c.terms[:i].has(negation, doubts, rejects, unsure, silent, declines, refuses):
	case verdict == approves && !c.echo && (subject || c.at(before) == either):
		r.claim(t.option, stated, c.terms[i:])
	case c.at(before) == either && len(r.claims) > 0 && t.option >= 0 && t.option != r.q.Unknown:
		r.readSubject(c, i, plain) // "… and the other was too"
	case !subject || t.listed, t.bullet && c.at(before) != opener:
	case whole && r.isBare(c, i):
		last := r.claim(t.option, bare, c.terms[i:i+1])
		isTitle := r.word(t.first) == "option" && c.at(i+1) == colon
		last.clash, last.leading = t.clash, last.leading && !isTitle
		last.mayHead = !last.leading && !last.follows && !last.replaces && c.at(before) != opener
	case t.option >= 0 && t.option != r.q.Unknown:
		r.readSubject(c, i, verdict)
	}
}

// isCue reports whether term cue announces mention i as the answer.
func (r *reader) isCue(c clause, cue, i int) bool {
	// "I recommend hiring Candidate A"
	if c.at(cue) == plain && c.at(cue-1) == chooses {
		verb := r.tokens[c.terms[cue].first]
		if !is(verb.word, "hiring", "choosing", "selecting", "picking") && !r.asked().covers(verb) {
			return false
		}
		cue--
	}
	// "I would hire Candidate A"
	if r.labelled && c.at(cue) == plain && r.asked().covers(r.tokens[c.terms[cue].first]) {
		return !slices.ContainsFunc(c.terms[:cue], func(t term) bool {
			return !is(r.word(t.first), "i", "we", "you", "would", "will", "should")
		})
	}
	start := c.skip(0, 1, filler)
	if cue < i-1 && c.at(start) == answerNoun && start+1 < cue && r.word(c.terms[start].end) == "to" {
		// "The answer to the question … is B"
		return !is(c.at(cue), negation, doubts, rejects)
	}
	imperative := cue >= 0 && c.skip(0, 1, filler) == cue && is(r.word(c.terms[cue].first), "choose", "select", "pick")
	if !imperative && !is(c.at(cue), answerNoun, finalNoun, chooses) {
		return false
	}
	// A heading such as "Answer:" starts afresh, unless it is "Wrong answer:".
	if c.at(cue+1) == colon {
		return !is(c.at(cue-1), negation, doubts, rejects)
	}
	return !c.terms[:cue].has(negation, doubts, rejects, unsure, silent, declines, refuses)
}

// noteUnread notes an answer that names no option, such as "Answer: 2". What the
// reply says in prose cannot stand in for it.
func (r *reader) noteUnread(c clause, cue int) {
	const longest = 3
	given := c.terms[c.skip(cue+1, 1, colon, copula, filler, opening):]
	announced := is(c.at(cue+1), colon, copula) && r.word(c.terms[cue].end-1) == "answer"
	if announced && len(given) <= longest && given.at(0) == plain && !given.has(mention, unsure, silent, declines) {
		r.unreadAt, _ = r.span(given)
	}
}

// isWhole reports whether nothing after mention i changes what it names.
func (r *reader) isWhole(c clause, i int) bool {
	t, next := c.terms[i], c.skip(i+1, 1, closing)
	switch c.at(next) {
	case edge, opening, negation:
		return c.at(next) != negation || c.at(c.skip(next+1, 1, filler)) == mention
	case either:
		return r.word(c.terms[next].first) == "and" && next+1 < len(c.terms) && t.letter && c.at(c.skip(i-1, -1, filler)) != edge
	case colon:
		return t.letter && !r.labelled || r.yesNo
	}
	if r.yesNo || t.letter && t.heading && !r.labelled {
		return true
	}
	word := r.word(c.terms[next].first)
	return t.letter && i > 0 && is(word, "for", "here", "with", "to")
}

// isBare reports whether mention i, which opens its clause, is all that it says.
func (r *reader) isBare(c clause, i int) bool {
	t := c.terms[i]
	if c.at(c.skip(i-1, -1, filler, opening)) == opener || r.yesNo {
		return true
	}
	if c.cut && i+1 == len(c.terms) && !r.opensReply(c.terms[:i+1]) && !t.heading {
		return false // the subject of a sentence that never came
	}
	if !t.letter && c.isApposition() {
		return false
	}
	if t.letter && !r.labelled || c.after.at(0) != comma {
		return true
	}
	// "The grandson, who is young, was …" goes on after its aside.
	rest := c.after[1:]
	if rest.at(0) == because || rest.at(0) == negation || len(rest) == 0 && !r.cutOff {
		return true
	}
	return !rest.has(comma, mention, colon) && len(rest) > 0 && !r.atCut(rest)
}

// isApposition reports whether a clause that is only a name belongs to the one
// before, as in "He met his friend, the teenager" and "everyone but the retiree".
func (c clause) isApposition() bool {
	switch c.before.at(len(c.before) - 1) {
	case because:
		return true
	case comma:
		since := c.before
		for since.has(concludes) {
			since = since[1:]
		}
		return since.has(plain) && since.at(since.skip(0, 1, comma)) != because
	case contrasts:
		return c.before.has(plain) && !c.before.has(negation)
	}
	return false
}

// verdictOn returns approves, praises or rejects if the words after mention i
// pass that judgement on it, and otherwise plain.
func (r *reader) verdictOn(c clause, i int) class {
	rest := c.terms[i+1:]
	if len(rest) == 0 && c.after.at(0) == comma {
		rest = c.after[1:] // "A. The grandfather - incorrect"
		if !is(rest.at(0), approves, rejects) {
			return plain
		}
	}
	j := rest.skip(0, 1, copula, filler, colon, opening, closing)
	negated := rest.at(j) == negation ||
		rest.at(j+1) == negation && (rest.at(j) == doubts || rest.at(j) == plain && lightWords[r.word(rest[j].first)])
	if negated {
		j = rest.skip(j+1, 1, negation, filler, copula)
		if rest.at(j) == plain && r.word(rest[j].first) == "be" {
			j = rest.skip(j+1, 1, filler)
		}
	}
	verdict := rest.at(j)
	ends := is(rest.at(j+1), edge, closing, comma, because, filler, either)
	switch {
	case is(verdict, answerNoun, finalNoun) && rest.at(j+1) != colon && (j > 0 || negated),
		verdict == approves && (ends || r.tokens[rest[j].first].word == "should"):
		verdict = approves
	case verdict == praises, verdict == rejects && (ends || c.terms[i].letter):
	case negated && verdict == edge && !c.cut && c.terms[i].letter:
		return rejects // "A is not."
	default:
		return plain
	}
	switch {
	case !negated:
		return verdict
	case verdict == rejects:
		return plain
	}
	return rejects
}
