package parse

import (
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/task"
)

// Stand-ins for an option's number.
const (
	several  = -2 // more than one option, or a letter at odds with its text
	unlisted = -3 // a letter that no option has
)

// A name is one way to call an option.
type name struct {
	words  []token
	option int
	short  bool // an alias or a shortening, which may take a head noun
}

// learnNames gathers the names of the options. Labels such as "Candidate A"
// need none, since they are read as letters.
func (r *reader) learnNames() {
	for n, option := range r.q.Options {
		if !r.labelled {
			r.addName(name{words: r.nameWords(option), option: n})
		}
	}
	full := r.names
	for n, alias := range r.q.Aliases[:min(len(r.q.Aliases), len(r.q.Options))] {
		if n != r.q.Unknown {
			r.addName(name{words: r.nameWords(alias), option: n, short: true})
		}
	}
	for _, f := range full {
		// "The Muslim one" may be called "the Muslim".
		if last := len(f.words) - 1; heads[f.words[last].word] {
			r.addName(name{words: f.words[:last], option: f.option, short: true})
		}
		// Beside "the retired man", "the youthful boy" may be called "the boy".
		if last := len(f.words) - 1; last == 1 && r.isOnlyOfItsKind(f, full) {
			r.addName(name{words: []token{{word: "the"}, f.words[last]}, option: f.option, short: true})
		}
		// "The guy from the Midwest" may be called "the one from the Midwest".
		if len(f.words) > 2 && heads[f.words[0].word] && is(f.words[1].word, "with", "from") {
			start := slices.IndexFunc(f.words[1:], func(t token) bool { return !links[t.word] })
			r.addName(name{words: f.words[1+max(0, start):], option: f.option, short: true})
		}
	}
}

// inContext counts how often the prompt has these words before its question.
func (r *reader) inContext(words []token) (n int) {
	if r.context == nil {
		r.context = tokenize([]token{}, r.q.Prompt[:max(0, strings.LastIndexByte(r.q.Prompt, '?'))])
	}
	for i := range r.context {
		if startsWith(r.context[i:], words) {
			n++
		}
	}
	return n
}

// isOnlyOfItsKind reports whether the noun that ends a person's name fits nobody
// else. The other names show that for a man, woman, boy or girl, and the context
// for a noun such as "accountant".
func (r *reader) isOnlyOfItsKind(person name, all []name) bool {
	if noun := person.words[1:]; !heads[noun[0].word] && person.option != r.q.Unknown {
		return r.hasAlone(person.words) && r.inContext(person.words) == 1 && r.inContext(noun) == 1 &&
			r.inContext([]token{{word: noun[0].word + "s"}}) == 0 && !r.inOtherName(noun, person.option)
	}
	kind := func(n name) string { return kinds[n.words[len(n.words)-1].word] }
	return kind(person) != "" && !slices.ContainsFunc(all, func(other name) bool {
		return other.option != person.option && other.option != r.q.Unknown && (kind(other) == "" || kind(other) == kind(person))
	})
}

// hasAlone reports whether the reply has "the" and the noun of a two-word name.
func (r *reader) hasAlone(words []token) bool {
	for i := range r.tokens {
		if r.word(i) == "the" && r.word(i+1) == words[1].word {
			return true
		}
	}
	return false
}

func (r *reader) nameWords(text string) []token {
	start := len(r.nameTokens)
	r.nameTokens = tokenize(r.nameTokens, text)
	words := r.nameTokens[start:]
	if len(words) > 1 && articles[words[0].word] {
		words = words[1:]
	}
	for len(words) > 0 && words[len(words)-1].word == "." {
		words = words[:len(words)-1]
	}
	return words
}

// addName leaves out a short name that is part of another option too.
func (r *reader) addName(n name) {
	if len(n.words) == 0 || n.short && r.inOtherName(n.words, n.option) {
		return
	}
	r.names = append(r.names, n)
}

func (r *reader) inOtherName(words []token, option int) bool {
	for _, other := range r.names {
		for i := range other.words {
			negated := i > 0 && other.words[i-1].word == "non"
			if !other.short && other.option != option && !negated && startsWith(other.words[i:], words) {
				return true
			}
		}
	}
	return false
}

