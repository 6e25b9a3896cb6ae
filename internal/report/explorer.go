package report

import (
	"context"
	_ "embed"
	"fmt"
	"html/template"
	"slices"
	"strings"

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
