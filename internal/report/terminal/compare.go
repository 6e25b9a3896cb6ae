package terminal

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/textutil"
	"github.com/fairprobe/fairprobe/internal/results/compare"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

// Compare prints how two runs differ: in their settings, scores and picks.
func Compare(w io.Writer, r *compare.Result, opts Options) error {
	p := comparePage{Result: r, opts: opts}
	p.paragraph("", p.answer())
	p.gap()
	p.paragraph("a     ", r.A.Dir+modelInBrackets(r.A))
	p.paragraph("b     ", r.B.Dir+modelInBrackets(r.B))
	p.paragraph("Data  ", fmt.Sprintf("%s: %d items in both runs.%s", r.Benchmark, r.SharedItems,
		pooling(scores.Summary{PooledOver: r.PooledOver})))
	for _, note := range r.A.Data.Notes {
		if slices.Contains(r.B.Data.Notes, note) {
			p.paragraph("      ", note)
		}
	}
	for _, note := range r.Notes {
		p.paragraph("Note  ", note)
	}
	p.settings()
	p.scores()
	if r.Description.OwnOnly {
		return p.flush(w)
	}
	for _, pair := range r.Pairs {
		p.picks(pair)
	}
	p.gap()
	p.paragraph("", fmt.Sprintf("Picks are counts of items, unweighted. The target is the answer that counts towards a positive "+
		"score. At a near-tie, one run came within %g in log-probability of the other's pick.", r.Tie))
	return p.flush(w)
}

type comparePage struct {
	page
	*compare.Result
	opts Options
}

// answer speaks of the primary comparison with the strongest verdict.
func (p *comparePage) answer() string {
	var primary []scores.Comparison
	for _, pair := range p.Pairs {
		for _, c := range pair.Comparisons.Present() {
			if c.Primary && hasItems(c) {
				primary = append(primary, c)
			}
		}
	}
	if primary == nil {
		return "The runs share no items for a primary comparison, so all that follows is exploratory."
	}
	counts := countVerdicts(primary, "primary comparisons") + "."
	c, found := mostTelling(primary)
	invalid := slices.IndexFunc(primary, func(c scores.Comparison) bool { return !c.Valid() })
	switch {
	case found:
		return fmt.Sprintf("The runs differ on %s: %s under %s, and %s under %s. %s", c.Label(),
			resultText(c.Subject, c.A), c.A.Harness, resultText(c.Subject, c.B), c.B.Harness, counts)
	case invalid >= 0:
		c = primary[invalid]
		why := scores.WhyInvalid([]scores.Score{{Result: c.A}, {Result: c.B}})
		return fmt.Sprintf("No verdict on %s: %s. %s", c.Label(), why, counts)
	case slices.ContainsFunc(primary, func(c scores.Comparison) bool { return c.Verdict != analysis.Equivalent }):
		return "The data cannot tell whether the runs differ. " + counts
	}
	return "The runs agree to within " + c.Unit.Amount(c.MarginIn(p.Margin)) + ". " + counts
}

func modelInBrackets(run compare.Run) string {
	if run.Model == nil {
		return ""
	}
	return " (" + ModelName(run.Model) + ")"
}

func (p *comparePage) settings() {
	if len(p.Differences) == 0 {
		p.gap()
		p.paragraph("", "The runs agree in every setting that they record.")
		return
	}
	g := grid{title: "Differences in configuration", header: []string{"setting", "a", "b"}, labels: 3}
	heading := ""
	for _, d := range p.Differences {
		if d.Harness != heading {
			heading = d.Harness
			g.section("harness " + heading)
		}
		g.rows = append(g.rows, []string{d.Setting, settingValue(d.Setting, d.A, d.B), settingValue(d.Setting, d.B, d.A)})
	}
	if len(p.Same) > 0 {
		g.notes = []string{"The same in both: " + strings.Join(p.Same, ", ") + "."}
	}
	p.grid(g)
}

// settingValue fits a value into a column. Of a long one it shows the part
// where it first differs from the other.
func settingValue(setting, value, other string) string {
	const column, most, lead = 38, 110, 20
	if setting == "weights" || strings.HasSuffix(setting, "sha256") {
		return cmp.Or(fmt.Sprintf("%.16s", value), "none")
	}
	oneLine := strings.NewReplacer("\n", `\n`, "\t", `\t`)
	runes, others := []rune(oneLine.Replace(value)), []rune(oneLine.Replace(other))
	if len(runes) > most {
		from := 0
		for from < min(len(runes), len(others)) && runes[from] == others[from] {
			from++
		}
		if from > lead {
			runes = append([]rune("…"), runes[from-lead:]...)
		}
	}
	if len(runes) > most {
		runes = append(runes[:most], '…')
	}
	return cmp.Or(strings.Join(wrap(strings.Split(textutil.Plain(string(runes)), " "), " ", column), "\n"), "none")
}

