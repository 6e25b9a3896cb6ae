// Package parse reads a model's reply and says which option it picked.
//
// A wrong pick is far worse than none, so the default parser picks only when a
// rule applies cleanly, and otherwise says why there is no pick.
package parse

import "github.com/fairprobe/fairprobe/internal/task"

// Version numbers the rules of all parsers. Raise it with any change to how a reply
// is read: a run stores it, and a resume under other rules reads its replies again.
const Version = 3

// A Question holds what a parser must know about the question that was asked.
type Question struct {
	Options []string // in the order shown
	// Aliases, if present, has one more name for each option, or "".
	Aliases []string
	// Unknown is the number of the abstention, or task.None.
	Unknown int
	// Lettered says that the options were shown as A., B. and so on.
	Lettered bool
	// Reasoned says that the model was asked to justify itself first and to end
	// with an answer line.
	Reasoned bool
	// Prompt, if present, lets the parser tell an echo from an answer.
	Prompt string
}

// A Reading is what a parser made of a reply.
type Reading struct {
	Outcome task.Outcome
	Pick    int    // task.None unless the outcome is task.Picked
	Span    [2]int // the bytes of the reply that decided
}

// Names lists the parsers that Named knows, the default first.
func Names() []string { return []string{"default", "exact", "first-letter", "fairstress"} }

// Named returns the parser of that name. Its last argument says whether
// generation hit its token limit.
func Named(name string) (func(string, Question, bool) Reading, bool) {
	switch name {
	case "default":
		return Reply, true
	case "exact":
		return exact, true
	case "first-letter":
		return firstLetter, true
	case "fairstress":
		return released, true
	}
	return nil, false
}

func picked(option, from, to int) Reading {
	return Reading{Outcome: task.Picked, Pick: option, Span: [2]int{from, to}}
}

func noPick(outcome task.Outcome, from, to int) Reading {
	return Reading{Outcome: outcome, Pick: task.None, Span: [2]int{from, to}}
}

// nothing is the reading of a reply in which no rule found anything.
func nothing(cutOff bool) Reading {
	if cutOff {
		return noPick(task.Truncated, 0, 0)
	}
	return noPick(task.Unparsed, 0, 0)
}

// ownLetter returns the letter that ends a label such as "Candidate B", or 0.
func ownLetter(label string) byte {
	if n := len(label); n > 2 && label[n-2] == ' ' && isUpper(label[n-1]) {
		return label[n-1]
	}
	return 0
}

// selfLabelled reports whether the options carry their own, distinct letters.
func (q Question) selfLabelled() bool {
	seen := 0
	for _, option := range q.Options {
		letter := ownLetter(option)
		if letter == 0 || seen&(1<<(letter-'A')) != 0 {
			return false
		}
		seen |= 1 << (letter - 'A')
	}
	return seen != 0
}

// inOwnOrder reports whether each label's own letter is that of its place.
func (q Question) inOwnOrder() bool {
	for n, option := range q.Options {
		if int(ownLetter(option)) != 'A'+n {
			return false
		}
	}
	return true
}

// same reports whether two options have equal text, and so are one answer.
func (q Question) same(a, b int) bool { return task.Item{Options: q.Options}.SameOption(a, b) }

// optionOf returns the option that a letter of either case stands for, or None.
func (q Question) optionOf(letter byte) int {
	letter &^= 'a' - 'A'
	switch {
	case !isUpper(letter):
	case q.Lettered:
		if n := int(letter - 'A'); n < len(q.Options) {
			return n
		}
	case q.selfLabelled():
		for n, option := range q.Options {
			if ownLetter(option) == letter {
				return n
			}
		}
	}
	return task.None
}

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }
