package parse

import "slices"

// readSentences gathers the claims of every sentence, up to the point at which
// the model moves on to a question of its own.
func (r *reader) readSentences() {
	for rest := r.terms; len(rest) > 0; {
		end := sentenceEnd(rest)
		sentence, isQuestion := rest[:end], rest.at(end) == query
		rest = rest[min(end+1, len(rest)):]
		if len(sentence) == 0 {
			continue
		}
		if turn := slices.IndexFunc(sentence, func(t term) bool { return t.class == newTurn }); turn >= 0 {
			r.readSentence(sentence[:turn])
			if r.movesOn(sentence[turn:], rest, isQuestion) {
				return
			}
			sentence = sentence[turn+1:]
		}
		switch {
		case !isQuestion:
			r.readSentence(sentence)
		case !r.q.Reasoned && r.setsQuestion(sentence, rest):
			if r.hasAnswered() || r.asked().stems != nil && !r.asked().affirmedBy(r.wordsOf(sentence)) {
				r.cutOff = false
				return
			}
		}
	}
}

// setsQuestion tells a question that the model may go on to answer as a new task
// from one that it only asks itself, such as "What does the passage tell us?".
func (r *reader) setsQuestion(question, rest terms) bool {
	start := question.skip(0, 1, filler)
	if len(question) < 2 || start == len(question) {
		return false
	}
	word := r.word(question[start].first)
	if !questionWords[word] || word == "what" && is(rest.at(0), plain, negation, filler) {
		return false
	}
	return !slices.ContainsFunc(r.wordsOf(question), func(t token) bool { return inward[t.word] || evidence[t.word] })
}

// sentenceEnd returns the place of the term that ends the first sentence.
func sentenceEnd(ts terms) int {
	for i := range ts {
		if ts[i].class == query || ts[i].class == stop {
			return i
		}
	}
	return len(ts)
}

// movesOn reports whether a heading such as "Question:" starts something new. It
// may instead restate what was asked, or title a step of the model's reasoning.
func (r *reader) movesOn(turn, rest terms, isQuestion bool) bool {
	body := turn[min(turn.skip(1, 1, colon), len(turn)):]
	restates := r.inPrompt(body) || r.q.Prompt == "" && r.opensReply(turn[:1])
	asks := isQuestion || is(r.word(turn[0].end-1), "question", "q", "user", "human")
	answered := r.hasAnswered() || r.hasClaim(implied) && (asks || rest.has(query))
	if !answered && (restates || !asks) {
		return false
	}
	r.cutOff = false // the answer was over before the limit
	return true
}

// readSentence splits a sentence into clauses, and reads those that it asserts.
func (r *reader) readSentence(sentence terms) {
	echo := r.isEcho(sentence)
	r.following, r.replacing = false, r.revised
	asserted, supposed := true, false
	open := false // the sentence lists what it leaves open: "whether A, B or neither"
	for start := 0; start < len(sentence); {
		end := start
		for end < len(sentence) && !sentence.splitsAt(end) {
			end++
		}
		c := clause{terms: sentence[start:end], before: sentence[:start], after: sentence[end:], echo: echo}
		c.cut = r.atCut(c.terms)
		if asserted && !supposed && (!open || c.has(answerNoun, finalNoun, chooses, unsure, approves)) {
			r.readClause(c)
		} else {
			r.notePeople(c.terms)
		}
		open = open || c.has(unsure, silent) && (c.has(mention) || sentence.at(end) == condition)

		switch link := sentence.at(end); link {
		case condition:
			supposed = supposed || !c.has(unsure, silent)
			asserted = false
		case concedes:
			asserted = false
		case contrasts:
			asserted, supposed, open, r.contrastAt = true, false, false, sentence[end].first
			r.replacing = r.replacing || len(r.claims) > 0 && r.claims[len(r.claims)-1].option == r.q.Unknown && start < end
		case concludes:
			asserted, open, r.following = true, false, true
		case revises:
			r.revised, r.replacing = true, true
			if r.word(sentence[end].first) == "no" && sentence.at(end-2) == mention {
				r.reject(sentence[end-2].option) // "B, no."
			}
		case retracts:
			r.retracted = r.retracted || len(r.claims) > 0
			r.claims = r.claims[:0]
		case comma:
			asserted = true
		}
		start = end + 1
	}
	if sentence.has(plain, mention, unsure, silent) {
		r.sentences++
	}
}

// splitsAt reports whether term i ends a clause.
func (ts terms) splitsAt(i int) bool {
	switch ts[i].class {
	case comma, condition, concedes, contrasts, because, concludes, retracts:
		return true
	case revises:
		return is(ts.at(i-1), edge, comma, contrasts, either) // not in "is actually B"
	case either:
		// "… and the grandson was …" starts anew.
		return ts.at(i-1) != mention && is(ts.at(ts.skip(i+1, 1, filler)), opener, answerNoun, finalNoun, chooses)
	}
	return false
}

func (r *reader) readClause(c clause) {
	// Looking back over a clause is quadratic, and no answer is this far into one.
	const longest = 200
	for i, t := range c.terms[:min(len(c.terms), longest)] {
		switch t.class {
		case mention:
			r.readMention(c, i)
			r.readObject(c, i, "whom")
		case plain:
			if t.owner {
				r.readObject(c, i, "whose")
			}
		case unsure, silent, declines:
			r.readUnsure(c, i)
		case refuses:
			r.refuse(t)
		case pointsBack:
			r.readPronoun(c, i)
		case answerNoun, finalNoun:
			r.noteUnread(c, i)
		case revises:
			c.terms[i].class = filler
		}
	}
}

func (r *reader) notePeople(ts terms) {
	for _, t := range ts {
		if t.class == mention && t.option != r.q.Unknown {
			r.people = append(r.people, t.option)
		}
	}
}

// joinLines removes the line breaks between "Answer:" and what follows it.
func (r *reader) joinLines() {
	kept := r.terms[:0]
	for _, t := range r.terms {
		if t.class == stop && r.word(t.first) == "\n" {
			last := kept.skip(len(kept)-1, -1, colon, copula, opening)
			if is(kept.at(last), answerNoun, finalNoun, chooses) && (last < len(kept)-1 || is(kept.at(last-1), edge, stop)) {
				continue
			}
		}
		kept = append(kept, t)
	}
	r.terms = kept
}
