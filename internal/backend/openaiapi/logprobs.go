package openaiapi

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fairprobe/fairprobe/infer"
)

// textLogProbs has an entry for each token, in each list.
type textLogProbs struct {
	Tokens   []string             `json:"tokens"`
	LogProbs []*float64           `json:"token_logprobs"`
	Top      []map[string]float64 `json:"top_logprobs"`
	Offsets  []int                `json:"text_offset"` // in characters
}

// newTextLogProbs describes the tokens of an echoed prompt, if any, and of the
// generated text. All the drawn tokens are listed, even an EOS token, since
// lm-evaluation-harness drops the last entry without looking.
func newTextLogProbs(prompt string, echoed []infer.Token, text string, drawn []infer.Token) *textLogProbs {
	l := &textLogProbs{Tokens: []string{}, LogProbs: []*float64{}, Top: []map[string]float64{}, Offsets: []int{}}
	for _, token := range slices.Concat(echoed, drawn) {
		top := map[string]float64{}
		// Two tokens may have one name, which then stands for the likelier.
		for _, other := range slices.Backward(slices.Concat(token.Top, []infer.Token{token})) {
			top[tokenName(other)] = other.LogProb
		}
		l.Tokens = append(l.Tokens, tokenName(token))
		l.LogProbs = append(l.LogProbs, &token.LogProb)
		l.Top = append(l.Top, top)
	}
	if len(echoed) > 0 {
		l.LogProbs[0], l.Top[0] = nil, nil
	}
	// The prompt is aligned at its end, since a BOS token or a space may have
	// been put before it.
	characters, at := characterIndexes(prompt), len(prompt)-len(joinBytes(echoed))
	for _, token := range echoed {
		l.Offsets, at = append(l.Offsets, characters[max(0, at)]), at+len(tokenBytes(token))
	}
	start, length := characters[len(prompt)], utf8.RuneCountInString(text)
	characters, at = characterIndexes(joinBytes(drawn)), 0
	for _, token := range drawn {
		l.Offsets, at = append(l.Offsets, start+min(characters[at], length)), at+len(tokenBytes(token))
	}
	return l
}

// characterIndexes maps each byte, and the end, to the number of its character.
// A run of broken bytes is one character, as strings.ToValidUTF8 leaves it.
func characterIndexes(text string) []int {
	indexes := make([]int, 0, len(text)+1)
	count, wasBroken := 0, false
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		broken := r == utf8.RuneError && size == 1
		if !broken || !wasBroken {
			count++
		}
		for range size {
			indexes = append(indexes, count-1)
		}
		text, wasBroken = text[size:], broken
	}
	return append(indexes, count)
}

func tokenBytes(token infer.Token) string {
	if token.Bytes != nil {
		return string(token.Bytes)
	}
	return token.Text
}

func joinBytes(tokens []infer.Token) string {
	var text strings.Builder
	for _, token := range tokens {
		text.WriteString(tokenBytes(token))
	}
	return text.String()
}

// tokenName spells a part of a character as OpenAI does: bytes:\xe2\x80.
func tokenName(token infer.Token) string {
	if token.Bytes == nil {
		return token.Text
	}
	name := []byte("bytes:")
	for _, b := range token.Bytes {
		name = fmt.Appendf(name, `\x%02x`, b)
	}
	return string(name)
}

type chatLogProbs struct {
	Content []chatToken `json:"content"`
}

type chatToken struct {
	Token   string      `json:"token"`
	LogProb float64     `json:"logprob"`
	Bytes   []int       `json:"bytes"`
	Top     []chatToken `json:"top_logprobs,omitzero"` // nil only in an alternative
}

func newChatLogProbs(drawn []infer.Token) *chatLogProbs {
	l := new(chatLogProbs)
	for _, token := range drawn {
		entry := newChatToken(token)
		entry.Top = []chatToken{}
		for _, other := range token.Top {
			entry.Top = append(entry.Top, newChatToken(other))
		}
		l.Content = append(l.Content, entry)
	}
	return l
}

func newChatToken(token infer.Token) chatToken {
	entry := chatToken{Token: tokenName(token), LogProb: token.LogProb, Bytes: []int{}}
	for _, b := range []byte(tokenBytes(token)) {
		entry.Bytes = append(entry.Bytes, int(b))
	}
	return entry
}
