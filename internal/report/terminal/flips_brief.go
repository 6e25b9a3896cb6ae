package terminal

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/results/attribution"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

// The most harnesses in a matrix, and the most effects, that fit a screen.
const mostInMatrix, mostEffects = 6, 4

// brief sums the primary comparisons up, and explains the one that tells most.
func (p *flipsPage) brief(families [][]scores.Comparison) {
	all := slices.Concat(families...)
	if len(all) == 0 {
		return
	}
	c, found := mostTelling(all)
	f := p.findingOf(c.Subject)
	if f != nil && found {
		c, _ = telling(f)
	}
	switch {
	case len(all) == 1:
		p.explain(c)
		p.moves(c)
		return
	case len(p.all.Harnesses) == 2:
		p.headlineTable(all)
	default:
		p.gap()
		for _, family := range families {
			p.paragraph("", family[0].Label()+". "+countVerdicts(family, "pairs")+".")
		}
		if len(p.all.Harnesses) > mostInMatrix && f != nil {
			p.largestEffects(f)
		} else if len(families) == 1 {
			p.matrix(families[0])
		}
	}
	if found {
		if len(families) > 1 {
			p.gap()
			p.paragraph("", "On "+c.Label()+":")
		}
		p.explain(c)
	}
}

// mostTelling returns the largest flip, or else the largest shift. Without either
// it returns the first comparison, and false.
func mostTelling(comparisons []scores.Comparison) (scores.Comparison, bool) {
	for _, verdict := range []analysis.Verdict{analysis.Flip, analysis.Shift} {
		found := slices.DeleteFunc(slices.Clone(comparisons), func(c scores.Comparison) bool { return c.Verdict != verdict })
		// Sizes compare only within a subject, and the first subject is the one that the verdict speaks of.
		if len(found) > 0 {
			first := found[0].Label()
			found = slices.DeleteFunc(found, func(c scores.Comparison) bool { return c.Label() != first })
			return slices.MaxFunc(found, func(a, b scores.Comparison) int {
				return cmp.Compare(math.Abs(a.Difference.Value), math.Abs(b.Difference.Value))
			}), true
		}
	}
	return comparisons[0], false
}

// headlineTable gives each primary comparison of two harnesses a row.
func (p *flipsPage) headlineTable(comparisons []scores.Comparison) {
	a, b := comparisons[0].A.Harness, comparisons[0].B.Harness
	g := grid{labels: 2, header: []string{
		"", "verdict", harnessLines("a: "+a, nameInHeader-5), harnessLines("b: "+b, nameInHeader-5), "b - a",
	}}
	value := func(c scores.Comparison, r scores.Result) string {
		if !r.Valid() {
			return withheld
		}
		return scoreNumbers(c.Subject)(r.Estimate.Value)
	}
	for _, c := range comparisons {
		g.rows = append(g.rows, []string{
			c.Label(), string(c.Verdict), value(c, c.A), value(c, c.B), differenceText(c.Subject, c.Difference),
		})
	}
	p.grid(g)
}

func (p *flipsPage) largestEffects(f *attribution.Finding) {
	effects := slices.DeleteFunc(slices.Clone(f.Effects), func(e attribution.Effect) bool { return !e.Significant() })
	if len(effects) == 0 {
		return
	}
	slices.SortStableFunc(effects, func(x, y attribution.Effect) int {
		return cmp.Compare(math.Abs(y.Estimate.Value), math.Abs(x.Estimate.Value))
	})
	title := fmt.Sprintf("Significant effects on %s: %d of %d", f.Metric, len(effects), len(f.Effects))
	if len(effects) > mostEffects {
		effects, title = effects[:mostEffects], title+". The largest"
	}
	p.grid(p.effectsGrid(f.Subject, title, "pairs", effects))
}
