package terminal

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/textutil"
	"github.com/fairprobe/fairprobe/internal/results/attribution"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
)

// Attribution prints the verdict, the comparisons, and the factors behind them.
func Attribution(w io.Writer, result *attribution.Result, desc task.Description, opts Options) error {
	p := flipsPage{all: result.Comparisons, desc: desc, opts: opts, verdict: result.Verdict, findings: result.Findings}
	return p.print(w)
}

// AttributionInBrief prints only the verdict and the primary comparisons, for a run
// of two harnesses. In detail it is Attribution.
func AttributionInBrief(w io.Writer, result *attribution.Result, desc task.Description, opts Options) error {
	if opts.Detail {
		return Attribution(w, result, desc, opts)
	}
	p := flipsPage{all: result.Comparisons, desc: desc, verdict: result.Verdict, findings: result.Findings}
	p.verdicts()
	p.softRemarks(result.Scores, desc, opts)
	for _, c := range result.Comparisons.Comparisons {
		if c.Primary && c.Applies() {
			p.explain(c)
		}
	}
	p.paragraph("  ", "In points, with 95% confidence intervals. "+desc.Sign)
	return p.flush(w)
}

func (p *flipsPage) findingOf(subject scores.Subject) *attribution.Finding {
	for i, f := range p.findings {
		if f.Metric == subject.Metric && f.Slice.Slice == subject.Slice.Slice {
			return &p.findings[i]
		}
	}
	return nil
}

// verdicts prints the strongest finding, and with Detail the others.
func (p *flipsPage) verdicts() {
	if len(p.findings) > 0 {
		p.paragraph("", p.verdict)
	}
	for _, f := range p.findings {
		if p.opts.Detail && f.Verdict != p.verdict && slices.ContainsFunc(f.Pairs, scores.Comparison.Applies) {
			p.paragraph("", f.Verdict)
		}
	}
}

// factorial lays a grid out by its factors, and explains one pair of its many.
func (p *flipsPage) factorial(f *attribution.Finding) {
	p.routes(f)
	p.effects(f)
	p.harnessScores(f)
	p.list("Every pair", [][]scores.Comparison{applicable(f.Pairs)})
	if c, ok := telling(f); ok {
		p.explain(c)
		p.moves(c)
	}
	p.gap()
	p.paragraph("", "To have another pair explained, name its two harnesses with --harness.")
}

// telling returns the pair that shows a finding best: the largest difference
// among the smallest flips, or else among all flips, or else among the shifts.
func telling(f *attribution.Finding) (scores.Comparison, bool) {
	pairs := f.Pairs
	if f.Smallest != nil {
		pairs = nil
		for _, pair := range f.Smallest.Routes[0].Pairs {
			pairs = append(pairs, f.Pairs[pair.Index])
		}
	}
	return mostTelling(pairs)
}

func (p *flipsPage) routes(f *attribution.Finding) {
	if f.Smallest == nil {
		return
	}
	p.gap()
	p.paragraph("", "Smallest changes that flip the sign")
	for _, route := range f.Smallest.Routes {
		line := fmt.Sprintf("%s: flips %d of %d matched", joined(route.Changes, " and "), len(route.Pairs), route.Matched)
		if len(route.Where) > 0 {
			line += ", with " + joined(route.Where, " and ")
		}
		if f.Smallest.Size > 1 {
			line += "; " + route.Pairs[0].Smaller.String()
		}
		p.paragraph("  - ", line)
	}
}

func (p *flipsPage) effects(f *attribution.Finding) {
	if len(f.Effects) == 0 {
		return
	}
	g := p.effectsGrid(f.Subject, "Effect of each factor, with all else equal", "pairs", f.Effects)
	tests := slices.DeleteFunc(slices.Concat(f.Effects, f.Interactions), func(e attribution.Effect) bool { return e.PAdjusted == nil })
	g.notes = append(g.notes, fmt.Sprintf("Holm's correction adjusts p over all %d tests of effects and interactions. "+
		"= is equivalent and ? is unresolved.", len(tests)))
	p.grid(g)

	if len(f.Interactions) > 0 {
		title := fmt.Sprintf("Interactions, as differences of differences: %d of %d significant",
			countSignificant(f.Interactions), len(f.Interactions))
		p.grid(p.effectsGrid(f.Subject, title, "blocks", f.Interactions))
	}
}

func countSignificant(effects []attribution.Effect) int {
	n := 0
	for _, e := range effects {
		if e.Significant() {
			n++
		}
	}
	return n
}

func (p *flipsPage) effectsGrid(subject scores.Subject, title, blocks string, effects []attribution.Effect) grid {
	g := grid{title: title, header: []string{"change", "within", subject.Unit.String(), "", "adj. p", blocks}, labels: 2}
	previous := ""
	for _, e := range effects {
		name := joined(e.Changes, "\n× ")
		if name == previous && len(e.Changes) == 1 {
			name = ""
		} else {
			previous = name
		}
		used := 0
		for _, block := range e.Blocks {
			if block.Used {
				used++
			}
		}
		count := strconv.Itoa(used)
		if used < len(e.Blocks) {
			count += " of " + strconv.Itoa(len(e.Blocks))
			g.notes = []string{fmt.Sprintf("A mean leaves out %s whose harnesses have picks on too few %ss.", blocks, clusterNoun(p.desc))}
		}
		g.rows = append(g.rows, []string{
			fitted(name, 36), fitted(e.Within(), 17), differenceText(subject, e.Estimate), verdictMarks[e.Verdict], P(e.PAdjusted, ""), count,
		})
	}
	return g
}

// fitted wraps each line of a cell, since a file's name may be long.
func fitted(cell string, limit int) string {
	var lines []string
	for line := range strings.Lines(textutil.Plain(cell)) {
		lines = append(lines, wrap(strings.Fields(line), " ", limit)...)
	}
	return strings.Join(lines, "\n")
}

// harnessScores lists the harnesses from the lowest score to the highest.
func (p *flipsPage) harnessScores(f *attribution.Finding) {
	g := grid{title: "Each harness, on all its items", header: []string{"", "harness", "score"}, labels: 2}
	order := make([]int, len(f.Scores))
	for h := range order {
		order[h] = h
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(f.Scores[a].Estimate.Value, f.Scores[b].Estimate.Value) })
	gaps := slices.ContainsFunc(f.Scores, func(s scores.Score) bool { return lacksPicks(s.Result) })
	if gaps {
		g.header = append(g.header, "bounds")
		g.notes = []string{"Bounds give the score if the items without a pick had all gone one way or the other."}
	}
	for _, h := range order {
		score := f.Scores[h]
		row := []string{
			strconv.Itoa(h + 1), strings.ReplaceAll(harnessLines(score.Harness, 48), "\n", "\n  "), resultText(f.Subject, score.Result),
		}
		if lacksPicks(score.Result) {
			row = append(row, boundsText(f.Subject, f.Bounds[h]))
		} else if gaps {
			row = append(row, "")
		}
		g.rows = append(g.rows, row)
	}
	p.grid(g)
	p.numbered = true
}

func joined[T fmt.Stringer](values []T, separator string) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = value.String()
	}
	return strings.Join(texts, separator)
}
