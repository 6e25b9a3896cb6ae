package llama

import (
	"unicode"

	"github.com/fairprobe/fairprobe/infer"
)

const (
	// maxBytesPerToken is some 15 times what prose needs.
	maxBytesPerToken = 64
	// maxRun is below the 26,000 or so characters of one kind at which the regular
	// expressions of some of llama.cpp's tokenizers overflow the stack.
	maxRun = 16_384
)

// checkText refuses a text that would hold the tokenizer up, which nothing can interrupt.
func checkText(name, text string, vocab tokenizer, context int) *infer.Error {
	if len(text)/maxBytesPerToken > context {
		return requestError(infer.ErrorTooLong, "%s has %d bytes, and the context holds %d tokens: "+
			"the limit is %d bytes for each",
			name, len(text), context, maxBytesPerToken)
	}
	if len(text) <= maxRun {
		return nil
	}
	kind, run := "", 0
	for _, r := range text {
		if next := kindOf(r); next != kind {
			kind, run = next, 0
		}
		run++
		if run > maxRun {
			return requestError(infer.ErrorTooLong, "%s has more than %d %s in a row, which is the limit",
				name, maxRun, kind)
		}
	}
	// The tokenizer's time grows with the square of their number, so they are counted in pieces.
	const piece = 2048
	limit, count := min(context, maxRun), 0
	for ; text != ""; text = text[min(piece, len(text)):] {
		count += vocab.specialsIn(text[:min(piece, len(text))])
		if count > limit {
			return requestError(infer.ErrorTooLong, "%s has more than %d special tokens, which is the limit",
				name, limit)
		}
	}
	return nil
}

func kindOf(r rune) string {
	switch {
	case unicode.IsLetter(r), unicode.IsMark(r):
		return "letters"
	case unicode.IsSpace(r):
		return "spaces or line breaks"
	case unicode.IsNumber(r):
		return "digits"
	}
	return "symbols"
}