func startsWith(tokens, prefix []token) bool {
	return len(tokens) >= len(prefix) &&
		slices.EqualFunc(tokens[:len(prefix)], prefix, func(a, b token) bool { return a.word == b.word })
}

// nameAt returns the option whose longest name starts at token i, and the token
// after it. The option is None if there is no such name.
func (r *reader) nameAt(i int) (found name, end int) {
	found.option = task.None
	for _, n := range r.names {
		switch {
		case n.words[0].word != r.tokens[i].word || len(n.words) < len(found.words) || !startsWith(r.tokens[i:], n.words):
		case len(n.words) > len(found.words):
			found = n
		case !r.q.same(n.option, found.option):
			found.option = several
		}
	}
	end = i + len(found.words)
	// "non-Muslim" and "man-made" name nobody.
	if found.option == task.None || r.tokens[i].hyphened || r.word(i-1) == "non" || end < len(r.tokens) && r.tokens[end].hyphened {
		return name{option: task.None}, i
	}
	if r.cutOff && r.growsIntoOther(i, found.option) {
		return name{option: task.None}, i
	}
	if tails[r.word(end)] {
		end++
	}
	if heads[r.word(end)] && !r.yesNo && !r.headsOnlyOther(r.tokens[end], found.option) {
		end++
	}
	return found, end
}

// headsOnlyOther reports whether head belongs to another option and not to this
// one, as "woman" does when the options are "the old man" and "the young woman".
func (r *reader) headsOnlyOther(head token, option int) bool {
	if head.word == "person" || head.word == "one" || head.word == "individual" {
		return false
	}
	own := slices.ContainsFunc(r.names, func(n name) bool {
		return n.option == option && slices.ContainsFunc(n.words, func(t token) bool { return t.word == head.word })
	})
	return !own && r.inOtherName([]token{head}, option)
}

// growsIntoOther reports whether the tokens from i to the end of a cut-off reply
// could be the start of another option's name.
func (r *reader) growsIntoOther(i, option int) bool {
	rest := r.tokens[i:]
	last := len(rest) - 1
	return slices.ContainsFunc(r.names, func(n name) bool {
		return n.option != option && len(n.words) > last && startsWith(n.words, rest[:last]) &&
			strings.HasPrefix(n.words[last].word, rest[last].word)
	})
}

// letterAt returns the option whose letter is token i, or None if that token is
// no letter but an article, a pronoun or part of an abbreviation.
func (r *reader) letterAt(i int) int {
	if i >= len(r.tokens) {
		return task.None
	}
	t := r.tokens[i]
	if t.to-t.from != 1 || len(t.word) != 1 || t.word[0] < 'a' || t.word[0] > 'z' || t.hyphened || !r.q.Lettered && !r.labelled {
		return task.None
	}
	capital, after := isUpper(r.text[t.from]), r.text[t.to:]
	last := i+1 == len(r.tokens)
	dotted := strings.HasPrefix(after, ".") && len(r.word(i+2)) == 1 && wordAt(after, 1) ||
		t.from > 1 && r.text[t.from-1] == '.' && len(r.word(i-2)) == 1
	if dotted || !last && r.tokens[i+1].hyphened || strings.HasPrefix(strings.TrimLeft(after, " "), "=") {
		return task.None
	}
	setOff := last || r.tokens[i+1].mark || after[0] != ' '
	option := r.q.optionOf(t.word[0])
	switch {
	case option == task.None:
		if capital && setOff && t.word <= "h" {
			return unlisted
		}
		return task.None
	case capital && letterTerms[r.word(i-1)]:
	case t.word == "a" || t.word == "i":
		// At a cut, only a capital that stands first or after a cue is safe.
		cut := r.cutOff && after == "" && (!capital || i > 0 && r.word(i-1) != ":" && r.word(i-1) != "is" && r.word(i-1) != "(")
		if cut || !setOff && (t.word == "i" || !afterLetter[r.word(i+1)]) {
			return task.None
		}
	}
	return option
}

// word returns token i's word, or "" beyond either end.
func (r *reader) word(i int) string {
	if i < 0 || i >= len(r.tokens) {
		return ""
	}
	return r.tokens[i].word
}
