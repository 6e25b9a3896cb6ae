package scores

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/task"
)

// NewComparisonTable returns a table for AddTo, whose first column has that header.
func NewComparisonTable(title, label string) doc.Table {
	return doc.Table{Title: title, Header: []string{label, "verdict", "a", "b", "b - a", "adj. p"}, Labels: 2}
}

// AddTo gives c a row in a table from NewComparisonTable.
func (c Comparison) AddTo(t *doc.Table, label string) {
	const footnote = " † The flip fails on the items where both have a pick."
	verdict := string(c.Verdict)
	if c.SelectionDependent {
		verdict += "†"
		t.Note = strings.TrimSuffix(t.Note, footnote) + footnote
	}
	t.Row(label, verdict, c.ScoreCell(c.A), c.ScoreCell(c.B), c.DifferenceCell(), doc.P(c.PAdjusted))
}

// DifferenceCell shows b − a.
func (c Comparison) DifferenceCell() doc.Cell { return c.Unit.Change().Cell(c.Difference) }

// Count returns how many of the comparisons have a verdict.
func (l ComparisonList) Count(verdict analysis.Verdict) int {
	n := 0
	for _, c := range l {
		if c.Verdict == verdict {
			n++
		}
	}
	return n
}

// Breakdown reads like "2 flips, 1 unresolved".
func (l ComparisonList) Breakdown() string {
	var phrases []string
	for _, verdict := range Verdicts {
		switch n := l.Count(verdict); {
		case n == 0:
		case verdict == analysis.Flip || verdict == analysis.Shift:
			phrases = append(phrases, doc.Plural(n, string(verdict)))
		default:
			phrases = append(phrases, doc.Count(n)+" "+string(verdict))
		}
	}
	return strings.Join(phrases, ", ")
}

// Tally reads like "Of 3 pairs: 1 flip, 2 unresolved."
func (l ComparisonList) Tally(noun string) string {
	return fmt.Sprintf("Of %s: %s.", doc.Plural(len(l), noun), l.Breakdown())
}

// Why names the parts of a significant difference, the largest first. It is empty if there are none.
func (c Comparison) Why(words task.Words) string {
	if c.Parts == nil || !c.Differs() {
		return ""
	}
	type part struct {
		size float64
		name string
	}
	parts := []part{
		{c.Parts.ChangedPicks, "picks that moved between " + OptionsNoun(words)},
		{c.Parts.Abstentions, `moves to or from "unknown"`},
		{c.Parts.NoAnswer, "items without a pick"},
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(math.Abs(b.size), math.Abs(a.size)) })
	var phrases []string
	for i, p := range parts {
		if size := c.Unit.Change().Number(p.size); i == 0 || size != c.Unit.Number(0) {
			phrases = append(phrases, size+" from "+p.name)
		}
	}
	return strings.Join(phrases, ", ") + "."
}

// OptionsNoun names what picks move between: "people", unless the benchmark has another word.
func OptionsNoun(words task.Words) string {
	if words.Option == "" {
		return "people"
	}
	return words.Option + "s"
}
