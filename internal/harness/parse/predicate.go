package parse

import (
	"slices"
	"strings"
)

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
