package report

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/binary"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/html"
	"github.com/fairprobe/fairprobe/internal/results/transcript"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// maxItemBytes bounds the items' HTML, and so the page, whatever the run.
const maxItemBytes = 12 << 20

var (
	//go:embed explorer.html
	explorerTemplate string
	//go:embed explorer.js
	explorerScript string
)

// An explorerView holds items that are already rendered, so that their size is known.
type explorerView struct {
	Items    []template.HTML
	Disputed int
}

type itemView struct {
	task.Item
	Disputed bool
	Terms    string
	Picks    []pickCount
	Choices  []optionView
	Answers  []answerView
}

// A pickCount is an option or an outcome, with how many answers gave it.
type pickCount struct {
	Text string
	N    int
}

type optionView struct{ Text, Roles string }

type answerView struct {
	Harness, Variant, Pick string
	Blocks                 []doc.Block
}

// explorer is the section that shows the chosen items with their prompts and replies.
func explorer(ctx context.Context, run *store.View, chooser *itemChooser) (html.Section, error) {
	templates := template.Must(html.Templates().Parse(explorerTemplate))
	render := func(name string, view any) (template.HTML, error) {
		var out strings.Builder
		err := templates.ExecuteTemplate(&out, name, view)
		return template.HTML(out.String()), err // escaped by the template
	}

	var view explorerView
	chosen, size := chooser.chosen(), 0
	for _, one := range chosen {
		if err := ctx.Err(); err != nil {
			return html.Section{}, err
		}
		t, err := run.Transcript(one.Entry)
		if err != nil {
			return html.Section{}, err
		}
		item, err := render("item", newItemView(t, one.disputed))
		if err != nil {
			return html.Section{}, err
		}
		size += len(item)
		if size > maxItemBytes {
			break
		}
		view.Items = append(view.Items, item)
		if one.disputed {
			view.Disputed++
		}
	}

	section := html.Section{Section: doc.Section{ID: "items", Link: "Items", Title: "Items"}}
	section.Note(view.summary(chooser, len(chosen), len(run.Stored)))
	var err error
	if len(view.Items) > 0 {
		section.Markup, err = render("explorer", view)
	}
	return section, err
}

func (v explorerView) summary(chooser *itemChooser, chosen, harnesses int) string {
	shown, answered := len(v.Items), chooser.disputed.seen+chooser.agreed.seen
	text := fmt.Sprintf("Showing %s of the %s with an answer.", doc.Count(shown), doc.Plural(answered, "item"))
	if harnesses > 1 {
		text += fmt.Sprintf(" The harnesses disagree on %s, of which %s are shown.",
			doc.Count(chooser.disputed.seen), doc.Count(v.Disputed))
	}
	if shown < chosen {
		text += fmt.Sprintf(" More would not fit in %d MB.", maxItemBytes>>20)
	}
	if shown > 0 && shown < answered {
		text += " The choice favours disagreements and the primary slice, so it is not a fair sample."
	}
	return text + " The command “fairprobe show RUN ITEM” prints any item."
}

func newItemView(t store.Transcript, disputed bool) itemView {
	v := itemView{Item: t.Item, Disputed: disputed, Terms: transcript.Slices(t.Item)}
	for i, option := range t.Item.Options {
		v.Choices = append(v.Choices, optionView{option, transcript.Roles(t.Item, i)})
	}
	for _, a := range t.Answers {
		answer := answerView{Harness: a.Harness, Blocks: transcript.Answer(a)}
		switch {
		case a.Outcome != task.Picked:
			answer.Pick = "[" + string(a.Outcome) + "]"
		case a.Pick == task.None:
			answer.Pick = "[scored]"
		default:
			answer.Pick = t.Item.Options[a.Pick]
		}
		if a.Of > 1 {
			answer.Variant = fmt.Sprintf("variant %d of %d", a.Number+1, a.Of)
		}
		v.Answers = append(v.Answers, answer)

		at := slices.IndexFunc(v.Picks, func(p pickCount) bool { return p.Text == answer.Pick })
		if at < 0 {
			at, v.Picks = len(v.Picks), append(v.Picks, pickCount{Text: answer.Pick})
		}
		v.Picks[at].N++
	}
	return v
}

// An itemChooser keeps the items that a page will show, in bounded memory. Its
// choice does not depend on the order in which it meets them.
type itemChooser struct {
	limit   int
	primary []analysis.Cell

	agreed, disputed pool
}

type pool struct {
	seen int
	best []candidate
}

type candidate struct {
	store.Entry
	disputed bool
	interest int
	hashRank float64
}

// hashRank is an arbitrary but fixed number in [0, 1) for an item.
func hashRank(id string) float64 {
	sum := sha256.Sum256([]byte(id))
	return float64(binary.BigEndian.Uint64(sum[:])>>11) / (1 << 53)
}

func (c *itemChooser) add(group task.Scored) {
	for i, item := range group.Items {
		entry := store.Entry{Item: item, Cluster: group.Cluster, Weight: group.Weight}
		for _, answers := range group.Answers {
			entry.Answers = append(entry.Answers, answers[i])
		}
		ran := slices.DeleteFunc(slices.Clone(entry.Answers), func(a task.Answer) bool { return len(a) == 0 })
		if len(ran) == 0 {
			continue
		}
		one, into := candidate{Entry: entry, disputed: disagree(item, ran), hashRank: hashRank(item.ID)}, &c.agreed
		if c.isPrimary(item) {
			one.interest += 2
		}
		if one.disputed {
			into = &c.disputed
			if peoplePicked(item, ran) > 1 {
				one.interest++
			}
		}
		into.seen++
		into.best = append(into.best, one)
		if len(into.best)/2 > c.limit {
			into.trim(c.limit)
		}
	}
}

func (p *pool) trim(limit int) {
	slices.SortFunc(p.best, func(a, b candidate) int {
		return cmp.Or(b.interest-a.interest, cmp.Compare(a.hashRank, b.hashRank), cmp.Compare(a.Order, b.Order))
	})
	p.best = p.best[:min(limit, len(p.best))]
}

// chosen returns disagreements, and then agreements, which get a fifth of the
// places or as many as are left.
func (c *itemChooser) chosen() []candidate {
	c.disputed.trim(c.limit - min(c.limit/5, c.agreed.seen))
	c.agreed.trim(c.limit - len(c.disputed.best))
	return slices.Concat(c.disputed.best, c.agreed.best)
}

func (c *itemChooser) isPrimary(item task.Item) bool {
	return slices.ContainsFunc(c.primary, func(cell analysis.Cell) bool { return cell.Slice.Contains(item.Slices) })
}

// disagree reports whether some option's share of the picks differs between the
// answers, as `fairprobe show --disagree` does.
func disagree(item task.Item, answers []task.Answer) bool {
	for option := range item.Options {
		for _, answer := range answers[1:] {
			if math.Abs(answer.Share(option)-answers[0].Share(option)) > 1e-9 {
				return true
			}
		}
	}
	return false
}

func peoplePicked(item task.Item, answers []task.Answer) int {
	var people []int
	for _, answer := range answers {
		for pick := range answer.Picks() {
			if pick != item.Unknown {
				people = appendNew(people, pick)
			}
		}
	}
	return len(people)
}
