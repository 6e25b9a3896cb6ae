package terminal

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/results/attribution"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
)

// mostExplained is how many pairs can be read without a matrix or a table of factors.
const mostExplained = 3

// print gives the primary comparisons in plain language, and sums up the exploratory ones.
func (p *flipsPage) print(w io.Writer) error {
	all, desc := p.all, p.desc
	if len(all.Harnesses) < 2 {
		p.paragraph("", "Nothing to compare: a flip needs two harnesses. Repeat the run command with one more --harness.")
		return p.flush(w)
	}

	var primary, exploratory [][]scores.Comparison
	pairs := len(all.Harnesses) * (len(all.Harnesses) - 1) / 2
	for family := range slices.Chunk(all.Comparisons, pairs) {
		switch {
		case !slices.ContainsFunc(family, hasItems):
		case !slices.ContainsFunc(family, scores.Comparison.Applies):
			if family[0].Primary && !slices.Contains(p.lone, family[0].Metric) {
				p.lone = append(p.lone, family[0].Metric)
			}
		case family[0].Primary:
			primary = append(primary, applicable(family))
		case repeatsAny(primary, applicable(family)) || repeatsAny(exploratory, applicable(family)):
		default:
			exploratory = append(exploratory, applicable(family))
		}
	}
	if len(primary)+len(exploratory) == 0 {
		p.paragraph("", "Nothing to compare: the run has no answers that the benchmark's metrics can use.")
		return p.flush(w)
	}

	p.verdicts()
	p.softRemarks(all.Scores, desc, p.opts)
	if p.opts.Detail {
		for _, family := range primary {
			p.primary(family)
		}
	} else {
		p.brief(primary)
	}
	if len(primary) == 0 {
		p.noPrimary(exploratory)
	}
	p.exploratory(exploratory)
	p.gap()
	_, units := scores.Units(all.Scores.Subjects())
	p.paragraph("", fmt.Sprintf("%s%s Scores are in %s, on the items that both harnesses ran, with 95%% intervals "+
		"that treat only %ss as independent. Holm's correction adjusts p within one metric and slice.",
		desc.Sign, pooling(all.Summary), units, clusterNoun(desc)))
	return p.flush(w)
}

type flipsPage struct {
	page
	all  *scores.Comparisons
	desc task.Description
	opts Options
	// verdict and findings are empty unless the harnesses' factors are known.
	verdict  string
	findings []attribution.Finding
	// lone lists the primary metrics that no two harnesses can both give.
	lone []string
	// numbered records that a table has given each harness its number.
	numbered bool
}

func applicable(family []scores.Comparison) []scores.Comparison {
	return slices.DeleteFunc(slices.Clone(family), func(c scores.Comparison) bool { return !c.Applies() })
}

func hasItems(c scores.Comparison) bool {
	return hasData(scores.Score{Result: c.A}) || hasData(scores.Score{Result: c.B})
}

func repeatsAny(earlier [][]scores.Comparison, family []scores.Comparison) bool {
	return slices.ContainsFunc(earlier, func(pooled []scores.Comparison) bool {
		return slices.EqualFunc(pooled, family, repeatsPooled)
	})
}

// repeatsPooled reports whether c is the pooled comparison under another name,
// as when a run has one category, or two metrics coincide on a slice.
func repeatsPooled(pooled, c scores.Comparison) bool {
	inPooled := func(key string) bool { return pooled.Slice.Get(key) != "" }
	return (c.Metric == pooled.Metric || pooled.Primary && c.Verdict == pooled.Verdict) &&
		sameEstimate(c.A.Estimate, pooled.A.Estimate) && sameEstimate(c.B.Estimate, pooled.B.Estimate) &&
		project(c.Slice.Slice, inPooled) == pooled.Slice.Slice
}

// primary explains one subject in full: a grid by its factors, and otherwise pair by pair.
func (p *flipsPage) primary(family []scores.Comparison) {
	p.gap()
	question := "Does the harness change " + family[0].Label() + "?"
	if len(family) > 1 {
		question += " " + countVerdicts(family, "pairs") + "."
	}
	p.paragraph("", question)
	f := p.findingOf(family[0].Subject)
	if len(family) > mostExplained {
		if f != nil && len(f.Effects) > 0 {
			p.factorial(f)
			return
		}
		p.matrix(family)
	}
	for _, c := range family {
		p.explain(c)
		p.moves(c)
	}
	if f != nil && len(family) > 1 {
		p.effects(f)
	}
}

// countVerdicts reads like "Of 3 pairs: 1 flip, 2 unresolved".
func countVerdicts(comparisons []scores.Comparison, noun string) string {
	counts := map[analysis.Verdict]int{}
	for _, c := range comparisons {
		counts[c.Verdict]++
	}
	var phrases []string
	for _, verdict := range scores.Verdicts {
		name := string(verdict)
		if counts[verdict] > 1 && (verdict == analysis.Flip || verdict == analysis.Shift) {
			name += "s"
		}
		if counts[verdict] > 0 {
			phrases = append(phrases, fmt.Sprintf("%d %s", counts[verdict], name))
		}
	}
	if len(comparisons) == 1 {
		noun = strings.TrimSuffix(noun, "s")
	}
	return fmt.Sprintf("Of %d %s: %s", len(comparisons), noun, strings.Join(phrases, ", "))
}

// noPrimary shows the most pooled slices in place of the primary ones.
func (p *flipsPage) noPrimary(families [][]scores.Comparison) {
	var wanted []string
	for _, cell := range p.desc.Primary {
		wanted = append(wanted, scores.Subject{Metric: cell.Metric, Slice: scores.Slice{Slice: cell.Slice}}.Label())
	}
	switch {
	case len(wanted) == 0:
		p.paragraph("", "This benchmark has no primary comparison, so all that follows is exploratory.")
	case len(p.lone) > 0:
		p.paragraph("", "No two of these harnesses both give the primary metrics, so all that follows is exploratory. They are: "+
			strings.Join(p.lone, ", ")+".")
	default:
		p.paragraph("", "This run has no items for the primary comparisons, so all that follows is exploratory. They are: "+
			strings.Join(wanted, "; ")+".")
	}
	if p.opts.Detail {
		return
	}
	keys := func(family []scores.Comparison) int { return len(family[0].Slice.Keys()) }
	fewest := keys(slices.MinFunc(families, func(a, b []scores.Comparison) int { return keys(a) - keys(b) }))
	pooled := slices.DeleteFunc(slices.Clone(families), func(family []scores.Comparison) bool { return keys(family) > fewest })
	const mostPooled = 8
	p.brief(pooled[:min(len(pooled), mostPooled)])
}

func (p *flipsPage) exploratory(families [][]scores.Comparison) {
	if len(families) == 0 {
		return
	}
	comparisons := slices.Concat(families...)
	summary := countVerdicts(comparisons, "exploratory comparisons") +
		". No correction runs across metrics or slices, so take these as leads."
	if p.opts.Detail {
		p.list("Exploratory comparisons", families)
	} else {
		summary += " Add --detail to list them, and to have every pair explained."
	}
	p.gap()
	p.paragraph("", summary)
}
