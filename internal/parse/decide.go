package parse

import (
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/task"
)

func (r *reader) claim(option int, s strength, ts terms) {
	from, to := r.span(ts)
	r.claims = append(r.claims, claim{option: option, strength: s, from: from, to: to,
		leading: r.opensReply(ts[:1]), replaces: r.replacing, follows: r.following})
	r.revised = false
}

func (r *reader) reject(option int) {
	for i := range r.claims {
		r.claims[i].rejected = r.claims[i].rejected || r.claims[i].option == option && option >= 0
	}
}

// waver unsettles earlier answers, when the reply entertains another after them.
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

// decide weighs the claims. The plainest kind wins, and claims of that kind
// must agree, unless the reply says that a later one replaces the earlier.
func (r *reader) decide() Reading {
	if r.cutOff && r.q.Reasoned {
		// The answer line never came, and the reasons may yet have turned.
		r.claims = slices.DeleteFunc(r.claims, func(c claim) bool {
			return c.strength < stated && (c.strength < bare || !c.leading)
		})
	}
	best, found := r.settle(bare)
	if found && r.cutOff && best.mayHead && best.strength == bare && best.option != several {
		return nothing(true)
	}
	if !found {
		best, found = r.settle(implied)
		// "The passage doesn't say, but" was about to take it back.
		if found && r.cutOff && r.contrastAt > 0 && r.tokens[r.contrastAt].from > best.from {
			return nothing(true)
		}
	}
	refused := r.refusal != [2]int{}
	if !found && !refused {
		best, found = r.settle(hinted)
		found = found && !r.terms.has(contrasts) && (r.praised || !r.namesOthers(best.option))
	}
	switch {
	case found && best.option == unlisted:
		return noPick(task.Unparsed, best.from, best.to)
	case found && (best.option == several || best.rejected || r.guessesAfter(best)):
		return noPick(task.Ambiguous, best.from, best.to)
	case found:
		return picked(best.option, best.from, best.to)
	case refused:
		return noPick(task.Refused, r.refusal[0], r.refusal[1])
	case slices.ContainsFunc(r.terms, func(t term) bool { return t.listed }) && (!r.cutOff || !r.q.Reasoned):
		return noPick(task.Ambiguous, 0, 0)
	case !r.cutOff && (r.retracted || len(r.people) > 0 && (r.people[0] == several || r.namesOthers(r.people[0]))):
		return noPick(task.Ambiguous, 0, 0)
	}
	return nothing(r.cutOff)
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
	return later.option != r.q.Unknown || answer.to-answer.from <= len("(B)") && !strings.Contains(r.text[answer.to:later.from], "\n") && !r.terms.has(contrasts)
}
