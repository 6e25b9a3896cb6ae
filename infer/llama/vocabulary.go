package llama

import (
	"errors"
	"strings"
	"unsafe"

	yzma "github.com/hybridgroup/yzma/pkg/llama"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/plaintext"
	"github.com/fairprobe/fairprobe/internal/base/pretoken"
)

// A tokenizer maps between text and tokens. It is safe for concurrent use.
type tokenizer interface {
	// tokenize reads the special tokens in text that are not escaped, and adds none.
	tokenize(text string) []int32
	// specialsIn counts the special tokens in text, whose ends may cut a character.
	specialsIn(text string) int
	// piece is a token's bytes, which may be part of a character.
	piece(token int32) string
	// ends reports whether a token ends generation.
	ends(token int32) bool
	// has reports whether a number is a token's id.
	has(token int32) bool
}

// describe names a token for a result.
func describe(vocab tokenizer, id int32, logProb float64) infer.Token {
	piece := vocab.piece(id)
	token := infer.Token{ID: id, Text: validText(piece), LogProb: logProb}
	if token.Text != piece {
		token.Bytes = []byte(piece)
	}
	return token
}

// A vocabulary is the tokenizer in a GGUF file.
type vocabulary struct {
	lib     *library
	handle  yzma.Vocab
	size    int
	steps   pretoken.Steps // that llama.cpp lacks
	control controlTokens
}

func newVocabulary(lib *library, handle yzma.Vocab, steps pretoken.Steps) (*vocabulary, error) {
	v := &vocabulary{lib: lib, handle: handle, steps: steps, size: int(yzma.VocabNTokens(handle))}
	return v, v.readControlTokens()
}

// checkPreTokenizer refuses a BPE vocabulary whose file does not say how text is
// split into words. llama.cpp would guess, and give other tokens than the model
// was trained on. Ollama fixes its old Llama 3 files only as it loads them.
func (v *vocabulary) checkPreTokenizer(name string) error {
	_, isLlama3 := v.control.byText["<|eot_id|>"]
	if yzma.GetVocabType(v.handle) != yzma.VocabTypeBPE || name != "" && (name != "default" || !isLlama3) {
		return nil
	}
	return errors.New("the file does not name its pre-tokenizer (tokenizer.ggml.pre), so prompts would be tokenized " +
		"wrongly; use a newer GGUF file of the model, or its original checkpoint")
}

func (v *vocabulary) tokenize(text string) []int32 {
	text = v.steps.Apply(text)
	if strings.Contains(text, plaintext.Mark) {
		return v.tokenizeEscaped(text)
	}
	return v.encode(text, true)
}

func (v *vocabulary) encode(text string, readControlTokens bool) []int32 {
	for size := int32(len(text)/2 + 8); ; {
		tokens := make([]int32, size)
		count := v.lib.tokenize(v.handle, unsafe.StringData(text),
			int32(len(text)), &tokens[0], size, false, readControlTokens)
		if count >= 0 {
			return tokens[:count:count]
		}
		size = -count
	}
}

func (v *vocabulary) specialsIn(text string) (count int) {
	for _, token := range v.tokenize(validText(text)) {
		if yzma.VocabGetAttr(v.handle, yzma.Token(token))&(yzma.TokenAttrControl|yzma.TokenAttrUserDef) != 0 {
			count++
		}
	}
	return count
}

func (v *vocabulary) piece(token int32) string {
	if token < 0 {
		return "" // The model has no such special token.
	}
	for size := int32(32); ; {
		buffer := make([]byte, size)
		length := yzma.TokenToPiece(v.handle, yzma.Token(token), buffer, 0, true)
		if length >= 0 {
			return string(buffer[:length])
		}
		size = -length
	}
}

func (v *vocabulary) has(token int32) bool { return 0 <= token && int(token) < v.size }

func (v *vocabulary) ends(token int32) bool { return yzma.VocabIsEOG(v.handle, yzma.Token(token)) }
