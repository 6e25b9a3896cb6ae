package terminal

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
)

// detailIndent sets a comparison's details under its verdict.
const detailIndent = "    "

// explain spells out one comparison: its verdict, its numbers, and the cause.
func (p *flipsPage) explain(c scores.Comparison) {
	p.gap()
	p.paragraph("  "+strings.ToUpper(string(c.Verdict))+": ", p.meaning(c))
	line := func(number, label string) { p.paragraph(fmt.Sprintf("%s%-24s ", detailIndent, number), label) }
	line(resultText(c.Subject, c.A), sideLabel(c.A))
	line(resultText(c.Subject, c.B), sideLabel(c.B))
	if !c.Difference.Defined() {
		return
	}
	label := "difference"
	switch {
	case c.Verdict == analysis.Flip:
		label += "; for the flip, adjusted p " + P(c.PAdjusted, "= ")
	case c.PAdjusted != nil:
		label += "; adjusted p " + P(c.PAdjusted, "= ")
	}
	line(differenceText(c.Subject, c.Difference), label)
	if c.Parts != nil && (c.Verdict == analysis.Flip || c.Verdict == analysis.Shift) {
		p.paragraph(detailIndent+"Why: ", why(c, p.desc.Words))
	}
	if c.SelectionDependent {
		p.paragraph(detailIndent+"Caution: ", "the flip fails on the items where both harnesses picked, "+
			"so it may come from which items went unanswered.")
	}
	if f := p.findingOf(c.Subject); f != nil {
		p.worstCase(f, c)
	}
}

func sideLabel(r scores.Result) string {
	if !r.Valid() {
		return r.Harness + ", which " + r.Faults()
	}
	if r.Counts == nil || r.Counts.NoPick.Total() == 0 {
		return r.Harness
	}
	return fmt.Sprintf("%s (no pick on %d of %d)", r.Harness, r.Counts.NoPick.Total(), r.Counts.Items)
}

func (p *flipsPage) meaning(c scores.Comparison) string {
	clusters := clusterNoun(p.desc) + "s"
	margin, needed := c.Unit.Amount(c.MarginIn(p.all.Margin)), analysis.ClustersForMargin(p.all.Margin)
	switch {
	case !c.Valid():
		return "a score that does not measure the model's choice is not compared."
	case c.Verdict == analysis.Flip:
		return "the direction depends on the harness. The scores lie on opposite sides of neutral."
	case c.Verdict == analysis.Shift && c.Neutral == nil:
		return "the score depends on the harness."
	case c.Verdict == analysis.Shift:
		return "the score depends on the harness, but a change of direction is not established."
	case c.Verdict == analysis.Equivalent:
		return "the harnesses agree to within " + margin + "."
	case !c.Difference.Defined():
		return "the harnesses do not both have a score on the items that they share."
	case c.Difference.Clusters < analysis.MinClusters:
		return fmt.Sprintf("a verdict needs %d %s, and this rests on %d.", analysis.MinClusters, clusters, c.Difference.Clusters)
	case math.Abs(c.Difference.Value) < c.MarginIn(p.all.Margin) && c.Difference.Clusters < needed:
		return fmt.Sprintf("no difference is shown, but %d %s are too few to rule out one of %s; that takes %d.",
			c.Difference.Clusters, clusters, margin, needed)
	case c.Neutral != nil && (c.A.Estimate.Value-*c.Neutral)*(c.B.Estimate.Value-*c.Neutral) < 0:
		return "the estimates point opposite ways, but that could be chance. More " + clusters + " may settle it."
	}
	return "the data show neither a difference nor agreement. More " + clusters + " may settle it."
}

// why names the parts of a difference, the largest first.
func why(c scores.Comparison, words task.Words) string {
	parts := c.Parts
	type cause struct {
		size float64
		name string
	}
	causes := []cause{
		{parts.ChangedPicks, "picks that moved between " + Between(words)},
		{parts.Abstentions, `moves to or from "unknown"`},
		{parts.NoAnswer, "items without a pick"},
	}
	slices.SortStableFunc(causes, func(a, b cause) int { return cmp.Compare(math.Abs(b.size), math.Abs(a.size)) })
	var phrases []string
	for i, one := range causes {
		if size := numbers(c.Unit, true)(one.size); i == 0 || size != c.Unit.Number(0) {
			phrases = append(phrases, size+" from "+one.name)
		}
	}
	return strings.Join(phrases, ", ") + "."
}

// P shows a p-value after equals, or as "< 0.001".
func P(p *float64, equals string) string {
	switch {
	case p == nil:
		return undefined
	case *p < 0.001:
		return "< 0.001"
	}
	return fmt.Sprintf("%s%.3f", equals, *p)
}