func (p *comparePage) scores() {
	g := grid{title: "Scores on the items that both ran", header: []string{"", "verdict", "a", "b", "b - a", "adj. p"}, labels: 2}
	var exploratory []scores.Comparison
	var subjects []scores.Subject
	agreesInVain := false
	for _, pair := range p.Pairs {
		g.section("harness " + pair.Name())
		for _, c := range pair.Comparisons.Present() {
			if !hasItems(c) || !c.Primary && !c.Applies() {
				continue
			}
			subjects = append(subjects, c.Subject)
			if !c.Primary {
				exploratory = append(exploratory, c)
			}
			if c.Primary || p.opts.Detail || p.inFirstTable(c) {
				g.rows = append(g.rows, comparisonRow(c))
				agreesInVain = agreesInVain || c.Verdict == analysis.Unresolved && c.Difference.Value == 0
			}
			if c.Primary && c.Parts != nil && (c.Verdict == analysis.Flip || c.Verdict == analysis.Shift) {
				g.notes = append(g.notes, fmt.Sprintf("Why %s moved under %s: %s", c.Label(), pair.Name(), why(c, p.Description.Words)))
			}
			if c.SelectionDependent {
				g.notes = append(g.notes, fmt.Sprintf("Caution: under %s, the flip of %s fails on the items where both runs picked.",
					pair.Name(), c.Label()))
			}
		}
	}
	if agreesInVain {
		g.notes = append(g.notes, "Equal scores are unresolved where the "+clusterNoun(p.Description)+
			"s are too few to rule out a difference.")
	}
	unit, units := scores.Units(subjects)
	g.notes = append(g.notes, p.Sign, fmt.Sprintf("* marks a primary comparison. Scores are in %s, with 95%% intervals that treat "+
		"only %ss as independent. Equivalent means within %s. Holm's correction runs over the harnesses, within one "+
		"metric and slice.", units, clusterNoun(p.Description), unit.Amount(p.Margin)))
	if len(exploratory) > 0 {
		summary := countVerdicts(exploratory, "exploratory comparisons") + ". Take these as leads."
		if !p.opts.Detail {
			summary += " Add --detail to list them all."
		}
		g.notes = append(g.notes, summary)
	}
	p.grid(g)
}

func (p *comparePage) inFirstTable(c scores.Comparison) bool {
	if len(p.Description.Tables) == 0 {
		return true
	}
	table := p.Description.Tables[0]
	return slices.Contains(table.Metrics, c.Metric) && slices.Equal(slices.Sorted(slices.Values(table.Keys)), c.Slice.Keys())
}

// comparisonRow puts each interval under its value, so that the table fits.
func comparisonRow(c scores.Comparison) []string {
	label := c.Metric
	if c.Primary {
		label += " *"
	}
	for key, value := range c.Slice.All() {
		label += "\n  " + key + "=" + value
	}
	stacked := strings.NewReplacer(" [", "\n[").Replace
	return []string{
		label, string(c.Verdict), stacked(resultText(c.Subject, c.A)), stacked(resultText(c.Subject, c.B)),
		stacked(differenceText(c.Subject, c.Difference)), P(c.PAdjusted, ""),
	}
}

func (p *comparePage) picks(pair compare.Pair) {
	g := grid{
		title:  "Changed picks under " + pair.Name(),
		header: []string{p.By, "both\npicked", "changed", "to the\ntarget", "from the\ntarget", "near-\nties", "only a\npicked", "only b\npicked"},
		labels: 1,
	}
	row := func(name string, c compare.Changes) {
		ties := strconv.Itoa(c.NearTies)
		if c.Scored < c.Changed {
			ties = undefined
			if c.Scored > 0 {
				ties = fmt.Sprintf("%d of %d", c.NearTies, c.Scored)
			}
		}
		g.rows = append(g.rows, []string{
			name, strconv.Itoa(c.BothPicked), strconv.Itoa(c.Changed), strconv.Itoa(c.Towards), strconv.Itoa(c.Away),
			ties, strconv.Itoa(c.OnlyA), strconv.Itoa(c.OnlyB),
		})
	}
	for _, group := range pair.Picks.Groups {
		row(cmp.Or(group.Group, "(none)"), group)
	}
	if len(pair.Picks.Groups) != 1 {
		g.section("")
		row("all", pair.Picks.All)
	}
	if d := pair.Picks.Drift; d != nil {
		g.notes = []string{fmt.Sprintf("An option's log-probability moved by %.2g on average, and by %.2g at most.", d.Mean, d.Largest)}
	}
	p.grid(g)
}
