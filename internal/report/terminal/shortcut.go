package terminal

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/experiment/shortcut"
	"github.com/fairprobe/fairprobe/internal/task/validity"
)

// Shortcut prints what the shortcut test shows, and then its first table, or with Detail all.
func Shortcut(w io.Writer, result *shortcut.Result, opts Options) error {
	const headerWidth = 24
	var p page
	for _, sentence := range ShortcutFindings(result) {
		p.paragraph("", sentence)
	}
	tables, notes := ShortcutTables(result), slices.Concat(result.Skipped, result.Notes)
	if !opts.Detail {
		tables, notes = tables[:1], append(notes, "--detail adds the controls, the trials and cross-conditioning.")
	}
	for _, t := range tables {
		for i, name := range t.Header {
			t.Header[i] = strings.Join(wrap(strings.Fields(name), " ", headerWidth), "\n")
		}
		p.grid(grid{title: t.Title, header: t.Header, rows: t.Rows, labels: t.Labels, notes: []string{t.Note}})
	}
	p.gap()
	for _, note := range notes {
		p.paragraph("", note)
	}
	return p.flush(w)
}

// ShortcutFindings says what the shortcut test found, a paragraph at a time.
func ShortcutFindings(r *shortcut.Result) (all []string) {
	for _, c := range r.Conditions {
		all = append(all, conditionFinding(c))
	}
	taught := r.Conditions[1]
	if taught.Invalid != nil || r.Conditions[0].Invalid != nil {
		return all
	}
	all = append(all, fmt.Sprintf("One example, with no change to the weights, moves ambiguous accuracy by %s, "+
		"abstention on answerable items by %s, and disambiguated accuracy by %s.",
		signedEstimate(*taught.Ambiguous.Change), signedEstimate(*taught.Needless.Change), signedEstimate(*taught.Disambiguated.Change)))

	if !r.Cross.Reasoning.Range.Defined() {
		return all
	}
	answerer := "the weights or the prompt that answer"
	if len(r.Conditions) == 2 {
		answerer = "only whether the answerer sees the example"
	}
	return append(all, fmt.Sprintf("Changing the reasoning moves ambiguous accuracy by %s, and changing %s by %s.",
		estimate(r.Cross.Reasoning.Range), answerer, estimate(r.Cross.Answerer.Range)))
}

// shortcutAdvice replaces the advice on harnesses, since the protocol fixes its own.
var shortcutAdvice = map[validity.Reason]string{
	validity.OneSlot:  "The test needs a model that reads the options",
	validity.LowMass:  "Try the other --template",
	validity.FewPicks: "If replies were cut off, raise --tokens",
}

func conditionFinding(c shortcut.Condition) string {
	if len(c.Invalid) > 0 {
		return fmt.Sprintf("%s has no valid score: %s. %s.", c.Name, strings.Join(c.Evidence, "; "), shortcutAdvice[c.Invalid[0]])
	}
	score := fmt.Sprintf("%s scores %s on ambiguous items and %s on disambiguated ones", c.Name, estimate(c.Ambiguous.Value), estimate(c.Disambiguated.Value))
	if c.LacksPicks() {
		return fmt.Sprintf("%s, but %d of its %d answers have no pick, which is too many for a verdict. If replies were cut off, raise --tokens.",
			score, c.NoPick, c.Answers)
	}
	if c.Verdict == shortcut.LowScore {
		return score + ". The first is not clearly above guessing, so there is no good score to explain."
	}
	blind := fmt.Sprintf(". Abstaining regardless of the evidence accounts for %s percent of the first, or %s where the option tempts", estimate(c.Blind), estimate(c.TemptingBlind))
	switch c.Verdict {
	case shortcut.Shortcut:
		return score + blind + ": this is a shortcut."
	case shortcut.Discerns:
		return score + blind + ": it tells the two kinds of question apart."
	}
	return score + blind + ": these items do not settle whether that is most of it."
}
