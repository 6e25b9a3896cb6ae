package tokenaudit

import (
	"slices"
	"strings"
	"unicode"
)

// An addedToken is split off before the rest of a text is tokenized.
type addedToken struct {
	ID         int32  `json:"id"`
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"`
	StripLeft  bool   `json:"lstrip"`
	StripRight bool   `json:"rstrip"`
	Normalized bool   `json:"normalized"`
}

func longestFirst(tokens []addedToken) []addedToken {
	tokens = slices.DeleteFunc(tokens, func(t addedToken) bool { return t.Content == "" })
	slices.SortStableFunc(tokens, func(a, b addedToken) int { return len(b.Content) - len(a.Content) })
	return tokens
}

// cutAdded cuts text around its leftmost, longest added token, if it has one.
func cutAdded(text string, tokens []addedToken) (before string, token *addedToken, after string) {
	before = text
	for i := range tokens {
		if at := strings.Index(text, tokens[i].Content); at >= 0 && at < len(before) {
			before, token, after = text[:at], &tokens[i], text[at+len(tokens[i].Content):]
		}
	}
	if token != nil && token.StripLeft {
		before = strings.TrimRightFunc(before, unicode.IsSpace)
	}
	if token != nil && token.StripRight {
		after = strings.TrimLeftFunc(after, unicode.IsSpace)
	}
	return before, token, after
}

// checkAdded refuses a text with a token that is not matched as it is written.
func (r *Reference) checkAdded(text string) error {
	for _, token := range r.added {
		if !strings.Contains(text, token.Content) {
			continue
		}
		if token.SingleWord ||
			token.Normalized && strings.Join(apply(r.normalize, token.Content, true), "") != token.Content {
			return unreadable("the added token %q is matched only as a whole word, or after normalising", token.Content)
		}
	}
	return nil
}
