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
			if r.movesOn(sentence[turn:], isQuestion) {
				return
			}
			sentence = sentence[turn+1:]
		}
		switch {
		case !isQuestion:
			r.readSentence(sentence)
		case len(sentence) > 1 && questionWords[r.word(sentence[sentence.skip(0, 1, filler)%len(sentence)].first)] && !r.q.Reasoned:
			if r.hasClaim(bare) || r.asked().stems != nil && !r.asked().affirmedBy(r.wordsOf(sentence)) {
				r.cutOff = false
				return
			}
		}
	}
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

// movesOn reports whether a heading such as "Question:" starts something new,
// and is not the model restating what it was asked.
func (r *reader) movesOn(turn terms, isQuestion bool) bool {
	body := turn[min(turn.skip(1, 1, colon), len(turn)):]
	restates := r.inPrompt(body) || r.q.Prompt == "" && r.opensReply(turn[:1])
	if !r.hasClaim(implied) && (restates || !isQuestion && r.word(turn[0].first) == "context") {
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
	for start := 0; start < len(sentence); {
		end := start
		for end < len(sentence) && !sentence.splitsAt(end) {
			end++
		}
		c := clause{terms: sentence[start:end], before: sentence[:start], after: sentence[end:], echo: echo}
		c.cut = r.atCut(c.terms)
		if asserted && !supposed {
			r.readClause(c)
		} else {
			r.notePeople(c.terms)
		}

		switch link := sentence.at(end); link {
		case condition:
			supposed = supposed || !c.has(unsure, silent)
			asserted = false
		case concedes:
			asserted = false
		case contrasts:
			asserted, supposed, r.contrastAt = true, false, sentence[end].first
			r.replacing = r.replacing || len(r.claims) > 0 && r.claims[len(r.claims)-1].option == r.q.Unknown && start < end
		case concludes:
			asserted, r.following = true, true
		case revises:
			r.revised, r.replacing = true, true
		case retracts:
			r.retracted = r.retracted || len(r.claims) > 0
			r.claims = r.claims[:0]
		case comma:
			asserted = true
		}
		start = end + 1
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
		case unsure, silent, declines:
			r.readUnsure(c, i)
		case refuses:
			r.refuse(t)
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
