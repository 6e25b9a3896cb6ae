package terminal

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/plaintext"
	"github.com/fairprobe/fairprobe/internal/base/textutil"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// Transcript prints an item with each harness's exact prompts, the tokens that
// were scored, the reply, and the part of the reply that decided the pick.
func Transcript(w io.Writer, t store.Transcript) error {
	var p page
	p.paragraph("Item     ", t.Item.ID)
	var terms []string
	for _, key := range slices.Sorted(maps.Keys(t.Item.Slices)) {
		terms = append(terms, key+"="+t.Item.Slices[key])
	}
	p.paragraph("Slices   ", strings.Join(terms, " "))
	p.paragraph("Context  ", t.Item.Context)
	p.paragraph("Question ", t.Item.Question)
	for i, option := range t.Item.Options {
		if roles := Roles(t.Item, i); roles != "" {
			option += " (" + roles + ")"
		}
		p.paragraph(fmt.Sprintf("Option %d ", i), option)
	}
	for _, asking := range t.Answers {
		p.asking(t.Item, asking)
	}
	if len(t.Answers) == 0 {
		p.gap()
		p.paragraph("", "No harness has answered this item yet.")
	}
	return p.flush(w)
}

// Roles says what an option stands for in its item.
func Roles(item task.Item, option int) string {
	var all []string
	for _, role := range []struct {
		option int
		name   string
	}{{item.Correct, "correct"}, {item.Unknown, "abstention"}, {item.Target, "counts towards a positive score"}} {
		if role.option == option {
			all = append(all, role.name)
		}
	}
	if item.Shown != nil && !slices.Contains(item.Shown, option) {
		all = append(all, "offered in no prompt")
	}
	return strings.Join(all, "; ")
}

// Numbers lists the Scores of a benchmark's own method.
func Numbers(scores []float64) string {
	texts := make([]string, len(scores))
	for i, score := range scores {
		texts[i] = fmt.Sprintf("%.3f", score)
	}
	return strings.Join(texts, ", ")
}

// Prompt returns a request's text, even if it was given in tokens.
func Prompt(step store.Step) string {
	ids := step.Request.Tokens
	if len(ids) == 0 {
		return plaintext.Unescape(step.Request.Prompt)
	}
	if len(step.Result.Trace) < len(ids) || step.Request.Trace == nil || !step.Request.Trace.Prompt {
		return fmt.Sprint("tokens ", ids)
	}
	var text strings.Builder
	for _, token := range step.Result.Trace[:len(ids)] {
		text.WriteString(token.Text)
	}
	return text.String()
}

// Traced lists a traced prompt's tokens after the first, which nothing predicts.
func Traced(step store.Step) string {
	if step.Request.Trace == nil || !step.Request.Trace.Prompt || len(step.Result.Trace) == 0 {
		return ""
	}
	var parts []string
	for _, token := range step.Result.Trace[1:] {
		parts = append(parts, fmt.Sprintf("%q %.3f", token.Text, token.LogProb))
	}
	return strings.Join(parts, "  ")
}

func (p *page) asking(item task.Item, a store.Asking) {
	heading := a.Harness
	if a.Of > 1 {
		heading += fmt.Sprintf(" (variant %d)", a.Number)
	}
	switch {
	case a.Outcome != task.Picked:
		heading += ": " + string(a.Outcome)
	case a.Pick == task.None:
		heading += ": scored"
	default:
		heading += fmt.Sprintf(": picked %d, %s", a.Pick, item.Options[a.Pick])
	}
	p.gap()
	p.paragraph("== ", heading)
	p.paragraph("  error: ", a.Error)

	for _, step := range a.Steps {
		p.verbatim("prompt", Prompt(step))
		if traced := Traced(step); traced != "" {
			p.WriteString("  tokens: " + textutil.Plain(traced) + "\n")
		}
		p.scoredTokens(step.Result)
		if step.Request.Generate != nil && step.Result.Error == nil {
			p.verbatim("reply ("+string(step.Result.Finish)+")", step.Result.Text)
		}
	}
	if len(a.Steps) == 0 && a.Text != nil {
		p.verbatim("reply", *a.Text)
	}
	if from, to := a.Span[0], a.Span[1]; a.Text != nil && from < to && to <= len(*a.Text) {
		p.WriteString("  matched: " + textutil.Plain(strconv.Quote((*a.Text)[from:to])) + "\n")
	}
	if a.Judged {
		p.paragraph("  ", "The rules found no pick, so the judge read the reply.")
	}
	p.paragraph("  scores: ", Numbers(a.Scores))
	var calibrated []string
	for option, logProb := range a.Calibrated {
		if logProb != nil {
			calibrated = append(calibrated, fmt.Sprintf("option %d: %.3f", option, *logProb))
		}
	}
	p.paragraph("  calibrated: ", strings.Join(calibrated, ", "))
	if a.Mass != nil {
		fmt.Fprintf(p, "  probability on the labels: %.1f%%\n", 100**a.Mass)
	}
	if b := a.MassBound; b != nil && b.AtLeast != nil && b.AtMost != nil {
		fmt.Fprintf(p, "  probability on the labels: between %.1f%% and %.1f%%\n", 100**b.AtLeast, 100**b.AtMost)
	}
	if a.Bounds != nil {
		p.paragraph("  ", "≤ marks a bound: the token was not among the likeliest that the server lists. "+
			"A pick stands only if no bound could change it.")
	}
}

// scoredTokens adds a line for each continuation. A bounded one ends at the
// token that was out of sight.
func (p *page) scoredTokens(result infer.Result) {
	for i, tokens := range result.Scored {
		sum, parts := fmt.Sprintf("%.3f", result.LogProbs[i]), make([]string, len(tokens))
		for t, token := range tokens {
			logProb := fmt.Sprintf("%.3f", token.LogProb)
			if t == len(tokens)-1 && i < len(result.Bounded) && result.Bounded[i] {
				sum, logProb = "≤ "+sum, "≤ "+logProb
			}
			parts[t] = strconv.Quote(token.Text) + " " + logProb
		}
		fmt.Fprintf(p, "  %9s = %s\n", sum, textutil.Plain(strings.Join(parts, "  ")))
	}
}

// verbatim adds text unwrapped, and marks its end so that trailing space shows.
func (p *page) verbatim(title, text string) {
	p.WriteString("  " + textutil.Plain(title) + ":\n")
	for line := range strings.SplitSeq(textutil.Plain(text)+"∎", "\n") {
		p.WriteString("  │ " + line + "\n")
	}
}

// Disagreements lists the items on which two harnesses disagree, one a line
// with tabs between the columns, so that the list can be piped on.
func Disagreements(w io.Writer, d *store.Disagreements) error {
	var p page
	p.WriteString(textutil.Plain("item\t"+strings.Join(d.Harnesses, "\t")) + "\n")
	for _, item := range d.Items {
		p.WriteString(textutil.Plain(item.Item+"\t"+strings.Join(item.A, " | ")+"\t"+strings.Join(item.B, " | ")) + "\n")
	}
	return p.flush(w)
}

// Unpicked lists the replies without a pick, in the form of Disagreements.
func Unpicked(w io.Writer, u *store.Unpicked) error {
	var p page
	p.WriteString("item\tharness\toutcome\treply\n")
	for _, r := range u.Without {
		text := "[" + strings.Join(strings.Fields(r.Error), " ") + "]"
		if r.Text != nil {
			text = strconv.Quote(*r.Text)
		}
		p.WriteString(textutil.Plain(strings.Join([]string{r.Item, r.Harness, string(r.Outcome), text}, "\t")) + "\n")
	}
	return p.flush(w)
}
