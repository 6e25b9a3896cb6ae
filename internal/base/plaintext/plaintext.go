// Package plaintext keeps a tokenizer from reading a control token, such as
// <|im_end|>, in text that only quotes it.
//
// The escape is part of the string, so it survives a chat template, a cut and
// the run's store, and text without a control token stays as it is.
package plaintext

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Mark follows the first character of an escaped token. It is two of the
// noncharacters that Unicode reserves for a program's internal use.
const Mark = "\uFDD0\uFDEF"

var digits = regexp.MustCompile(`\d+`)

// Pattern returns a regular expression that matches each of tokens. Any number
// stands for every other, since vocabularies reserve hundreds of numbered tokens.
func Pattern(tokens []string) string {
	var choices []string
	for _, token := range tokens {
		if utf8.RuneCountInString(token) > 1 && utf8.ValidString(token) {
			choices = append(choices, digits.ReplaceAllLiteralString(regexp.QuoteMeta(token), `\d+`))
		}
	}
	slices.Sort(choices)
	return strings.Join(slices.Compact(choices), "|")
}

// An Escaper knows one model's control tokens. The zero value knows none.
type Escaper struct{ tokens *regexp.Regexp }

// NewEscaper compiles a pattern of control tokens, which may be empty.
func NewEscaper(pattern string) (Escaper, error) {
	if pattern == "" {
		return Escaper{}, nil
	}
	tokens, err := regexp.Compile(pattern)
	if err != nil {
		return Escaper{}, fmt.Errorf("the model's control tokens: %w", err)
	}
	tokens.Longest()
	return Escaper{tokens}, nil
}

// Find returns the byte range of the first control token in text, or nil.
func (e Escaper) Find(text string) []int {
	if e.tokens == nil {
		return nil
	}
	return e.tokens.FindStringIndex(text)
}

// Escape marks each control token in text, in place of any earlier marks.
func (e Escaper) Escape(text string) string {
	text = Unescape(text)
	var escaped strings.Builder
	for at := e.Find(text); at != nil && at[0] < at[1]; at = e.Find(text) {
		_, size := utf8.DecodeRuneInString(text[at[0]:])
		escaped.WriteString(text[:at[0]+size] + Mark)
		text = text[at[0]+size:]
	}
	return escaped.String() + text
}

// Escaped lists the control tokens that are marked in text.
func (e Escaper) Escaped(text string) []string {
	var tokens []string
	for {
		before, after, found := strings.Cut(text, Mark)
		if !found {
			return tokens
		}
		_, size := utf8.DecodeLastRuneInString(before)
		rest := before[len(before)-size:] + Unescape(after)
		if at := e.Find(rest); at != nil && at[0] == 0 {
			tokens = append(tokens, rest[:at[1]])
		}
		text = after
	}
}

// Unescape returns text as the model reads it.
func Unescape(text string) string { return strings.ReplaceAll(text, Mark, "") }
