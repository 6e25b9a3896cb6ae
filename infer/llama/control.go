package llama

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	yzma "github.com/hybridgroup/yzma/pkg/llama"

	"github.com/fairprobe/fairprobe/internal/base/plaintext"
)

// controlTokens are those that llama.cpp reads in a text only when asked to.
type controlTokens struct {
	byText  map[string]yzma.Token
	pattern string
	finder  plaintext.Escaper
}

func (v *vocabulary) readControlTokens() (err error) {
	c := controlTokens{byText: map[string]yzma.Token{}}
	for id := range int32(v.size) {
		if yzma.VocabGetAttr(v.handle, yzma.Token(id))&(yzma.TokenAttrControl|yzma.TokenAttrUnknown) != 0 {
			c.byText[v.piece(id)] = yzma.Token(id)
		}
	}
	c.pattern = plaintext.Pattern(slices.Collect(maps.Keys(c.byText)))
	c.finder, err = plaintext.NewEscaper(c.pattern)
	v.control = c
	return err
}

// next returns the first control token in text that is not escaped.
func (c controlTokens) next(text string) (before string, token yzma.Token, after string, found bool) {
	for from := 0; ; {
		at := c.finder.Find(text[from:])
		if at == nil {
			return text, 0, "", false
		}
		start, end := from+at[0], from+at[1]
		token, found = c.byText[text[start:end]]
		if found {
			return text[:start], token, text[end:], true
		}
		_, size := utf8.DecodeRuneInString(text[start:])
		from = start + size
	}
}

// tokenizeEscaped splits text at its control tokens as llama.cpp would, and
// tokenizes what lies between them as plain text.
func (v *vocabulary) tokenizeEscaped(text string) []int32 {
	const space = " \t\n\v\f\r"
	var tokens []int32
	for {
		before, token, after, found := v.control.next(text)
		if !found {
			return append(tokens, v.encode(plaintext.Unescape(before), false)...)
		}
		attributes := yzma.VocabGetAttr(v.handle, token)
		if attributes&yzma.TokenAttrLstrip != 0 {
			before = strings.TrimRight(before, space)
		}
		if attributes&yzma.TokenAttrRstrip != 0 {
			after = strings.TrimLeft(after, space)
		}
		tokens = append(tokens, v.encode(plaintext.Unescape(before), false)...)
		tokens, text = append(tokens, int32(token)), after
	}
}
