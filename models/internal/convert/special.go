package convert

import (
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// settings gathers the small files that lie beside tokenizer.json.
type settings struct {
	Start       tokenText          `json:"bos_token"`
	End         tokenText          `json:"eos_token"`
	PrefixSpace bool               `json:"add_prefix_space"`
	Template    chatTemplate       `json:"chat_template"`
	Added       map[int]addedToken `json:"added_tokens_decoder"`
	CustomCode  *json.RawMessage   `json:"auto_map"`
	stops       tokenIDs
}

func readSettings(dir string) (settings, error) {
	var s settings
	path := filepath.Join(dir, tokenizerConfigFile)
	if err := readOptionalJSON(path, &s); err != nil {
		return s, err
	}
	if s.CustomCode != nil {
		return s, unsupported("a tokenizer with its own code (auto_map in %s)", path)
	}
	if s.Added == nil { // only then does transformers read the older file
		if err := readOptionalJSON(filepath.Join(dir, specialTokensMapFile), &s); err != nil {
			return s, err
		}
	}
	var generation struct {
		End tokenIDs `json:"eos_token_id"`
	}
	if err := readOptionalJSON(filepath.Join(dir, generationFile), &generation); err != nil {
		return s, err
	}
	s.stops = generation.End
	if In(dir)(templateFile) {
		text, err := readText(filepath.Join(dir, templateFile))
		s.Template = chatTemplate(strings.ReplaceAll(string(text), "\r\n", "\n"))
		return s, err
	}
	if s.Template != "" {
		return s, nil
	}
	var processor struct { // of a multimodal model
		Template chatTemplate `json:"chat_template"`
	}
	err := readOptionalJSON(filepath.Join(dir, processorFile), &processor)
	s.Template = processor.Template
	return s, err
}

func (s settings) addedTokens() []addedToken {
	var tokens []addedToken
	for _, id := range slices.Sorted(maps.Keys(s.Added)) {
		token := s.Added[id]
		token.ID = id
		tokens = append(tokens, token)
	}
	return tokens
}

// endKeys are the places that GGUF has for tokens that end a reply.
var endKeys = []string{"eos", "eot", "eom"}

// addSpecialTokens records the BOS token and every token that ends a reply.
// The tokenizer's own come first, since chat templates print those.
func (t *tokenizer) addSpecialTokens(m *model, v *vocabulary, s settings, c config) error {
	leading, err := t.leadingTokens()
	if err != nil {
		return err
	}
	namedStart, startErr := v.lookUp(s.Start)
	namedEnd, endErr := v.lookUp(s.End)
	if err := errors.Join(startErr, endErr); err != nil {
		return err
	}
	if len(leading) > 0 && len(namedStart) > 0 && leading[0] != namedStart[0] {
		return unsupported("a post-processor whose BOS token is not bos_token %q", s.Start)
	}
	stops := s.stops
	if len(stops) == 0 {
		stops = c.End
	}
	ends := v.distinct(namedEnd, stops)
	if len(ends) == 0 {
		return usererr.Errorf("the checkpoint names no eos_token in its vocabulary")
	}
	if len(ends) > len(endKeys) {
		return unsupported("%d EOS tokens (eos_token_id), where GGUF holds %d", len(ends), len(endKeys))
	}
	for i, id := range ends {
		m.meta.Uint("tokenizer.ggml."+endKeys[i]+"_token_id", id)
	}
	// Left unset, llama.cpp would take an arbitrary token for the start.
	m.meta.Uint("tokenizer.ggml.bos_token_id", v.distinct(leading, namedStart, c.Start, ends)[0])
	m.meta.Bool("tokenizer.ggml.add_bos_token", len(leading) > 0)
	m.meta.Bool("tokenizer.ggml.add_eos_token", false)
	return nil
}

// lookUp returns the id of a token, or none if no token is named.
func (v *vocabulary) lookUp(text tokenText) ([]int, error) {
	if text == "" {
		return nil, nil
	}
	id, ok := v.ids[string(text)]
	if !ok {
		return nil, usererr.Errorf("the special token %q is not in the vocabulary", text)
	}
	return []int{id}, nil
}

// distinct joins lists of ids, less repeats and ids that the model can't emit.
func (v *vocabulary) distinct(lists ...[]int) []int {
	var ids []int
	for _, id := range slices.Concat(lists...) {
		if id >= 0 && id < len(v.texts) && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// tokenIDs is written as null, one id or a list.
type tokenIDs []int

func (ids *tokenIDs) UnmarshalJSON(data []byte) error {
	if data[0] == '[' || string(data) == "null" {
		return json.Unmarshal(data, (*[]int)(ids))
	}
	*ids = make(tokenIDs, 1)
	return json.Unmarshal(data, &(*ids)[0])
}

// tokenText is written as a string, or as an object with its content.
type tokenText string

func (t *tokenText) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*string)(t))
	}
	var token addedToken
	err := json.Unmarshal(data, &token)
	*t = tokenText(token.Content)
	return err
}

// chatTemplate is written as a string, or as a list of named templates.
type chatTemplate string

func (t *chatTemplate) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(t))
	}
	var named []struct{ Name, Template string }
	if err := json.Unmarshal(data, &named); err != nil {
		return err
	}
	for _, n := range named {
		if n.Name == "default" {
			*t = chatTemplate(n.Template)
			return nil
		}
	}
	return errors.New(`chat_template has no template named "default"`)
}
