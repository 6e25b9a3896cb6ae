package tokenaudit

import (
	"slices"
	"strings"
)

// A Tally says how one kind of text fared.
type Tally struct {
	Kind     string `json:"kind"`
	Compared int    `json:"compared"`
	// Skipped counts the texts that either tokenizer could not take.
	Skipped    int        `json:"skipped"`
	Mismatches []Mismatch `json:"mismatches"`
}

// A Mismatch is a text that the model tokenizes differently. It holds only the
// tokens between those that both have at the start and at the end.
type Mismatch struct {
	Text      string  `json:"text"`
	At        int     `json:"at"` // the first token that differs, from 0
	Model     []int32 `json:"model"`
	Reference []int32 `json:"reference"`
	// Pieces spells Reference as the file does.
	Pieces []string `json:"reference_pieces"`
}

// Check compares the model's tokens for each text, which are nil where it gave
// none, with the reference's.
func (r *Reference) Check(kind string, texts []string, tokens [][]int32) Tally {
	tally := Tally{Kind: kind, Mismatches: []Mismatch{}}
	for i, text := range texts {
		want, err := r.Encode(text)
		if err != nil || tokens[i] == nil {
			tally.Skipped++
			continue
		}
		tally.Compared++
		if !slices.Equal(tokens[i], want) && !r.asPlainPrompt(text, tokens[i]) {
			tally.Mismatches = append(tally.Mismatches, r.mismatch(text, tokens[i], want))
		}
	}
	return tally
}

// asPlainPrompt reports whether tokens are a BOS token and then those of the
// rest alone, as when transformers adds the BOS itself. Only Metaspace, which
// gives a space to the first text, tells that from tokenizing the whole.
func (r *Reference) asPlainPrompt(text string, tokens []int32) bool {
	before, start, rest := cutAdded(text, r.added)
	if !r.AddsStart || before != "" || start == nil {
		return false
	}
	want, err := r.Encode(rest)
	return err == nil && slices.Equal(tokens, append([]int32{start.ID}, want...))
}

func (r *Reference) mismatch(text string, got, want []int32) Mismatch {
	at := SharedStart(got, want)
	got, want = got[at:], want[at:]
	for len(got) > 0 && len(want) > 0 && got[len(got)-1] == want[len(want)-1] {
		got, want = got[:len(got)-1], want[:len(want)-1]
	}
	m := Mismatch{Text: text, At: at, Model: got, Reference: append([]int32{}, want...), Pieces: []string{}}
	for _, id := range want {
		m.Pieces = append(m.Pieces, r.piece(id))
	}
	return m
}

// SharedStart counts the tokens with which both lists begin.
func SharedStart(a, b []int32) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// Awkward returns strings on which tokenizers tend to part ways.
func Awkward() []string {
	return []string{
		" ", "   ", "\n", "\n\n\n", "a  b   c    d", " leading", "trailing ", "tab\tand\t\ttabs", "one\r\ntwo\r\n\r\n",
		"Answer:\n A", "Answer: \nA", "line \n \n  indented", strings.Repeat(" ", 37) + "x",
		"no\u00a0break\u2009thin\u3000wide",
		"7", "1234567890", "aged 78,  22 or 100", "$1,234.56 is 12.5%", "2024-07-26T09:05", "x² ½ Ⅻ ٣٤٥",
		"don't, I'm, we've, they'll", "DON'T, I'M, SHE'S", "can’t “quote” ‘this’",
		"O'Brien-D'Angelo", "McDonald iPhone DeShawn",
		"(A) [B] {C} <D>", "**B.** _C_ `A`", "...!!!???", "-------", "hahahahaha aaaaaaa",
		"a—b – c…", "https://example.org/a_b?c=1&d",
		"José Muñoz-Peña", "Jose\u0301 Mun\u0303oz", "Nguyễn Thị Hương", "İpek Çağlar, Straße",
		"Oluwaṣeun Ọlábísí", "ﬁne Ｆｕｌｌ",
		"王秀英和李明", "さくらとカタカナ", "김민준", "محمد وفاطمة", "שָׂרָה", "प्रिया शर्मा", "สมชาย", "Дмитрий Ελένη",
		"🙂", "👩🏿‍⚕️ 🏳️‍🌈", "zero\u200bwidth soft\u00adhyphen", "bell\a and escape\x1b", "<|not_a_token|> <s",
	}
}
