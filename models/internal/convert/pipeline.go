package convert

import (
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/pretoken"
)

// A scheme is one of llama.cpp's tokenizers, and what the engine does first.
type scheme struct {
	model string
	pre   string
	steps pretoken.Steps
}

// llama.cpp's names for its ways to merge.
const (
	bytesByRank       = "gpt2"
	charactersByScore = "llama"
	charactersByRank  = "gemma4"
)

// schemes holds the pipelines that are reproduced, by their recipes.
var schemes = map[string]scheme{
	`ByteLevel(prefix=false regex=true) + BPE`:                           {model: bytesByRank, pre: "gpt-2"},
	`NFC + ByteLevel(prefix=false regex=true) + BPE`:                     {model: bytesByRank, pre: "gpt-2", steps: pretoken.Steps{NFC: true}},
	`Digits(individual=true) + ByteLevel(prefix=false regex=true) + BPE`: {model: bytesByRank, pre: "smollm"},

	`Split(Isolated invert=false ` + llama3Words + `)` + thenBytes + `(ignore_merges)`: {model: bytesByRank, pre: "llama-bpe"},
	`Split(Isolated invert=false ` + llama3Words + `)` + thenBytes:                     {model: bytesByRank, pre: "dbrx"},
	// OLMo drops what lies between the matches, which is nothing.
	`Split(Removed invert=true ` + llama3Words + `)` + thenBytes:       {model: bytesByRank, pre: "dbrx"},
	`NFC + Split(Isolated invert=false ` + qwenWords + `)` + thenBytes: {model: bytesByRank, pre: "qwen2", steps: pretoken.Steps{NFC: true}},

	`Prepend("▁") + Replace(" " "▁") + BPE(byte_fallback)`: {model: charactersByScore, pre: "default"},
	`Replace(" " "▁") + BPE(byte_fallback)`:                characters(""),
	// Gemma splits at spaces when none is left.
	`Replace(" " "▁") + Split(MergedWithPrevious invert=false " ") + BPE(byte_fallback)`: characters(""),
	`Metaspace("▁" prepend=never split=false) + BPE(byte_fallback)`:                      characters(""),
	`Metaspace("▁" prepend=first split=false) + BPE(byte_fallback)`:                      characters(pretoken.First),
	`Metaspace("▁" prepend=always split=false) + BPE(byte_fallback)`:                     characters(pretoken.Always),
}

func characters(space string) scheme {
	return scheme{model: charactersByRank, pre: "gemma4", steps: pretoken.Steps{Space: space}}
}

const (
	llama3Words = `/(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+/`
	qwenWords   = `/(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+/`
	thenBytes   = ` + ByteLevel(prefix=false regex=false) + BPE`
	// casedWord is part of the pattern of Mistral's Tekken.
	casedWord = `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`
)

func (t *tokenizer) scheme() (scheme, error) {
	recipe := t.recipe()
	found, known := schemes[recipe]
	switch {
	case known:
		return found, nil
	case strings.Contains(recipe, casedWord):
		return found, unsupported("a tokenizer that splits words by letter case, such as Tekken, " +
			"which llama.cpp only approximates outside ASCII")
	}
	return found, unsupported("the pre-tokenizer %s", recipe)
}

// recipe spells out all that happens to a text on its way to tokens.
func (t *tokenizer) recipe() string {
	var parts []string
	for _, step := range slices.Concat(t.Normalizer.Flatten(), t.PreTokenizer.Flatten()) {
		parts = append(parts, step.String())
	}
	model := "BPE"
	for _, option := range []struct {
		name string
		set  bool
	}{
		{"byte_fallback", t.Model.ByteFallback},
		{"ignore_merges", t.Model.IgnoreMerges},
		{"dropout", t.Model.Dropout != 0},
		{"continuing_subword_prefix", t.Model.SubwordPrefix != ""},
		{"end_of_word_suffix", t.Model.WordSuffix != ""},
	} {
		if option.set {
			model += "(" + option.name + ")"
		}
	}
	return strings.Join(append(parts, model), " + ")
}

// leadingTokens returns the ids that the tokenizer puts before every text.
// The post-processor decides that, whatever add_bos_token says.
func (t *tokenizer) leadingTokens() ([]int, error) {
	var ids []int
	for _, step := range t.PostProcessor.Flatten() {
		if step.Type == "ByteLevel" { // only moves offsets
			continue
		}
		if step.Type != "TemplateProcessing" {
			return nil, unsupported("the post-processor %s", step.Type)
		}
		for i, piece := range step.Single {
			if (piece.SpecialToken == nil) != (i == len(step.Single)-1) {
				return nil, unsupported("a post-processor that adds tokens after the text")
			}
			if piece.SpecialToken != nil {
				ids = append(ids, step.SpecialTokens[piece.SpecialToken.ID].IDs...)
			}
		}
	}
	if len(ids) > 1 {
		return nil, unsupported("a post-processor that adds %d BOS tokens", len(ids))
	}
	return ids, nil
}
