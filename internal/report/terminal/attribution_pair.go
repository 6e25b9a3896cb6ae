package terminal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/results/attribution"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

func lacksPicks(r scores.Result) bool { return r.Counts != nil && r.Counts.NoPick.Total() > 0 }

func boundsText(subject scores.Subject, b scores.Bounds) string {
	if b.Lower == nil {
		return undefined
	}
	number := scoreNumbers(subject)
	if b.Lower.Value == b.Upper.Value {
		return "only " + number(b.Lower.Value)
	}
	return number(b.Lower.Value) + " to " + number(b.Upper.Value)
}

// worstCase says whether a flip stands whatever the items without a pick would have said.
func (p *flipsPage) worstCase(f *attribution.Finding, c scores.Comparison) {
	s := f.SurvivalOf(c)
	if s == nil || !lacksPicks(c.A) && !lacksPicks(c.B) {
		return
	}
	const lead = detailIndent + "Worst case: "
	if s.Survives == nil {
		p.paragraph(lead, "this metric has no exact bounds for the items without a pick.")
		return
	}
	outcome := "The flip does not survive."
	if *s.Survives {
		outcome = "The flip survives."
	} else if *s.SignsHold {
		outcome = "The signs hold, but are no longer significant."
	}
	p.paragraph(lead, fmt.Sprintf("with a pick on every item, the first could score %s, and the second %s. %s",
		boundsText(c.Subject, s.A), boundsText(c.Subject, s.B), outcome))
}

// moves shows how picks moved.
func (p *flipsPage) moves(c scores.Comparison) {
	// Metrics on one slice share a table, which the first of them shows.
	first := slices.IndexFunc(p.findings, func(f attribution.Finding) bool { return f.Slice.Slice == c.Slice.Slice })
	if first < 0 || p.findings[first].Metric != c.Metric || !c.Valid() || c.Soft {
		return
	}
	f := p.findings[first]
	m := f.Moves[slices.IndexFunc(f.Moves, func(m attribution.Moves) bool { return m.A == c.A.Harness && m.B == c.B.Harness })]
	if m.Shares == nil {
		return
	}
	kinds := attribution.KindNames(p.desc.Words)
	g := grid{header: append([]string{"first ↓  second →"}, kinds...), labels: 1}
	for from, shares := range m.Shares {
		row := []string{kinds[from]}
		for _, share := range shares {
			row = append(row, points(share))
		}
		g.rows = append(g.rows, row)
	}
	p.paragraph(detailIndent+"Moves: ", fmt.Sprintf("in percent of %d items. The target is the answer that counts as positive.", m.Items))
	for line := range strings.SplitSeq(g.render(), "\n") {
		p.WriteString(detailIndent + line + "\n")
	}
}
