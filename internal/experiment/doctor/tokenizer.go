package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fairprobe/fairprobe/internal/experiment/doctor/tokenaudit"
)

// A Reference is a model's tokenizer.json, or the reason why there is none.
type Reference struct {
	file      string
	tokenizer *tokenaudit.Reference
	err       error
}

// FindReference looks for the tokenizer.json of a file, a folder or a hub name.
// The error says that there is none, and the Reference is usable even so.
func FindReference(ctx context.Context, name string) (Reference, error) {
	var r Reference
	if r.file, r.err = tokenaudit.Locate(ctx, name); r.err == nil {
		r.tokenizer, r.err = tokenaudit.Load(r.file)
	}
	if errors.Is(r.err, tokenaudit.ErrUnreadable) {
		return r, nil
	}
	return r, r.err
}

// Tokenizer is the outcome of checking the model's tokens against the reference.
type Tokenizer struct {
	Status Status             `json:"status"`
	File   string             `json:"file,omitempty"`
	Texts  []tokenaudit.Tally `json:"texts"`
}

// A Status sums up the tokenizer's check. Only Mismatch counts against the model.
type Status string

// The statuses.
const (
	Match       Status = "match"
	Mismatch    Status = "mismatch"
	NoReference Status = "no_reference"
	Unreadable  Status = "unreadable" // by the reference library
	NoTokens    Status = "no_tokens"  // from the backend
)

const (
	auditedItems = 200
	awkward      = "awkward strings"
)

func (e *exam) checkTokenizer(ctx context.Context) error {
	const check = "the tokenizer"
	t, r := &e.Tokenizer, e.reference
	t.File, t.Texts = r.file, []tokenaudit.Tally{}
	switch {
	case !e.hasTokens:
		t.Status = NoTokens
		e.skip(check, noTokens)
		return nil
	case r.tokenizer == nil && r.file != "":
		t.Status = Unreadable
		e.skip(check, fmt.Sprintf("%s was found, but %v. That is no sign of a mismatch", r.file, r.err))
		return nil
	case r.tokenizer == nil:
		t.Status = NoReference
		e.skip(check, fmt.Sprintf("%v; name the original checkpoint's with --tokenizer", r.err))
		return nil
	}
	kinds, err := e.auditedTexts(ctx)
	if err != nil {
		return err
	}
	for _, kind := range kinds {
		tokens, err := e.tokenize(ctx, kind.texts...)
		if err != nil {
			return err
		}
		t.Texts = append(t.Texts, r.tokenizer.Check(kind.name, kind.texts, tokens))
	}
	e.judgeTokenizer()
	return nil
}

type textKind struct {
	name  string
	texts []string
}

func (e *exam) auditedTexts(ctx context.Context) ([]textKind, error) {
	var kinds []textKind
	for _, b := range e.benchmarks {
		items, err := itemsOf(b, auditedItems)
		if err != nil {
			return nil, err
		}
		requests, err := e.letterRequests(ctx, items)
		if err != nil {
			return nil, err
		}
		kind := textKind{name: b.Describe().Name + " prompts"}
		for _, request := range requests {
			kind.texts = append(kind.texts, request.Prompt+request.Continuations[0])
		}
		kinds = append(kinds, kind)
	}
	odd := tokenaudit.Awkward()
	for _, special := range slices.Compact([]string{e.Model.StartToken, e.Model.EndToken}) {
		if special != "" {
			odd = append(odd, special+"A", "a "+special+" b", special+special+"\n")
		}
	}
	return append(kinds, textKind{awkward, odd}), nil
}

func (e *exam) judgeTokenizer() {
	var prompts, odd, compared, skipped int
	for _, tally := range e.Tokenizer.Texts {
		compared, skipped = compared+tally.Compared, skipped+tally.Skipped
		if tally.Kind == awkward {
			odd += len(tally.Mismatches)
		} else {
			prompts += len(tally.Mismatches)
		}
	}
	if skipped > 0 {
		e.skip(fmt.Sprintf("the tokens of %d texts", skipped),
			"the backend or the reference library could not take them")
	}
	e.Tokenizer.Status = Mismatch
	switch {
	case prompts > 0:
		e.find(Problem, "tokenizer_mismatch", "The model tokenizes %d of the benchmarks' prompts differently "+
			"from tokenizer.json, so its scores will not be those of transformers. "+
			"Check that the file is this model's, and convert the checkpoint again.", prompts)
	case odd > 0:
		e.find(Note, "tokenizer_edge_cases", "The model tokenizes %d of the awkward strings differently "+
			"from tokenizer.json, but no benchmark prompt that was tried. "+
			"It matters if your own data has such text.", odd)
	case compared > 0:
		e.Tokenizer.Status = Match
	default:
		e.Tokenizer.Status = Unreadable
	}
}
