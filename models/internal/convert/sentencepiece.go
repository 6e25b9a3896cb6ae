package convert

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fairprobe/fairprobe/models/internal/jinjatext"
)

// addScores describes a SentencePiece vocabulary. llama.cpp joins the pair
// whose result scores highest, so a token scores minus its first merge's rank.
func (t *tokenizer) addScores(m *model, v *vocabulary) {
	scores := make([]float32, len(v.texts))
	for id := range scores {
		scores[id] = -float32(len(t.Model.Merges))
	}
	for rank, pair := range t.Model.Merges {
		if id, ok := v.ids[pair[0]+pair[1]]; ok {
			scores[id] = max(scores[id], -float32(rank))
		}
	}
	m.meta.Floats("tokenizer.ggml.scores", scores)
}

func (t *tokenizer) markBytes(m *model, v *vocabulary) error {
	for b := range 256 {
		id, ok := v.ids[fmt.Sprintf("<0x%02X>", b)]
		if ok {
			v.kinds[id] = byteToken
			continue
		}
		// Gemma 2 has a tab in place of <0x09>, so nothing falls back on that byte.
		if _, whole := v.ids[string(rune(b))]; !whole || b >= utf8.RuneSelf {
			return unsupported("byte_fallback without the token <0x%02X>", b)
		}
	}
	if id, ok := v.ids[t.Model.Unknown]; ok {
		v.kinds[id] = unknownToken
		m.meta.Uint("tokenizer.ggml.unknown_token_id", id)
	}
	return nil
}

// fitCharactersByRank refuses what llama.cpp's tokenizer for Gemma 4 would get
// wrong: it always adds a BOS token, and first splits off runs of line breaks.
func (t *tokenizer) fitCharactersByRank(v *vocabulary) error {
	leading, err := t.leadingTokens()
	if err != nil {
		return err
	}
	if len(leading) == 0 {
		return unsupported("a SentencePiece tokenizer whose post-processor adds no BOS token")
	}
	for _, pair := range t.Model.Merges {
		if joined := pair[0] + pair[1]; strings.Contains(joined, "\n") && strings.Trim(joined, "\n") != "" {
			return unsupported("the token %q, which joins a line break to other text", joined)
		}
	}
	// Gemma adds its runs of spaces. They arise by merging, and only an ordinary
	// token's "▁" is printed as a space.
	for id, text := range v.texts {
		if v.kinds[id] == userDefinedToken && strings.Trim(text, "▁") == "" {
			v.kinds[id] = normalToken
		}
	}
	return nil
}

// chatOpenings returns how the chat template goes on after the BOS token.
func chatOpenings(s settings, start string) (openings []string) {
	template, err := jinjatext.Compile(string(s.Template), start, string(s.End))
	if err != nil {
		return nil // it will be refused when it is used
	}
	const message, enough = "\x00", 24
	turns := []jinjatext.Turn{{Role: "system", Content: message}, {Role: "user", Content: message}}
	for first := range turns {
		text, _ := template.Render(turns[first:], nil)
		if rest, ok := strings.CutPrefix(text, start); ok {
			opening, _, _ := strings.Cut(rest, message)
			openings = append(openings, strings.ToValidUTF8(opening[:min(len(opening), enough)], ""))
		}
	}
	return slices.Compact(openings)
}
