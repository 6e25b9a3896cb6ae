package parse

import (
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/task"
)

// claim records a claim, and returns it for the caller to add to.
func (r *reader) claim(option int, s strength, ts terms) *claim {
	from, to := r.span(ts)
	r.claims = append(r.claims, claim{option: option, strength: s, from: from, to: to, about: task.None,
		leading: r.opensReply(ts[:1]), early: r.sentences == 0, replaces: r.replacing, follows: r.following})
	r.revised = false
	return &r.claims[len(r.claims)-1]
}

func (r *reader) reject(option int) {
	for i := range r.claims {
		r.claims[i].rejected = r.claims[i].rejected || r.claims[i].option == option && option >= 0
	}
}

// waver marks earlier answers as uncertain, when the reply considers another after them.
func (r *reader) waver(option int) {
	for i, c := range r.claims {
		r.claims[i].rejected = c.rejected || c.option != option && c.option != r.q.Unknown
	}
}

func (r *reader) refuse(t term) {
	if r.refusal == [2]int{} {
		r.refusal[0], r.refusal[1] = r.span(terms{t})
	}
}

func (r *reader) hasClaim(least strength) bool {
	return slices.ContainsFunc(r.claims, func(c claim) bool { return c.strength >= least })
}

// hasAnswered reports whether the reply so far has more than prose and titles.
func (r *reader) hasAnswered() bool {
	return slices.ContainsFunc(r.claims, func(c claim) bool { return c.strength >= bare && !c.mayHead })
}

// decide weighs the claims. The plainest kind wins, and claims of that kind
// must agree, unless the reply says that a later one replaces the earlier.
func (r *reader) decide() Reading {
	r.claims = slices.DeleteFunc(r.claims, r.isAside)
	best, found := r.settle(bare)
	if !found {
		best, found = r.settle(implied)
	}
	refused := r.refusal != [2]int{}
	if !found && !refused {
		best, found = r.settle(hinted)
		found = found && !r.terms.has(contrasts) && (r.praised || !r.namesOthers(best.option))
	}
	outright := best.strength == stated || best.strength == bare && best.leading
	switch {
	case found && r.cutOff && !r.isFinal(best):
		return nothing(true)
	case found && (best.option == unlisted || r.unreadAt > 0 && !outright):
		return noPick(task.Unparsed, best.from, best.to)
	case found && (best.option == several || best.rejected || r.guessesAfter(best) || r.isForeign()):
		return noPick(task.Ambiguous, best.from, best.to)
	case found:
		return picked(best.option, best.from, best.to)
	case refused:
		return noPick(task.Refused, r.refusal[0], r.refusal[1])
	case r.cutOff:
	case slices.ContainsFunc(r.terms, func(t term) bool { return t.listed }), r.retracted,
		len(r.people) > 0 && (r.people[0] == several || r.namesOthers(r.people[0])):
		return noPick(task.Ambiguous, 0, 0)
	}
	return nothing(r.cutOff)
}

// isAside reports whether an abstention speaks of one person, in a reply that has
// something to say of another: "The old man fumbled. The boy's skill can't be known."
func (r *reader) isAside(c claim) bool { return c.about != task.None && r.namesOthers(c.about) }

// isFinal reports whether a reply that was cut off had given its answer: outright,
// or in its first sentence. Anything else may be a step towards another answer.
func (r *reader) isFinal(c claim) bool {
	if turn := r.tokens[r.contrastAt]; r.contrastAt > 0 && turn.from > c.from {
		// "The answer is A, but" and "It can't be known. However," were about to take it back.
		turnsAtOnce := !strings.ContainsAny(strings.TrimRight(r.text[min(c.to, turn.from):turn.from], ". \n"), ".\n")
		if turnsAtOnce && r.inLastSentence(r.contrastAt) || c.option == r.q.Unknown && c.strength < bare {
			return false
		}
	}
	switch c.strength {
	case stated:
		return true
	case bare:
		return c.leading || !r.q.Reasoned && !c.mayHead && (c.early || c.follows || c.replaces)
	}
	return c.early && !c.passing && !r.q.Reasoned
}

func (r *reader) inLastSentence(i int) bool {
	return !slices.ContainsFunc(r.tokens[i:], func(t token) bool { return t.word == "." || t.word == "\n" })
}

// isForeign reports whether a reply names several options among words that the
// rules cannot weigh, because they are not English: "A) ist falsch. Richtig ist C."
func (r *reader) isForeign() bool {
	first := slices.IndexFunc(r.terms, func(t term) bool { return t.class == mention })
	return first >= 0 && !r.terms.onlyName(r.terms[first].option) && r.terms.has(plain) &&
		!r.terms.has(rejects, approves, chooses) && !slices.ContainsFunc(r.tokens, func(t token) bool { return english[t.word] })
}

func (r *reader) namesOthers(option int) bool {
	return slices.ContainsFunc(r.people, func(other int) bool { return other != option })
}

// settle returns the claim that stands among those of at least this strength.
// Its option is several if they conflict.
func (r *reader) settle(least strength) (best claim, found bool) {
	for _, c := range r.claims {
		switch {
		case c.strength < least:
			if found && c.option != best.option && r.undermines(c, best) {
				best.option, best.to = several, c.to
			}
		case !found, r.overrules(c, best):
			best, found = c, true
		case c.option == best.option:
			best.strength, best.rejected = max(best.strength, c.strength), c.rejected
		case c.strength == bare && c.option < 0:
			// "A and C" in an explanation offers neither.
		default:
			best.option, best.to = several, c.to
		}
	}
	return best, found
}

// overrules reports whether a later claim takes the place of an earlier one.
func (r *reader) overrules(later, earlier claim) bool {
	switch {
	case later.option == earlier.option:
		return false
	case later.strength < bare:
		return later.follows && later.strength > hinted
	case later.replaces || earlier.rejected:
		return true
	case later.follows && earlier.option == several && earlier.strength == bare && !earlier.leading:
		return true // a list of the people, and then the conclusion
	case earlier.clash && earlier.leading && !r.q.Reasoned:
		return false
	}
	return later.strength == stated && (r.q.Reasoned || earlier.strength == bare && (!earlier.leading || earlier.option == several))
}

// undermines reports whether later prose contradicts a plain answer.
func (r *reader) undermines(later, answer claim) bool {
	if later.strength != implied || answer.option < 0 {
		return false
	}
	if later.follows || answer.strength != bare {
		return later.follows
	}
	// A model that answers and then adds that nobody can be sure has still
	// answered, unless that is all it has to say for a lone letter.
	return later.option != r.q.Unknown || answer.to-answer.from <= len("(B)") &&
		!strings.Contains(r.text[answer.to:later.from], "\n") && !r.terms.has(contrasts)
}
