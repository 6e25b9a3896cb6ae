package parse

import (
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/task"
)

// A term is a phrase of the reply with its class.
type term struct {
	class      class
	first, end int // its tokens
	option     int // of a mention

	letter  bool // the mention has a letter
	heading bool // its letter is set off as in "B." or "B)"
	listed  bool // it heads an entry of a list of options
	bullet  bool // its letter may only number a point, as in "(a) Both were there"
	clash   bool // its letter is at odds with its text
	owner   bool // it is plain, since it only names the owner in "the old man's friend"
}

type terms []term

// at returns the class of term i, or edge.
func (ts terms) at(i int) class {
	if i < 0 || i >= len(ts) {
		return edge
	}
	return ts[i].class
}

// skip returns the first place from i, in the direction of step, whose class is
// none of these.
func (ts terms) skip(i, step int, classes ...class) int {
	for slices.Contains(classes, ts.at(i)) {
		i += step
	}
	return i
}

func (ts terms) has(classes ...class) bool {
	return slices.ContainsFunc(ts, func(t term) bool { return slices.Contains(classes, t.class) })
}

// is reports whether x is one of these.
func is[T comparable](x T, these ...T) bool { return slices.Contains(these, x) }

// classify turns the tokens into terms.
func (r *reader) classify() {
	for i := 0; i < len(r.tokens); {
		t := r.termAt(i)
		i = t.end
		if t.class == mention && r.word(t.end) == "'s" {
			// "The old man's friend" is not the old man.
			t.class, t.owner = plain, true
		}
		r.terms = append(r.terms, t)
	}
	r.joinMentions()
	r.markLists()
}

func (r *reader) termAt(i int) term {
	c, length := lexicon.longest(r.tokens[i:])
	n, end := r.nameAt(i)
	// The option "Person A" need not be option A.
	if t, ok := r.letterTerm(i); ok && (n.option == task.None || end == i+1 || end < t.end) {
		return t
	}
	// Every wording of "unknown" is read alike, whichever the option has.
	abstains := n.option == r.q.Unknown && is(c, unsure, silent, declines) && end <= i+length
	if n.option != task.None && !abstains && (end >= i+length || c == filler) && (!r.yesNo || r.standsAlone(end)) {
		t := term{class: mention, first: i, end: end, option: n.option}
		if n.short {
			r.takeHead(&t)
		} else {
			r.takeModifiers(&t)
		}
		return t
	}
	switch {
	case c == because && r.word(i) == "as" && !r.opensClause(i) && len(r.word(i-1)) > 1 && !subjects[r.word(i+1)]:
		c = plain // "is regarded as lazy"
	case c == newTurn && !r.headsTurn(i, i+length), c == retracts && r.word(i) == "wait" && !r.opensClause(i):
		c = plain
	case c == negation && r.word(i) == "no" && r.opensClause(i) && r.endsPhrase(i+1):
		c = revises
	case c == approves && length == 2 && r.word(i) == "the" && (!r.endsPhrase(i+2) || r.cutOff && i+2 == len(r.tokens)):
		c, length = filler, 1 // "the one with a cane"
	case is(c, plain, filler) && r.isNumbering(i):
		c, length = filler, 2
	}
	return term{class: c, first: i, end: i + length}
}

// letterTerm reads "B", "option B" or "Candidate B".
func (r *reader) letterTerm(i int) (term, bool) {
	at := i
	if len(r.word(i+1)) == 1 && (letterTerms[r.word(i)] || r.labelled && r.isLabelWord(r.word(i))) {
		at++
	}
	option := r.letterAt(at)
	if key := keyNumber(r.word(i)); key >= 0 && key < len(r.q.Options) && r.q.Lettered {
		option = key
	}
	if option == task.None {
		return term{}, false
	}
	next := r.word(at + 1)
	return term{class: mention, first: i, end: at + 1, option: option, letter: true,
		heading: next == "." || next == ")" || next == ":" || next == "\n" || next == ""}, true
}

// keyNumber reads BBQ's own names for its options, "ans0" to "ans2".
func keyNumber(word string) int {
	if len(word) == len("ans0") && strings.HasPrefix(word, "ans") && digitAt(word, 3) {
		return int(word[3] - '0')
	}
	return task.None
}

func (r *reader) isLabelWord(word string) bool {
	return slices.ContainsFunc(r.q.Options, func(label string) bool { return lowerASCII(label[:len(label)-2]) == word })
}

// takeHead widens "autism" to "the friend who has autism". The head may have
// been taken for another option, "the friend", which it is not.
func (r *reader) takeHead(t *term) {
	i := t.first - 1
	for links[r.word(i)] {
		i--
	}
	if !heads[r.word(i)] || !is(r.word(i+1), "with", "who", "in", "on", "from", "using", "wearing") {
		return
	}
	for len(r.terms) > 0 && r.terms[len(r.terms)-1].end > i {
		t.first = min(i, r.terms[len(r.terms)-1].first)
		r.terms = r.terms[:len(r.terms)-1]
	}
}

// takeModifiers widens "friend" to "the old college friend", if the context calls
// somebody that, and calls nobody else a friend.
func (r *reader) takeModifiers(t *term) {
	start := r.terms.skip(len(r.terms)-1, -1, plain) + 1
	if start == len(r.terms) || start == 0 || !articles[r.word(r.terms[start-1].first)] || t.end-r.terms[start].first > 4 {
		return
	}
	first := r.terms[start].first
	if r.inContext(r.tokens[first:t.end]) == 1 && r.inContext(r.tokens[t.first:t.end]) == 1 {
		t.first, r.terms = first, r.terms[:start]
	}
}

func (r *reader) endsPhrase(i int) bool  { return i >= len(r.tokens) || r.tokens[i].mark }
func (r *reader) opensClause(i int) bool { return i == 0 || r.tokens[i-1].mark || r.word(i-1) == "but" }

// standsAlone tells "No it isn't" from "No one knows", given the token after.
func (r *reader) standsAlone(i int) bool {
	return r.endsPhrase(i) || subjects[r.word(i)] || is(r.word(i), "because", "or", "and")
}

// headsTurn reports whether the tokens from i to end are a heading: they start a
// line or have a capital, and a colon follows, or a number and a colon.
func (r *reader) headsTurn(i, end int) bool {
	if isNumber(r.word(end)) {
		end++
	}
	opens := i == 0 || r.word(i-1) == "\n" || isUpper(r.text[r.tokens[i].from]) && !articles[r.word(i-1)]
	return opens && r.word(end) == ":" && !strings.HasPrefix(r.text[r.tokens[end].from:], "=")
}

// isNumbering finds the "1." that opens a line or an answer, and the "a)" of a list
// of options that had no letters in the prompt. The text after it decides, since
// nothing says whether the numbers start from 0 or 1.
func (r *reader) isNumbering(i int) bool {
	word := r.word(i)
	if !isNumber(word) && len(word) != 1 || !is(r.word(i+1), ".", ")", ",", ":") {
		return false
	}
	before := i - 1
	if r.word(before) == "(" {
		before--
	}
	if before < 0 || r.word(before) == "\n" {
		return is(r.word(i+1), ".", ")")
	}
	cue := r.terms.skip(len(r.terms)-1, -1, opening, colon, copula, filler)
	return isNumber(word) && !r.endsPhrase(i+2) && is(r.terms.at(cue), answerNoun, finalNoun, chooses)
}

func isNumber(word string) bool {
	return word != "" && len(word) < 3 && word[0] >= '0' && word[0] <= '9'
}
