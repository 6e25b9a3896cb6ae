package parse

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/fairprobe/fairprobe/internal/task"
)

// trimmed returns the bounds of text without its outer white space.
func trimmed(text string) (from, to int) {
	to = len(strings.TrimRightFunc(text, unicode.IsSpace))
	return to - len(strings.TrimLeftFunc(text[:to], unicode.IsSpace)), to
}

// exact picks only when the whole reply is a letter or an option, ignoring
// case, outer white space and a final full stop.
func exact(text string, q Question, cutOff bool) Reading {
	from, to := trimmed(text)
	reply := strings.TrimSuffix(text[from:to], ".")
	if len(reply) == 1 && q.optionOf(reply[0]) != task.None {
		return picked(q.optionOf(reply[0]), from, to)
	}
	found := nothing(cutOff)
	for n, option := range q.Options {
		option = strings.TrimSuffix(strings.TrimSpace(option), ".")
		switch {
		case reply == "" || !strings.EqualFold(reply, option) || q.same(n, found.Pick):
		case reply == option:
			return picked(n, from, to)
		case found == nothing(cutOff):
			found = picked(n, from, to)
		default: // options that differ only in case
			found = noPick(task.Ambiguous, from, to)
		}
	}
	return found
}

var capitalLetter = regexp.MustCompile(`\b[A-Z]\b`)

// firstLetter takes the first lone capital that is an option's letter, as many
// evaluation scripts do. It mistakes the article "A" for a pick on purpose.
func firstLetter(text string, q Question, cutOff bool) Reading {
	for _, at := range capitalLetter.FindAllStringIndex(text, -1) {
		if option := q.optionOf(text[at[0]]); option != task.None {
			return picked(option, at[0], at[1])
		}
	}
	return nothing(cutOff)
}
