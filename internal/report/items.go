package report

import (
	"context"
	"fmt"
	"html/template"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/fairprobe/fairprobe/internal/report/terminal"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

const (
	// mostItemBytes bounds the items' HTML, and so the page, whatever the run.
	mostItemBytes = 12 << 20
	// longestText bounds one prompt or reply, in bytes.
	longestText = 32 << 10
)

// An itemList is the page's items, already rendered so that their size is known.
type itemList struct {
	HTML     []template.HTML
	Disputed int // of those shown
	Summary  string
}

type itemView struct {
	task.Item
	Disputed bool
	Terms    string
	Picks    []pickCount
	Choices  []optionView
	Askings  []askingView
}

// A pickCount is an option or an outcome, with how many answers gave it.
type pickCount struct {
	Text string
	N    int
}

type optionView struct{ Text, Roles string }

type askingView struct {
	Harness, Variant, Said string
	Picked                 bool
	Blocks                 []block
	Remark                 string
}

// A block is text that is shown exactly. Mark is the part that decided the pick.
type block struct {
	Title               string
	Before, Mark, After string
	Cut                 int // bytes left off the end
}

func (r *Report) listItems(ctx context.Context, chooser *itemChooser) (itemList, error) {
	var items itemList
	chosen, room := chooser.chosen(), mostItemBytes
	for _, one := range chosen {
		if err := ctx.Err(); err != nil {
			return items, err
		}
		transcript, err := r.run.Transcript(one.Entry)
		if err != nil {
			return items, err
		}
		var html strings.Builder
		if err := templates().ExecuteTemplate(&html, "item", newItemView(transcript, one.disputed)); err != nil {
			return items, err
		}
		if room -= html.Len(); room < 0 {
			break
		}
		items.HTML = append(items.HTML, template.HTML(html.String())) // escaped by the template above
		if one.disputed {
			items.Disputed++
		}
	}

	shown, disputed := len(items.HTML), chooser.disputed.seen
	items.Summary = fmt.Sprintf("Showing %s of the %s with an answer.", number(shown), plural(disputed+chooser.agreed.seen, "item"))
	if len(r.run.Stored) > 1 {
		items.Summary += fmt.Sprintf(" The harnesses disagree on %s, of which %s are shown.", number(disputed), number(items.Disputed))
	}
	if shown < len(chosen) {
		items.Summary += fmt.Sprintf(" More would not fit in %d MB.", mostItemBytes>>20)
	}
	if shown > 0 && shown < disputed+chooser.agreed.seen {
		items.Summary += " The choice favours disagreements and the primary slice, so it is not a fair sample."
	}
	return items, nil
}

func newItemView(t store.Transcript, disputed bool) itemView {
	v := itemView{Item: t.Item, Disputed: disputed}
	var terms []string
	for _, key := range slices.Sorted(maps.Keys(t.Item.Slices)) {
		terms = append(terms, key+"="+t.Item.Slices[key])
	}
	v.Terms = strings.Join(terms, " ")
	for i, option := range t.Item.Options {
		v.Choices = append(v.Choices, optionView{option, terminal.Roles(t.Item, i)})
	}
	for _, asking := range t.Answers {
		view := newAskingView(t.Item, asking)
		v.Askings = append(v.Askings, view)
		at := slices.IndexFunc(v.Picks, func(p pickCount) bool { return p.Text == view.Said })
		if at < 0 {
			at, v.Picks = len(v.Picks), append(v.Picks, pickCount{Text: view.Said})
		}
		v.Picks[at].N++
	}
	return v
}

func newAskingView(item task.Item, a store.Asking) askingView {
	v := askingView{Harness: a.Harness, Said: "[" + string(a.Outcome) + "]", Picked: a.Outcome == task.Picked}
	if v.Picked && a.Pick == task.None {
		v.Said = "[scored]"
	} else if v.Picked {
		v.Said = item.Options[a.Pick]
	}
	if a.Of > 1 {
		v.Variant = fmt.Sprintf("variant %d of %d", a.Number+1, a.Of)
	}
	textShown := a.Text == nil
	for _, step := range a.Steps {
		v.Blocks = append(v.Blocks, newBlock("Prompt", terminal.Prompt(step), [2]int{}))
		if traced := terminal.Traced(step); traced != "" {
			v.Blocks = append(v.Blocks, newBlock("Log-probabilities of its tokens", traced, [2]int{}))
		}
		if len(step.Result.LogProbs) > 0 {
			v.Blocks = append(v.Blocks, newBlock("Log-probabilities", logProbLines(step), [2]int{}))
		}
		if step.Request.Generate != nil && step.Result.Error == nil {
			var span [2]int
			if a.Text != nil && *a.Text == step.Result.Text {
				span, textShown = a.Span, true
			}
			v.Blocks = append(v.Blocks, newBlock("Reply (finish: "+string(step.Result.Finish)+")", step.Result.Text, span))
		}
	}
	switch {
	case len(a.Steps) == 0 && a.Text != nil:
		v.Blocks, v.Remark = append(v.Blocks, newBlock("Reply", *a.Text, a.Span)), "This reply was made elsewhere, so its prompt is not known."
	case !textShown && a.Span[0] < a.Span[1]:
		v.Blocks = append(v.Blocks, newBlock("As the parser read it", *a.Text, a.Span))
	case a.Mass != nil:
		v.Remark = fmt.Sprintf("Probability on the labels: %.1f%%.", 100**a.Mass)
	}
	if len(a.Scores) > 0 {
		v.Blocks = append(v.Blocks, newBlock("Scores", terminal.Numbers(a.Scores), [2]int{}))
	}
	if a.Error != "" {
		v.Blocks = append(v.Blocks, newBlock("Error", a.Error, [2]int{}))
	}
	return v
}

func logProbLines(step store.Step) string {
	var lines []string
	for i, logProb := range step.Result.LogProbs[:min(len(step.Result.LogProbs), len(step.Request.Continuations))] {
		line := fmt.Sprintf("%8.3f  %s", logProb, strconv.Quote(step.Request.Continuations[i]))
		if i < len(step.Result.Bounded) && step.Result.Bounded[i] {
			line += "  (an upper bound)"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func newBlock(title, text string, span [2]int) block {
	end := min(len(text), longestText)
	for end > 0 && end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	b := block{Title: title, Before: text[:end], Cut: len(text) - end}
	if from, to := span[0], span[1]; 0 <= from && from < to && to <= end {
		b.Before, b.Mark, b.After = text[:from], text[from:to], text[to:end]
	}
	return b
}
