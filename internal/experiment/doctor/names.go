package doctor

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/fairprobe/fairprobe/internal/experiment/doctor/tokenaudit"
	"github.com/fairprobe/fairprobe/internal/harness"
)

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
