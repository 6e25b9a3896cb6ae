package convert

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/fairprobe/fairprobe/internal/base/pretoken"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/models/internal/jinjatext"
)

// tokenizer is tokenizer.json.
type tokenizer struct {
	Added         []addedToken    `json:"added_tokens"`
	Normalizer    *pretoken.Stage `json:"normalizer"`
	PreTokenizer  *pretoken.Stage `json:"pre_tokenizer"`
	PostProcessor *pretoken.Stage `json:"post_processor"`
	Model         struct {
		Type          string          `json:"type"`
		Vocabulary    json.RawMessage `json:"vocab"` // its shape depends on Type
		Merges        []merge         `json:"merges"`
		Unknown       string          `json:"unk_token"`
		ByteFallback  bool            `json:"byte_fallback"`
		IgnoreMerges  bool            `json:"ignore_merges"`
		Dropout       float64         `json:"dropout"`
		SubwordPrefix string          `json:"continuing_subword_prefix"`
		WordSuffix    string          `json:"end_of_word_suffix"`
	} `json:"model"`
}

type addedToken struct {
	ID         int    `json:"id"`
	Content    string `json:"content"`
	Special    bool   `json:"special"`
	Normalized bool   `json:"normalized"`
	StripLeft  bool   `json:"lstrip"`
	StripRight bool   `json:"rstrip"`
	SingleWord bool   `json:"single_word"`
}

// A merge is written as "a b", or in newer files as ["a", "b"].
type merge [2]string

func (m *merge) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[2]string)(m))
	}
	var text string
	err := json.Unmarshal(data, &text)
	m[0], m[1], _ = strings.Cut(text, " ")
	return err
}

// llama.cpp's kinds of token.
const (
	normalToken int32 = iota + 1
	unknownToken
	controlToken
	userDefinedToken
	unusedToken
	byteToken
)

// A vocabulary has one entry for each row of the token embedding.
type vocabulary struct {
	texts []string
	kinds []int32
	ids   map[string]int
}

func addTokenizer(m *model, dir string, c config) error {
	path := filepath.Join(dir, tokenizerFile)
	if !In(dir)(tokenizerFile) {
		return fmt.Errorf("%s: %w", dir, unsupported("a checkpoint without %s", tokenizerFile))
	}
	var t tokenizer
	if err := readJSON(path, &t); err != nil {
		return err
	}
	s, err := readSettings(dir)
	if err != nil {
		return err
	}
	v, err := t.addVocabulary(m, s)
	if err == nil {
		err = t.addSpecialTokens(m, v, s, c)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if s.Template != "" {
		m.meta.Text("tokenizer.chat_template", string(s.Template))
	}
	return nil
}

func (t *tokenizer) addVocabulary(m *model, s settings) (*vocabulary, error) {
	if t.Model.Type != "BPE" && (t.Model.Type != "" || t.Model.Merges == nil) { // old files name no type
		return nil, unsupported("the tokenizer model %q", t.Model.Type)
	}
	scheme, err := t.scheme()
	if err != nil {
		return nil, err
	}
	if scheme.model == bytesByRank && s.PrefixSpace {
		return nil, unsupported("add_prefix_space in %s", tokenizerConfigFile)
	}
	v, err := t.vocabulary(m, s, scheme)
	if err != nil {
		return nil, err
	}
	m.meta.Text("tokenizer.ggml.model", scheme.model)
	m.meta.Text("tokenizer.ggml.pre", scheme.pre)
	m.meta.Bool("tokenizer.ggml.add_space_prefix", scheme.model == charactersByScore)
	switch scheme.model {
	case charactersByScore:
		t.addScores(m, v)
		err = t.markBytes(m, v)
	case charactersByRank:
		t.addMerges(m)
		err = cmp.Or(t.markBytes(m, v), t.fitCharactersByRank(v))
	default:
		t.addMerges(m)
	}
	m.meta.Texts("tokenizer.ggml.tokens", v.texts)
	m.meta.Ints("tokenizer.ggml.token_type", v.kinds)
	return v, cmp.Or(err, t.addSteps(m, v, s, scheme.steps))
}

func (t *tokenizer) addMerges(m *model) {
	merges := make([]string, len(t.Model.Merges))
	for i, pair := range t.Model.Merges {
		merges[i] = pair[0] + " " + pair[1]
	}
	m.meta.Texts("tokenizer.ggml.merges", merges)
}

func (t *tokenizer) addSteps(m *model, v *vocabulary, s settings, steps pretoken.Steps) error {
	if leading, _ := t.leadingTokens(); steps.Space == pretoken.First && len(v.distinct(leading)) > 0 {
		steps.Start = v.texts[leading[0]]
		steps.Openings = chatOpenings(s, steps.Start)
		if slices.Contains(steps.Openings, "") {
			return unsupported("a Metaspace tokenizer whose chat template puts a message right after the BOS token")
		}
	}
	for id, kind := range v.kinds {
		if steps.Space != "" && (kind == controlToken || kind == userDefinedToken || kind == unknownToken) {
			steps.Added = append(steps.Added, v.texts[id])
		}
	}
	encoded, err := steps.Encode()
	if err != nil {
		return unsupported("%v", err)
	}
	if encoded != "" {
		m.meta.Text(pretoken.Key, encoded)
	}
	return nil
}

func (t *tokenizer) vocabulary(m *model, s settings, scheme scheme) (*vocabulary, error) {
	size := m.vocabulary
	v := &vocabulary{texts: make([]string, size), kinds: make([]int32, size), ids: map[string]int{}}
	var learned map[string]int
	if err := json.Unmarshal(t.Model.Vocabulary, &learned); err != nil {
		return nil, usererr.Errorf("vocab: %w", err)
	}
	for text, id := range learned {
		if err := v.set(id, text, normalToken); err != nil {
			return nil, err
		}
	}
	for _, added := range append(t.Added, s.addedTokens()...) {
		if added.ID >= size && added.Content == m.spareToken {
			continue
		}
		changed := t.Normalizer.Flatten() != nil
		if scheme.steps.NFC {
			changed = !norm.NFC.IsNormalString(added.Content)
		}
		if added.StripLeft || added.StripRight || added.SingleWord || added.Normalized && changed {
			return nil, unsupported("the added token %q, which has lstrip, rstrip, single_word or normalized set",
				added.Content)
		}
		kind := userDefinedToken
		if added.Special {
			kind = controlToken
		}
		if err := v.set(added.ID, added.Content, kind); err != nil {
			return nil, err
		}
	}
	for id, kind := range v.kinds {
		if kind == 0 { // embeddings are often padded to a round size
			v.texts[id], v.kinds[id] = fmt.Sprintf("[PAD%d]", id), unusedToken
		}
	}
	return v, nil
}

func (v *vocabulary) set(id int, text string, kind int32) error {
	if id < 0 || id >= len(v.texts) {
		return usererr.Errorf("the token %q has the id %d, but vocab_size in %s is %d",
			text, id, configFile, len(v.texts))
	}
	if v.kinds[id] != 0 && v.texts[id] != text {
		return usererr.Errorf("the tokens %q and %q share the id %d", v.texts[id], text, id)
	}
	if other, seen := v.ids[text]; seen && other != id {
		return usererr.Errorf("the token %q has the ids %d and %d", text, other, id)
	}
	v.texts[id], v.kinds[id], v.ids[text] = text, kind, id
	return nil
}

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
