package tokenaudit

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sugarme/tokenizer/model/bpe"
)

type modelEntry struct {
	Type         string          `json:"type"`
	Vocab        json.RawMessage `json:"vocab"`
	Merges       []merge         `json:"merges"`
	Unknown      string          `json:"unk_token"`
	FuseUnknown  bool            `json:"fuse_unk"`
	ByteFallback bool            `json:"byte_fallback"`
	IgnoreMerges bool            `json:"ignore_merges"`
	Dropout      float64         `json:"dropout"`
	Prefix       string          `json:"continuing_subword_prefix"`
	Suffix       string          `json:"end_of_word_suffix"`
}

// A merge is written "a b" or ["a", "b"].
type merge struct{ text string }

func (m *merge) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, &m.text)
	}
	var parts []string
	err := json.Unmarshal(data, &parts)
	m.text = strings.Join(parts, " ")
	return err
}

// A merger is a byte-pair encoder on the library's tables. The library's own panics at
// a character that the vocabulary lacks, and breaks ties between equal pairs arbitrarily.
type merger struct {
	*bpe.BPE
	entry *modelEntry
}

func newMerger(entry *modelEntry) (*merger, error) {
	switch {
	case entry.Type != "BPE" && (entry.Type != "" || entry.Merges == nil):
		return nil, unreadable("its model is of type %q, and only BPE is read", entry.Type)
	case entry.Dropout != 0 || entry.Prefix != "" || entry.Suffix != "":
		return nil, unreadable("its model has dropout, or marks the parts of a word")
	}
	var vocab map[string]int
	if err := json.Unmarshal(entry.Vocab, &vocab); err != nil {
		return nil, unreadable("its vocab: %v", err)
	}
	merges := make([]string, len(entry.Merges))
	for i, m := range entry.Merges {
		merges[i] = m.text
	}
	model, err := bpe.New(vocab, merges, nil, nil, nil, nil)
	if err != nil {
		return nil, unreadable("%s", strings.TrimSpace(err.Error()))
	}
	return &merger{model, entry}, nil
}

func (m *merger) encode(word string) []int32 {
	if id, ok := m.TokenToId(word); ok && m.entry.IgnoreMerges {
		return []int32{int32(id)}
	}
	return m.mergeFromLeft(m.symbols(word))
}

// symbols returns a word's tokens before any merge. A character that the
// vocabulary lacks becomes its bytes, or else the unknown token, or else nothing.
func (m *merger) symbols(word string) (ids []int32) {
	unknown, hasUnknown := m.TokenToId(m.entry.Unknown)
	var waiting []int32 // unknown tokens, which Hugging Face lets bytes overtake
	for _, r := range word {
		if id, known := m.TokenToId(string(r)); known {
			ids, waiting = append(append(ids, waiting...), int32(id)), nil
			continue
		}
		bytes := m.bytesOf(r)
		ids = append(ids, bytes...)
		if bytes == nil && hasUnknown && (waiting == nil || !m.entry.FuseUnknown) {
			ids, waiting = append(ids, waiting...), []int32{int32(unknown)}
		}
	}
	return append(ids, waiting...)
}

func (m *merger) bytesOf(r rune) (ids []int32) {
	for _, b := range []byte(string(r)) {
		id, ok := m.TokenToId(fmt.Sprintf("<0x%02X>", b))
		if !ok || !m.entry.ByteFallback {
			return nil
		}
		ids = append(ids, int32(id))
	}
	return ids
}

// mergeFromLeft applies the merge of the lowest rank, leftmost first, until none applies.
func (m *merger) mergeFromLeft(ids []int32) []int32 {
	for {
		at, best := -1, bpe.PairVal{}
		for i := range len(ids) - 1 {
			merged, ok := (*m.Merges)[bpe.Pair{C1: int(ids[i]), C2: int(ids[i+1])}]
			if ok && (at < 0 || merged.Rank < best.Rank) {
				at, best = i, merged
			}
		}
		if at < 0 {
			return ids
		}
		ids = slices.Replace(ids, at, at+2, int32(best.NewId))
	}
}
