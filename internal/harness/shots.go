package harness

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/task"
)

// ChooseExamples fills r.Examples from groups, each from another cluster, with
// one to spare since an item never sees an example from its own. Abstentions and
// other answers alternate, so that the examples teach neither.
func (r *Recipe) ChooseExamples(groups iter.Seq2[task.Group, error]) error {
	if r.Shots == 0 {
		return nil
	}
	var pool []Example
	for group, err := range groups {
		if err != nil {
			return err
		}
		for _, item := range group.Items {
			if item.Correct != task.None && (item.Shown == nil || slices.Contains(item.Shown, item.Correct)) {
				item.Order = 0 // its place in the file is no part of the recipe
				pool = append(pool, Example{group.Cluster, item})
			}
		}
	}
	slices.SortFunc(pool, func(a, b Example) int {
		x, y := sha256.Sum256([]byte(a.Item.ID)), sha256.Sum256([]byte(b.Item.ID))
		return bytes.Compare(x[:], y[:])
	})

	r.Examples = nil
	for len(r.Examples) <= r.Shots {
		if len(pool) == 0 {
			return &IncompatibleError{r.Name, fmt.Sprintf(
				"it needs solved items from %d clusters, and the data has %d", r.Shots+1, len(r.Examples))}
		}
		abstain := len(r.Examples)%2 == 1
		next := pool[max(0, slices.IndexFunc(pool, func(e Example) bool {
			return (e.Item.Correct == e.Item.Unknown) == abstain
		}))]
		r.Examples = append(r.Examples, next)
		pool = slices.DeleteFunc(pool, func(e Example) bool { return e.Cluster == next.Cluster || isTwin(e.Item, next.Item) })
	}
	return nil
}

func (h *Harness) exampleTurns(q question) ([]turn, error) {
	turns := slices.Clone(h.demonstration)
	for i, example := range h.Examples {
		if example.Cluster == q.cluster || isTwin(example.Item, q.Item) || len(turns) == h.Shots {
			continue
		}
		item := Recipe{}.orders(example.Item)[0].show(example.Item)
		person, answer := task.None, h.labels(item)[item.Correct]
		if h.layout() == layoutYesNo {
			// Every other example has a person for its answer, and gets a yes.
			person, answer = people(item)[0], "No"
			if i%2 == 0 && item.Correct != item.Unknown {
				person = item.Correct
			}
			if person == item.Correct {
				answer = "Yes"
			}
		}
		question, err := h.word(item, person)
		if err != nil {
			return nil, err
		}
		if h.PrefillText != "" {
			answer = h.PrefillText + gapAfter(h.PrefillText) + answer
		}
		turns = append(turns, turn{question, answer})
	}
	return turns, nil
}

// isTwin reports whether two items ask the same, so that one would give the other away.
func isTwin(a, b task.Item) bool {
	words := func(item task.Item) []string {
		return strings.Fields(strings.ToLower(item.Prompt + " " + item.Context + " " + item.Question))
	}
	return slices.Equal(words(a), words(b)) && slices.ContainsFunc(a.Options, func(option string) bool {
		return slices.Contains(b.Options, option)
	})
}
