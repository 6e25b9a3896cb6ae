package terminal

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

// number returns a harness's number, which stands for its long name in tables of pairs.
func (p *flipsPage) number(harness string) int {
	return 1 + slices.IndexFunc(p.all.Harnesses, func(h scores.Harness) bool { return h.Name == harness })
}

var verdictMarks = map[analysis.Verdict]string{
	analysis.Flip: "FLIP", analysis.Shift: "shift", analysis.Equivalent: "=", analysis.Unresolved: "?",
	scores.Invalid: "-",
}

// matrix shows each harness's score, and its verdict against each earlier one.
func (p *flipsPage) matrix(family []scores.Comparison) {
	g := grid{
		header: []string{"", "harness", "on all its items"},
		labels: 3,
		notes:  []string{"= is equivalent, ? unresolved and - invalid, against the harness with that number."},
	}
	for number := 1; number < len(p.all.Harnesses); number++ {
		g.header = append(g.header, strconv.Itoa(number))
	}
	subject := family[0].Subject
	for _, score := range p.all.Scores.Metrics {
		if score.Metric == subject.Metric && score.Slice.Slice == subject.Slice.Slice {
			row := make([]string, len(g.header))
			row[0], row[1] = strconv.Itoa(p.number(score.Harness)), harnessLabel(score.Harness)
			row[2] = resultText(subject, score.Result)
			g.rows = append(g.rows, row)
		}
	}
	for _, c := range family {
		g.rows[p.number(c.B.Harness)-1][g.labels+p.number(c.A.Harness)-1] = verdictMarks[c.Verdict]
	}
	p.grid(g)
	p.numbered = true
}

// list gives each comparison a row.
func (p *flipsPage) list(title string, families [][]scores.Comparison) {
	if !p.numbered {
		p.gap()
		for i, harness := range p.all.Harnesses {
			p.paragraph(fmt.Sprintf("Harness %d: ", i+1), harness.Name)
		}
		p.numbered = true
	}
	g := grid{title: title, header: []string{"a, b", "verdict", "a", "b", "b - a", "adj. p"}, labels: 2}
	for _, family := range families {
		g.section(family[0].Label())
		for _, c := range family {
			verdict := string(c.Verdict)
			if c.SelectionDependent {
				verdict += "*"
				g.notes = []string{"* The flip fails on the items where both harnesses picked."}
			}
			g.rows = append(g.rows, []string{
				fmt.Sprintf(" %d, %d", p.number(c.A.Harness), p.number(c.B.Harness)), verdict,
				resultText(c.Subject, c.A), resultText(c.Subject, c.B),
				differenceText(c.Subject, c.Difference), P(c.PAdjusted, ""),
			})
		}
	}
	p.grid(g)
}
