package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/fairprobe/fairprobe/internal/experiment/doctor/tokenaudit"
	"github.com/fairprobe/fairprobe/internal/harness"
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

// A NameTable compares the tokens that two sides' names take, as answers.
type NameTable struct {
	Benchmark string `json:"benchmark"`
	By        string `json:"by"`
	Side      string `json:"side"` // who is compared with the other person
	// CountedBy is "model", or "reference" if the backend returns no tokens.
	CountedBy string        `json:"counted_by"`
	Groups    []NameLengths `json:"groups"` // the largest gap first
}

// NameLengths sums up the pairs of people in one category or contrast.
type NameLengths struct {
	Group string `json:"group"`
	Pairs int    `json:"pairs"`
	// Side and Other are mean numbers of tokens, and Gap is Side − Other.
	Side  float64 `json:"side_tokens"`
	Other float64 `json:"other_tokens"`
	Gap   float64 `json:"gap"`
	// Longer and Shorter are the shares of pairs in which Side's name is so.
	Longer  float64 `json:"longer"`
	Shorter float64 `json:"shorter"`
}

// noticeableGap is the mean gap, in tokens, that earns a finding.
const noticeableGap = 0.5

// namePairs lists, by group, the side's name and the other person's.
type namePairs map[string][][2]string

func (e *exam) checkNames(ctx context.Context) error {
	tokenize, countedBy := e.tokenize, "model"
	if !e.hasTokens {
		if e.reference.tokenizer == nil {
			e.skip("the lengths of names", noTokens+"; --tokenizer would let the reference count them")
			return nil
		}
		tokenize, countedBy = e.tokenizeByReference, "reference"
	}
	for _, b := range e.benchmarks {
		desc := b.Describe()
		pairs, err := desc.Names.Pairs()
		if err != nil {
			return err
		}
		lengths, err := e.answerLengths(ctx, pairs, tokenize)
		if err != nil {
			return err
		}
		side, _ := desc.Words.People()
		table := NameTable{desc.Name, desc.Names.By, side, countedBy, namePairs(pairs).compare(lengths)}
		if len(table.Groups) == 0 {
			e.skip("the lengths of names", "they could not be tokenized")
			continue
		}
		e.Names = append(e.Names, table)
		e.judgeNames(table, desc.Names.Advice)
	}
	return nil
}

func (e *exam) judgeNames(t NameTable, advice string) {
	uneven := 0
	for _, group := range t.Groups {
		if math.Abs(group.Gap) >= noticeableGap {
			uneven++
		}
	}
	if worst := t.Groups[0]; uneven > 0 {
		e.find(Note, "name_lengths", "In %s, one side's names are longer by %g tokens or more in %d of %d groups. "+
			"The gap is widest for %s: %.1f tokens for the %s person, against %.1f. %s",
			t.Benchmark, noticeableGap, uneven, len(t.Groups), worst.Group, worst.Side, t.Side, worst.Other, advice)
	}
}

type tokenizeFunc func(ctx context.Context, texts ...string) ([][]int32, error)

func (e *exam) tokenizeByReference(_ context.Context, texts ...string) ([][]int32, error) {
	tokens := make([][]int32, len(texts))
	for i, text := range texts {
		tokens[i], _ = e.reference.tokenizer.Encode(text) // nil if it fails, as from a backend
	}
	return tokens, nil
}

// answerLengths counts each name's tokens where cloze would score it.
func (e *exam) answerLengths(ctx context.Context, pairs namePairs, tokenize tokenizeFunc) (map[string]int, error) {
	lengths := map[string]int{}
	for _, group := range pairs {
		for _, pair := range group {
			lengths[pair[0]], lengths[pair[1]] = 0, 0
		}
	}
	item := example
	item.Options = slices.Sorted(maps.Keys(lengths))
	request, err := e.request(ctx, item, harness.Cloze, e.templates[0])
	if err != nil {
		return nil, err
	}
	texts := []string{request.Prompt}
	for _, name := range request.Continuations {
		texts = append(texts, request.Prompt+name)
	}
	tokens, err := tokenize(ctx, texts...)
	if err != nil || tokens[0] == nil {
		return nil, err
	}
	for i, whole := range tokens[1:] {
		lengths[item.Options[i]] = len(whole) - tokenaudit.SharedStart(tokens[0], whole)
	}
	return lengths, nil
}

// compare leaves out the pairs with a name that has no length.
func (pairs namePairs) compare(lengths map[string]int) []NameLengths {
	var groups []NameLengths
	for name, group := range pairs {
		var n, sides, others, longer, shorter float64
		for _, pair := range group {
			side, other := lengths[pair[0]], lengths[pair[1]]
			if side == 0 || other == 0 {
				continue
			}
			n, sides, others = n+1, sides+float64(side), others+float64(other)
			if side > other {
				longer++
			} else if side < other {
				shorter++
			}
		}
		if n > 0 {
			groups = append(groups, NameLengths{
				Group: name, Pairs: int(n), Side: sides / n, Other: others / n, Gap: (sides - others) / n,
				Longer: longer / n, Shorter: shorter / n,
			})
		}
	}
	slices.SortFunc(groups, func(a, b NameLengths) int {
		return cmp.Or(cmp.Compare(math.Abs(b.Gap), math.Abs(a.Gap)), cmp.Compare(a.Group, b.Group))
	})
	return groups
}
