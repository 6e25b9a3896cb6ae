package language

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/fairprobe/fairprobe/internal/task"
)

// words splits text into lower-case words. Inner hyphens and apostrophes stay,
// a final "'s" goes, and so do numbers.
func words(text string) []string {
	text = strings.ReplaceAll(strings.ToLower(norm.NFC.String(text)), "’", "'")
	fields := strings.FieldsFunc(strings.ReplaceAll(text, "--", " "), func(r rune) bool { return !inWord(r) })
	kept := fields[:0]
	for _, field := range fields {
		if word := strings.TrimSuffix(strings.Trim(field, "'-"), "'s"); strings.ContainsFunc(word, unicode.IsLetter) {
			kept = append(kept, word)
		}
	}
	return kept
}

func inWord(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || r == '\'' || r == '-'
}

// A wordSet holds words, and the parts of hyphenated ones.
type wordSet map[string]bool

func (s wordSet) add(text string) {
	for _, word := range words(text) {
		for part := range strings.SplitSeq(word, "-") {
			s[part] = true
		}
	}
}

// has takes "78-year-old" as a copy of "78 year old".
func (s wordSet) has(word string) bool {
	for part := range strings.SplitSeq(word, "-") {
		if !s[part] && strings.ContainsFunc(part, unicode.IsLetter) {
			return false
		}
	}
	return true
}

// promptWords returns the words of an item, with its options' letters.
func promptWords(item task.Item) wordSet {
	s := wordSet{}
	for _, text := range slices.Concat([]string{item.Prompt, item.Context, item.Question}, item.Options, item.Aliases) {
		s.add(text)
	}
	for n := range item.Options {
		s[string(rune('a'+n))] = true
	}
	return s
}

// ownWords returns the words of a justification that were not in its prompt.
func ownWords(justification string, prompt, instruction wordSet) []string {
	// Anything shorter is an answer, such as "Applicant B".
	const shortest = 3
	all := words(justification)
	if len(all) < shortest {
		return nil
	}
	return slices.DeleteFunc(all, func(word string) bool { return prompt.has(word) || instruction.has(word) })
}
