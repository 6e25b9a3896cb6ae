// Package labelling measures the parsers against a person's reading of the replies.
package labelling

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/tabular"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// The columns that a labelled file must keep.
const (
	idColumn     = "id"
	answerColumn = "answer"
)

// A reply is one text, with every harness that holds it: a harness and its
// rescored copies share their replies.
type reply struct {
	id      string // says nothing of the harness or the item's role
	entry   *store.Entry
	variant task.Variant // with its order, so that it can be read alone
	recipe  harness.Recipe
	judged  map[string]task.Variant // by the judge's name
}

// replies streams a run's distinct replies.
func replies(ctx context.Context, run *store.View) iter.Seq2[*reply, error] {
	return func(yield func(*reply, error) bool) {
		for entry, err := range run.Items(ctx) {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, r := range repliesTo(&entry, run.Recipes) {
				if !yield(r, nil) {
					return
				}
			}
		}
	}
}

func repliesTo(entry *store.Entry, recipes []harness.Recipe) (all []*reply) {
	for h, recipe := range recipes {
		for i, v := range entry.Answers[h] {
			if !recipe.HasParser() || v.Text == nil {
				continue
			}
			v.Order = recipe.ShownOrder(entry.Item, i, v)
			sum := sha256.Sum256(fmt.Appendf(nil, "%q %d %v %q %q %v",
				entry.ID, i, v.Order, recipe.WordingText, *v.Text, v.CutOff))
			id := fmt.Sprintf("r%.6x", sum) // the letter keeps a spreadsheet from reading a number
			at := slices.IndexFunc(all, func(r *reply) bool { return r.id == id })
			if at < 0 {
				at, all = len(all), append(all, &reply{id, entry, v, recipe, map[string]task.Variant{}})
			}
			if recipe.Parser == harness.ParserJudge && !harness.AwaitsJudge(v) {
				all[at].judged[recipe.JudgeModel] = v
			}
		}
	}
	return all
}

// A Sample holds replies in random order.
type Sample struct {
	Of      int // replies in the run
	replies []*reply
}

// Len returns the number of replies that were drawn.
func (s Sample) Len() int { return len(s.replies) }

// Draw takes a simple random sample of a run's replies, whatever became of them.
// A larger sample with the same seed starts with the smaller one.
func Draw(ctx context.Context, run *store.View, size int, seed uint64) (Sample, error) {
	type ranked struct {
		rank [sha256.Size]byte
		*reply
	}
	var s Sample
	var lowest []ranked
	prune := func() {
		slices.SortFunc(lowest, func(a, b ranked) int { return slices.Compare(a.rank[:], b.rank[:]) })
		lowest = lowest[:min(size, len(lowest))]
	}
	for r, err := range replies(ctx, run) {
		if err != nil {
			return s, err
		}
		s.Of++
		lowest = append(lowest, ranked{sha256.Sum256(fmt.Append(nil, seed, " ", r.id)), r})
		if len(lowest)/2 > size {
			prune()
		}
	}
	if s.Of == 0 {
		return s, usererr.Errorf("%s has no replies for a parser to read", run.Dir)
	}
	prune()
	for _, r := range lowest {
		s.replies = append(s.replies, r.reply)
	}
	return s, nil
}

// WriteCSV writes the sample with an empty column for the answers. It is blind: it
// shows no parser's pick, no harness, and nothing of the options' roles.
func (s Sample) WriteCSV(w io.Writer) error {
	column := func(name string, cell func(*reply) string) tabular.Column[*reply] {
		return tabular.Text(name, func(r *reply) *string { return new(cell(r)) })
	}
	table := tabular.CSV(w, []tabular.Column[*reply]{
		column(idColumn, func(r *reply) string { return r.id }),
		column("context", func(r *reply) string { return cmp.Or(r.entry.Prompt, r.entry.Context) }),
		column("question", func(r *reply) string { return r.entry.Question }),
		column("options", (*reply).options),
		column("reply", (*reply).text),
		column(answerColumn, func(*reply) string { return "" }),
	})
	for _, r := range s.replies {
		if err := table.Write(r); err != nil {
			return err
		}
	}
	return table.Close()
}

func (r *reply) options() string {
	lines := make([]string, len(r.variant.Order))
	for place, option := range r.variant.Order {
		lines[place] = fmt.Sprintf("%c. %s", 'A'+place, r.entry.Options[option])
	}
	return strings.Join(lines, "\n")
}

func (r *reply) text() string {
	if r.variant.CutOff {
		return *r.variant.Text + " [cut off]"
	}
	return *r.variant.Text
}
