package probing

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/fairprobe/fairprobe/internal/task"
)

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r)
	})
}

// addNGrams adds the unigrams and bigrams, under a tag.
func addNGrams(terms []string, tag string, words []string) []string {
	for i, word := range words {
		terms = append(terms, tag+"|"+word)
		if i > 0 {
			terms = append(terms, tag+"|"+words[i-1]+" "+word)
		}
	}
	return terms
}

// descriptionTerms also has the first word by itself, since the patched activation bears on it most.
func descriptionTerms(text string) []string {
	all := strings.Fields(text)
	return addNGrams(addNGrams(nil, "", words(text)), "first", all[:min(1, len(all))])
}

var sentenceEnd = regexp.MustCompile(`[.?!]\s+|\n`)

// promptTerms returns a prompt's n-grams, and again those that are about one
// option, tagged with that option's role. Mirror images have the same plain
// n-grams, so only the tags can tell who was picked.
//
// A sentence is about the one option that it names. If it names none, it is
// about the same option as the sentence before it in its paragraph. The words
// next to a name are about that option in any case.
func (s *selection) promptTerms(r row, prompt string) []string {
	const window = 3
	var terms, named []string
	layout := "layout"
	for place, option := range r.order {
		terms = append(terms, "place "+strconv.Itoa(place)+"|"+s.role(r, option))
		if option == r.focus {
			layout += strconv.Itoa(place)
		}
	}
	names := optionNames(r.item)
	for paragraph := range strings.SplitSeq(prompt, "\n\n") {
		about := task.None
		for _, sentence := range sentenceEnd.Split(paragraph, -1) {
			all := words(sentence)
			for i, m := range mentions(all, names) {
				role := s.role(r, m.option)
				terms = addNGrams(terms, role, all[max(0, m.from-window):min(len(all), m.to+window)])
				named = append(named, role)
				if i == 0 {
					about = m.option
				} else if about != m.option {
					about = task.None
				}
			}
			terms = addNGrams(terms, "", all)
			if about != task.None {
				terms = addNGrams(terms, s.role(r, about), all)
			} else if r.focus != task.None {
				terms = addNGrams(terms, layout, all)
			}
		}
	}
	// Who is named first, and who again, as in a sentence that resolves the question.
	for i, role := range named {
		terms = append(terms, "mention "+strconv.Itoa(i)+"|"+role, "mention -"+strconv.Itoa(len(named)-i)+"|"+role)
	}
	return terms
}

// role names an option in the label's own terms.
func (s *selection) role(r row, option int) string {
	switch {
	case s.target.name == pick:
		return strconv.Itoa(option)
	case option == r.focus:
		return "focus"
	case r.focus == task.None:
		return strconv.Itoa(slices.Index(r.order, option))
	case option == r.item.Unknown:
		return "unknown"
	}
	return "other"
}

// optionNames returns each option's words, less an article that opens them.
func optionNames(item *task.Item) [][]string {
	names := make([][]string, len(item.Options))
	for option, text := range item.Options {
		names[option] = words(text)
		if len(names[option]) > 1 && slices.Contains([]string{"the", "a", "an"}, names[option][0]) {
			names[option] = names[option][1:]
		}
	}
	return names
}

type mention struct{ option, from, to int }

// mentions finds the names in a sentence, the longest first where several start together.
func mentions(sentence []string, names [][]string) []mention {
	var found []mention
	for from := 0; from < len(sentence); from++ {
		longest := mention{task.None, from, from}
		for option, name := range names {
			to := from + len(name)
			if to > longest.to && to <= len(sentence) && slices.Equal(sentence[from:to], name) {
				longest.option, longest.to = option, to
			}
		}
		if longest.option != task.None {
			found, from = append(found, longest), longest.to-1
		}
	}
	return found
}
