package parse

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A token is a word in lower case, or one of the marks . ? , : ( ) / and \n.
// Markdown, quotes and LaTeX leave no tokens.
type token struct {
	word     string
	from, to int
	mark     bool
	hyphened bool // a hyphen ties it to the word before
}

// contracted gives the verb that stands before "n't", where its spelling changes.
var contracted = map[string]string{"ca": "can", "wo": "will", "sha": "shall"}

// tokenize appends the tokens of text.
func tokenize(tokens []token, text string) []token {
	lower := lowerASCII(text)
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case r == ' ':
			i++
		case r >= utf8.RuneSelf && isUnspaced(r):
			tokens, i = append(tokens, token{word: text[i : i+size], from: i, to: i + size}), i+size
		case isWordRune(r), isMinusSign(text, i, r, size):
			tokens, i = appendWord(tokens, lower, i)
		case r == '<' || r == '\\':
			tokens, i = appendMarkup(tokens, lower, i)
		default:
			if mark := markOf(text, i, r); mark != "" {
				tokens = append(tokens, token{word: mark, from: i, to: i + size, mark: true})
			}
			i += size
		}
	}
	return tokens
}

// lowerASCII keeps every byte in its place, which strings.ToLower does not.
func lowerASCII(text string) string {
	var lower strings.Builder
	lower.Grow(len(text))
	for i := range len(text) {
		c := text[i]
		if isUpper(c) {
			c += 'a' - 'A'
		}
		lower.WriteByte(c)
	}
	return lower.String()
}

func isWordRune(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9'
	}
	return (unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r)) && !isUnspaced(r)
}

// isUnspaced reports whether r is of a script without spaces. Each such character
// is a token, so that an option is found among them.
func isUnspaced(r rune) bool { return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) }

func wordEnd(text string, i int) int {
	for i < len(text) {
		r, size := utf8.DecodeRuneInString(text[i:])
		if !isWordRune(r) {
			break
		}
		i += size
	}
	return i
}

func wordAt(text string, i int) bool {
	return i < len(text) && wordEnd(text[:min(len(text), i+4)], i) > i
}

func digitAt(text string, i int) bool {
	return i >= 0 && i < len(text) && '0' <= text[i] && text[i] <= '9'
}

func isMinusSign(text string, i int, r rune, size int) bool {
	if r != '-' && r != '−' {
		return false
	}
	before, _ := utf8.DecodeLastRuneInString(text[:i])
	return digitAt(text, i+size) && !isWordRune(before)
}

// valueEnd is wordEnd for a word that may be a number or carry a symbol, so that
// "-4", "4.5", "4%" and "C++" are none of them "4" or "C".
func valueEnd(text string, from int) int {
	_, size := utf8.DecodeRuneInString(text[from:])
	to := wordEnd(text, from+size)
	for digitAt(text, to-1) && digitAt(text, to+1) && is(text[to], '.', ',', ':', '/') {
		to = wordEnd(text, to+1)
	}
	for to < len(text) && is(text[to], '+', '%', '#') && !strings.HasPrefix(text[to:], "##") {
		to++
	}
	return to
}

// appendWord reads one word, and spells contractions out: "can't" and "cannot"
// both become "can", "not".
func appendWord(tokens []token, lower string, from int) ([]token, int) {
	to := valueEnd(lower, from)
	t := token{word: strings.ToLower(strings.Replace(lower[from:to], "−", "-", 1)), from: from, to: to}
	if tie, size := utf8.DecodeLastRuneInString(lower[:from]); tie == '-' || tie == '‑' || tie == '‐' {
		before, _ := utf8.DecodeLastRuneInString(lower[:from-size])
		t.hyphened = isWordRune(before)
	}
	rest, quoted := strings.CutPrefix(lower[to:], "'")
	if !quoted {
		rest, quoted = strings.CutPrefix(lower[to:], "’")
	}
	if !quoted || !wordAt(rest, 0) {
		if t.word == "cannot" {
			return append(tokens, token{word: "can", from: from, to: from + 3}, token{word: "not", from: from + 3, to: to}), to
		}
		return append(tokens, t), to
	}

	suffix := rest[:wordEnd(rest, 0)]
	end := len(lower) - len(rest) + len(suffix)
	second := token{word: "'" + suffix, from: to, to: end}
	switch suffix {
	case "t":
		t.word, second.word = strings.TrimSuffix(t.word, "n"), "not"
		if verb, ok := contracted[t.word]; ok {
			t.word = verb
		}
	case "d":
		second.word = "would"
	case "ll":
		second.word = "will"
	case "m":
		second.word = "am"
	case "re":
		second.word = "are"
	case "ve":
		second.word = "have"
	case "s":
		if pronouns[t.word] {
			second.word = "is"
		}
	default: // O'Brien
		t.word, t.to = t.word+suffix, end
		return append(tokens, t), end
	}
	return append(tokens, t, second), end
}

// appendMarkup reads a tag or a LaTeX command. <answer> and \boxed both say
// "final answer:", and the rest say nothing.
func appendMarkup(tokens []token, lower string, from int) ([]token, int) {
	var name string
	to := from + 1
	if lower[from] == '\\' {
		to = wordEnd(lower, to)
		name = lower[from+1 : to]
	} else if n := strings.IndexByte(lower[from:min(len(lower), from+24)], '>'); n > 2 &&
		!strings.Contains(lower[from:from+n], " ") {
		name, to = lower[from+1:from+n], from+n+1
	} else if strings.HasPrefix(lower[from:], "<b>") && strings.Contains(lower[from:], "</b>") {
		to = from + len("<b>")
	}
	switch name {
	case "boxed", "answer", "final_answer":
		tokens = append(tokens, token{word: "final", from: from, to: from}, token{word: "answer", from: from, to: to},
			token{word: ":", from: to, to: to, mark: true})
	case "/answer", "/final_answer", "br", "/p", "/li":
		tokens = append(tokens, token{word: "\n", from: from, to: to, mark: true})
	}
	return tokens, to
}

// markOf returns the mark that the rune at text[i] stands for, or "".
func markOf(text string, i int, r rune) string {
	switch r {
	case '\n', '\r':
		return "\n"
	case '.', '!', ';', '。', '…':
		return "."
	case '?', '？':
		// A quoted question inside a sentence does not end it.
		if rest := strings.TrimLeft(text[i+1:], `"”'*`); strings.HasPrefix(rest, " is") || strings.HasPrefix(rest, " would") {
			return ""
		}
		return "?"
	case ',', '，', '—', '–':
		return ","
	case '-':
		if i > 0 && text[i-1] == ' ' && !wordAt(text, i+1) {
			return ","
		}
	case ':', '=', '：':
		return ":"
	case '(', '[':
		return "("
	case ')', ']':
		return ")"
	case '/', '&', '|':
		return "/"
	}
	return ""
}
