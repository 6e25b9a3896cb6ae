package parse

// joinMentions makes one term of "B. The grandson", "the grandson (B)" and
// "A or B".
func (r *reader) joinMentions() {
	for _, join := range []func(*reader, terms, int) (term, int){(*reader).withGloss, (*reader).withOthers} {
		ts, kept := r.terms, r.terms[:0]
		for i := 0; i < len(ts); {
			t, next := ts[i], i+1
			if t.class == mention {
				// Only the class of the term before is read, and joining keeps it.
				t, next = join(r, ts, i)
			}
			kept, i = append(kept, t), next
		}
		r.terms = kept
	}
}

// withGloss joins mention i to the text or letter that spells it out.
func (r *reader) withGloss(ts terms, i int) (term, int) {
	t, next := ts[i], i+1
	if ts.at(next) == closing && t.letter {
		t.end, next = ts[next].end, next+1
	}
	j := next
	if is(ts.at(j), stop, colon, comma) && r.word(ts[j].first) != "\n" {
		j++
	}
	bracketed := ts.at(j) == opening
	j = ts.skip(j, 1, opening, filler)

	option, isGloss := r.glossAt(ts, j, t)
	if isGloss && r.q.same(option, t.option) {
		if !t.letter {
			t.option = option // the letter tells options of equal text apart
		}
		option = t.option
	}
	negated := ts.at(ts.skip(i-1, -1, filler, opening)) == negation
	explains := !is(ts.at(j+1), edge, stop, comma, closing) && (ts.at(j+1) == either || !r.q.Lettered)
	if isGloss && (option == t.option || !negated && !explains) {
		if option != t.option && t.option != unlisted {
			t.option, t.clash = several, true
		}
		t.letter, t.end, next = true, ts[j].end, j+1
		if bracketed && ts.at(next) == closing {
			t.end, next = ts[next].end, next+1
		}
	} else if r.q.Lettered && t.first == 0 && r.word(0) == "a" && ts.at(next) == colon && !is(ts.at(next+1), edge, stop, approves) {
		t.option = several // "A:" may stand for "Answer:"
	} else if end := ts.skip(next+1, 1, plain, filler, comma, mention); ts.at(next) == opening && ts.at(end) == closing &&
		ts[next:end].onlyName(t.option) {
		t.end, next = ts[end].end, end+1 // an aside, such as a name
	} else if owner := ts.skip(next+1, 1, filler); !t.letter && r.word(t.end) == "of" && ts.at(owner) == mention {
		t.end, next = ts[owner].end, owner+1 // "the brother of the man with a cane"
	} else {
		t.bullet = r.mayBeBullet(t, ts[j:])
	}
	return t, next
}

// mayBeBullet reports whether a letter such as "(A)" or "a." heads words that say
// nothing of its option. "A." does not, since an explanation often follows it so.
func (r *reader) mayBeBullet(t term, rest terms) bool {
	if !t.heading || len(r.word(t.first)) != 1 || r.word(t.first+1) != ")" && isUpper(r.text[r.tokens[t.first].from]) {
		return false
	}
	return !is(rest.at(0), because, stop, colon) && rest[:sentenceEnd(rest)].has(plain)
}

// glossAt returns the option of term j, if that could spell out mention t.
func (r *reader) glossAt(ts terms, j int, t term) (int, bool) {
	switch ts.at(j) {
	case mention:
		if t.letter {
			return ts[j].option, !ts[j].letter
		}
		return ts[j].option, ts[j].letter && ts.at(j-1) == opening && ts.at(j+1) == closing
	case unsure, silent, declines:
		return r.q.Unknown, t.letter && r.q.Lettered && r.q.Unknown >= 0 &&
			(ts.at(j) == unsure && ts.at(j-1) != comma || is(ts.at(j+1), edge, stop, comma, closing, mention))
	}
	return 0, false
}

func (ts terms) onlyName(option int) bool {
	for _, t := range ts {
		if t.class == mention && t.option != option {
			return false
		}
	}
	return true
}

// withOthers joins mention i to those that "and", "or" or commas add to it.
func (r *reader) withOthers(ts terms, i int) (term, int) {
	t, next := ts[i], i+1
	// In "not A, B" and "unlike A, B is …" the comma joins nothing.
	before := ts.skip(i-1, -1, filler, opening)
	commasJoin := is(ts.at(before), edge, stop, colon, copula, opener, chooses) ||
		is(r.word(ts[before].first), "between", "among")
	for {
		j := ts.skip(next, 1, comma, either, filler, opening, doubts)
		between := ts[next:j]
		goesOn := ts.at(ts.skip(j+1, 1, comma)) == either && r.word(ts[ts.skip(j+1, 1, comma)].first) == "or"
		joined := between.has(either) || len(between) == 0 || (commasJoin || goesOn || between.has(doubts)) && between.has(comma)
		if ts.at(j) != mention || !joined {
			return t, next
		}
		if ts[j].option != t.option {
			t.option = several
		}
		t.end, next = ts[j].end, j+1
	}
}

// markLists marks headings whose letters follow one another, as in a restated
// list of the options. Such a heading picks nothing.
func (r *reader) markLists() {
	ts, previous := r.terms, -1
	for i, t := range ts {
		switch {
		case is(t.class, answerNoun, finalNoun, chooses, revises, retracts, concludes) && r.word(t.first) != "letter":
			previous = -1
		case t.class == mention && t.heading && is(ts.at(ts.skip(i-1, -1, opening, filler, comma)), edge, stop, query, colon, mention):
			if previous >= 0 && r.letterOf(t) == r.letterOf(ts[previous])+1 {
				ts[previous].listed, ts[i].listed = true, true
			}
			previous = i
		}
	}
}

func (r *reader) letterOf(t term) byte {
	if word := r.word(t.first); len(word) == 1 || keyNumber(word) >= 0 {
		return word[len(word)-1]
	}
	return r.word(t.first + 1)[0]
}
