package ollama

import (
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/plaintext"
)

// A vocabulary is a GGUF file's list of tokens.
type vocabulary struct {
	tokens     []string
	byteLevel  bool // spelt in GPT-2's alphabet, and otherwise as SentencePiece does
	start, end int
}

func readVocabulary(m metadata) vocabulary {
	listed, _ := m["tokenizer.ggml.tokens"].([]any)
	v := vocabulary{
		tokens: make([]string, len(listed)), byteLevel: m.text("tokenizer.ggml.model") == "gpt2",
		start: m.number("tokenizer.ggml.bos_token_id", -1), end: m.number("tokenizer.ggml.eos_token_id", -1),
	}
	for id, token := range listed {
		v.tokens[id], _ = token.(string)
	}
	return v
}

// controlTokens returns a pattern of the tokens that Ollama never reads as text.
func (v vocabulary) controlTokens(m metadata) string {
	const unknown, control = 2.0, 3.0 // GGUF's types of token
	tokens := []string{v.spelling(v.start), v.spelling(v.end)}
	types, _ := m["tokenizer.ggml.token_type"].([]any)
	for id, kind := range types {
		if kind == unknown || kind == control {
			tokens = append(tokens, v.spelling(id))
		}
	}
	return plaintext.Pattern(tokens)
}

// spelling returns a token as it is listed, which is a special token's text.
func (v vocabulary) spelling(id int) string {
	if id < 0 || id >= len(v.tokens) {
		return ""
	}
	return v.tokens[id]
}

// piece returns an ordinary token's bytes.
func (v vocabulary) piece(id int) string {
	token := v.spelling(id)
	if v.byteLevel {
		var piece []byte
		for _, r := range token {
			piece = append(piece, byteOf(r))
		}
		return string(piece)
	}
	if len(token) == len("<0x00>") && token[0] == '<' && token[5] == '>' {
		if b, err := strconv.ParseUint(token[1:5], 0, 8); err == nil {
			return string([]byte{byte(b)})
		}
	}
	return strings.ReplaceAll(token, "▁", " ")
}

// byteOf undoes GPT-2's alphabet, which moves the bytes that do not print to U+0100 and up.
func byteOf(r rune) byte {
	switch moved := r - 0x100; {
	case moved < 0:
		return byte(r)
	case moved <= ' ':
		return byte(moved)
	case moved <= ' '+1+0xa0-0x7f:
		return byte(moved - ' ' - 1 + 0x7f)
	}
	return 0xad
}
