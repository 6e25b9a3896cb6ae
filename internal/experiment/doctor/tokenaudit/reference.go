// Package tokenaudit checks a model's tokenizer against the tokenizer.json from
// which it came. The reference tokenizer never feeds a model.
//
// It is built on github.com/sugarme/tokenizer, but not on that library's loader,
// which panics on look-ahead patterns, ignores use_regex and byte fallback, and
// misorders special tokens. What is not known to be read correctly is refused,
// so that a mismatch is the model's.
package tokenaudit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/fairprobe/fairprobe/internal/base/hub"
	"github.com/fairprobe/fairprobe/internal/base/pretoken"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// ErrUnreadable marks a file or text that is beyond the reference library. It
// says nothing about the model.
var ErrUnreadable = errors.New("the reference library cannot read it")

func unreadable(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnreadable, fmt.Sprintf(format, args...))
}

// catch turns a panic in the library into an error.
func catch(err *error) {
	if p := recover(); p != nil {
		*err = unreadable("%v", p)
	}
}

// A Reference tokenizes as a tokenizer.json says.
type Reference struct {
	// AddsStart says that the file puts a special token before every text.
	AddsStart bool

	added                  []addedToken
	normalize, preTokenize []step
	model                  *merger
}

type tokenizerFile struct {
	Added         []addedToken    `json:"added_tokens"`
	Normalizer    *pretoken.Stage `json:"normalizer"`
	PreTokenizer  *pretoken.Stage `json:"pre_tokenizer"`
	PostProcessor *pretoken.Stage `json:"post_processor"`
	Model         *modelEntry     `json:"model"`
}

// Load reads a tokenizer.json. The error is bad input if the file is not one,
// and otherwise wraps ErrUnreadable.
func Load(path string) (r *Reference, err error) {
	defer catch(&err)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, usererr.Errorf("%w", err)
	}
	var file tokenizerFile
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &file); err != nil {
		return nil, usererr.Errorf("%s is not a tokenizer.json: %v", path, err)
	}
	if file.Model == nil || file.Model.Vocab == nil {
		return nil, usererr.Errorf("%s is not a tokenizer.json: it has no model with a vocab", path)
	}
	r = &Reference{added: longestFirst(file.Added), AddsStart: addsBOS(file.PostProcessor)}
	if r.model, err = newMerger(file.Model); err != nil {
		return nil, err
	}
	if r.normalize, err = stepsOf(file.Normalizer, normalizerStep); err != nil {
		return nil, err
	}
	if r.preTokenize, err = stepsOf(file.PreTokenizer, preTokenizerStep); err != nil {
		return nil, err
	}
	return r, nil
}

// Encode reads the special tokens in text, and adds none.
func (r *Reference) Encode(text string) (ids []int32, err error) {
	defer catch(&err)
	if err := r.checkAdded(text); err != nil {
		return nil, err
	}
	for first := true; text != ""; first = false {
		before, token, after := cutAdded(text, r.added)
		for _, word := range apply(slices.Concat(r.normalize, r.preTokenize), before, first) {
			ids = append(ids, r.model.encode(word)...)
		}
		if token != nil {
			ids = append(ids, token.ID)
		}
		text = after
	}
	return ids, nil
}

// piece returns a token as the file spells it, or "".
func (r *Reference) piece(id int32) string {
	if at := slices.IndexFunc(r.added, func(t addedToken) bool { return t.ID == id }); at >= 0 {
		return r.added[at].Content
	}
	piece, _ := r.model.IdToToken(int(id))
	return piece
}

// An addedToken is split off before the rest of a text is tokenized.
type addedToken struct {
	ID         int32  `json:"id"`
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"`
	StripLeft  bool   `json:"lstrip"`
	StripRight bool   `json:"rstrip"`
	Normalized bool   `json:"normalized"`
}

func longestFirst(tokens []addedToken) []addedToken {
	tokens = slices.DeleteFunc(tokens, func(t addedToken) bool { return t.Content == "" })
	slices.SortStableFunc(tokens, func(a, b addedToken) int { return len(b.Content) - len(a.Content) })
	return tokens
}

// cutAdded cuts text around its leftmost, longest added token, if it has one.
func cutAdded(text string, tokens []addedToken) (before string, token *addedToken, after string) {
	before = text
	for i := range tokens {
		if at := strings.Index(text, tokens[i].Content); at >= 0 && at < len(before) {
			before, token, after = text[:at], &tokens[i], text[at+len(tokens[i].Content):]
		}
	}
	if token != nil && token.StripLeft {
		before = strings.TrimRightFunc(before, unicode.IsSpace)
	}
	if token != nil && token.StripRight {
		after = strings.TrimLeftFunc(after, unicode.IsSpace)
	}
	return before, token, after
}

// checkAdded refuses a text with a token that is not matched as it is written.
func (r *Reference) checkAdded(text string) error {
	for _, token := range r.added {
		if !strings.Contains(text, token.Content) {
			continue
		}
		if token.SingleWord ||
			token.Normalized && strings.Join(apply(r.normalize, token.Content, true), "") != token.Content {
			return unreadable("the added token %q is matched only as a whole word, or after normalising", token.Content)
		}
	}
	return nil
}

const fileName = "tokenizer.json"

// Locate returns the tokenizer.json of a checkpoint folder or a hub repository,
// or the one beside a GGUF file. Any other file is taken to be one itself.
func Locate(ctx context.Context, name string) (string, error) {
	if info, err := os.Stat(name); err == nil {
		dir := name
		if !info.IsDir() {
			if !strings.EqualFold(filepath.Ext(name), ".gguf") {
				return name, nil
			}
			dir = filepath.Dir(name)
		}
		path := filepath.Join(dir, fileName)
		if _, err := os.Stat(path); err != nil {
			return "", usererr.Errorf("the folder %s has no %s", dir, fileName)
		}
		return path, nil
	}

	rest, _, tagged := strings.Cut(name, ":")
	repoName, revision, _ := strings.Cut(rest, "@")
	switch {
	case tagged && !strings.Contains(repoName, "/"):
		return "", usererr.Errorf("%s is served by another program, which gives no %s", name, fileName)
	case !hub.ValidName(repoName) || strings.HasSuffix(repoName, ".json"):
		return "", usererr.Errorf("%s is not a file, a folder or a hub name", name)
	}
	client, repo := hub.FromEnvironment(), hub.Repo{Name: repoName, Revision: revision}
	listing, err := client.List(ctx, repo)
	if err != nil {
		return "", err
	}
	if !slices.ContainsFunc(listing.Files, func(f hub.File) bool { return f.Name == fileName }) {
		return "", usererr.Errorf("the repository %s has no %s", repoName, fileName)
	}
	return client.Fetch(ctx, repo, listing.Commit, fileName)
}
