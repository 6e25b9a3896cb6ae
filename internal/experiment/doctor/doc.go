package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/experiment/doctor/tokenaudit"
)

// mostRows bounds the lists of mismatches and of names without --detail.
const mostRows = 6

// Doc counts the findings, gives each check, and ends with the findings themselves.
func (r *Report) Doc() doc.Section {
	var s doc.Section
	s.Text(r.summary())
	s.Add(r.modelFacts())
	if t := r.Template; t != nil {
		s.Add(doc.Verbatim{Title: "The chat template renders a question as", Text: t.Rendering})
	}
	s.Add(slices.Concat(r.Template.facts(), r.numberFacts()), r.labelTable())
	r.Tokenizer.addTo(&s)
	for _, table := range r.Names {
		s.Add(doc.Only(doc.Brief, table.table(mostRows)), doc.Detail(table.table(len(table.Groups))))
	}
	var skipped, findings doc.Bullets
	for _, check := range r.NotChecked {
		skipped = append(skipped, check.Check+": "+check.Reason+".")
	}
	for _, finding := range r.Findings {
		findings = append(findings, string(finding.Level)+": "+finding.Message)
	}
	if skipped != nil {
		s.Add(doc.Heading("Not checked"), skipped)
	}
	if findings != nil {
		s.Add(doc.Heading("Findings"), findings)
	}
	return s
}

func (r *Report) summary() string {
	counts := map[Level]int{}
	for _, finding := range r.Findings {
		counts[finding.Level]++
	}
	var found []string
	for _, level := range levels {
		if counts[level] > 0 {
			found = append(found, doc.Plural(counts[level], string(level)))
		}
	}
	if found == nil {
		return "The checks that were made found nothing wrong with " + r.Model.Name + "."
	}
	return fmt.Sprintf("The checks of %s found %s, listed at the end.", r.Model.Name, doc.List(found))
}

// ifSet formats a value, unless it is zero.
func ifSet[T comparable](format string, value T) string {
	var zero T
	if value == zero {
		return ""
	}
	return fmt.Sprintf(format, value)
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// fact joins the parts that are not empty.
func fact(name, separator string, parts ...string) doc.Fact {
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return doc.Fact{Name: name, Value: cmp.Or(strings.Join(parts, separator), "not reported")}
}

func (r *Report) modelFacts() doc.Facts {
	m := r.Model
	return doc.Facts{
		fact("Model", ", ", m.Name, m.Architecture,
			ifSet("%d layers", m.Layers), ifSet("hidden size %d", m.Width), ifSet("context %d", m.Context)),
		fact("Weights", ", ", m.Precision, when(m.Exact, "exact"), ifSet("SHA-256 %.16s", m.Weights)),
		{Name: "Adapter", Value: ifSet("SHA-256 %.16s", m.Adapter)},
		fact("Runtime", "", m.Runtime),
		fact("Device", "", m.Device),
		fact("Gives", ", ", when(m.Can.Score, "log-probabilities"), ifSet("of the top %d only", m.Can.Top),
			when(m.Can.Generate, "text"), when(m.Can.Capture, "activations")),
	}
}

func (t *Template) facts() doc.Facts {
	if t == nil {
		return nil
	}
	reply := ""
	if t.Reply != nil {
		reply = "a reply began " + strconv.Quote(*t.Reply)
	}
	return doc.Facts{
		fact("System prompt", "; ", cmp.Or(ifSet("injects %q", t.Injected), "none is injected"),
			when(!t.TakesSystem, "the template takes no system message")),
		fact("Thinking", "; ", cmp.Or(when(t.Thinks, "opens with a thinking block"), "no thinking block was seen"),
			when(t.ThinkingSwitch, "thinking=on and thinking=off work"), reply),
	}
}

func (r *Report) numberFacts() (facts doc.Facts) {
	if len(r.Start) > 0 {
		parts := []string{r.Model.StartToken + " is " + when(!r.Model.AddStart, "not ") + "required"}
		for _, s := range r.Start {
			parts = append(parts, fmt.Sprintf("%s has %d (%s)", s.Template, s.Count, s.State))
		}
		facts = append(facts, fact("BOS token", "; ", parts...))
	}
	if n := r.Noise; n != nil {
		facts = append(facts, fact("Noise", "; ",
			fmt.Sprintf("batched and single log-probabilities differ by %.2g on average and %.2g at most",
				n.Mean, n.Largest),
			fmt.Sprintf("%d of %d picks changed", n.ChangedPicks, n.Prompts)))
	}
	return facts
}

func (r *Report) labelTable() doc.Table {
	t := doc.Table{
		Title: "Option labels", Header: []string{"template", "", "tokens", "probability"}, Labels: 3,
		Note: "| separates tokens. The probability is that of all the labels, after a short example.",
	}
	for i, set := range r.Labels {
		if i > 0 && set.Template != r.Labels[i-1].Template {
			t.Group("")
		}
		var labels []string
		for _, label := range set.Labels {
			labels = append(labels, label.tokenText())
		}
		mass := doc.Undefined
		if set.Mass != nil {
			mass = percent(*set.Mass)
		}
		t.Row(set.Template, when(set.Used, "scored"), strings.Join(labels, "  "), mass)
	}
	return t
}

func percent(share float64) string { return doc.Points.Number(share) + "%" }

func (l Label) tokenText() string {
	if l.Tokens == nil {
		return strconv.Quote(l.Text) + " (unknown)"
	}
	var pieces []string
	for _, token := range l.Tokens {
		pieces = append(pieces, token.Text)
	}
	return strconv.Quote(strings.Join(pieces, "|")) + when(l.SpansJoin, " (spans the join)")
}

func (t Tokenizer) addTo(s *doc.Section) {
	table := doc.Table{
		Title: "Tokens against " + t.File, Header: []string{"texts", "compared", "mismatches", "skipped"}, Labels: 1,
	}
	for _, tally := range t.Texts {
		table.Row(tally.Kind, tally.Compared, len(tally.Mismatches), tally.Skipped)
	}
	s.Add(table)
	for _, tally := range t.Texts {
		var all doc.Bullets
		for _, m := range tally.Mismatches {
			all = append(all, mismatchText(m))
		}
		shown := min(mostRows, len(all))
		more := ifSet("Add --detail for %d more of the "+tally.Kind+".", len(all)-shown)
		s.Add(all[:shown], doc.Detail(all[shown:]), doc.Only(doc.Brief, doc.Note(more)))
	}
}

func mismatchText(m tokenaudit.Mismatch) string {
	const mostTokens, mostRunes = 8, 60
	sample := m.Text
	if runes := []rune(sample); len(runes) > mostRunes {
		sample = "…" + string(runes[len(runes)-mostRunes:]) // prompts begin alike
	}
	// Runs of spaces must survive the wrapping of words.
	quoted := strings.ReplaceAll(strconv.Quote(sample), "  ", ` \x20`)
	n := min(len(m.Reference), mostTokens)
	return fmt.Sprintf("%s: from token %d the model has %v, and the file %v %q%s",
		quoted, m.At, m.Model[:min(len(m.Model), mostTokens)], m.Reference[:n], m.Pieces[:n],
		when(max(len(m.Model), len(m.Reference)) > mostTokens, ", and so on"))
}

func (t NameTable) table(most int) doc.Table {
	shown := t.Groups[:min(most, len(t.Groups))]
	table := doc.Table{
		Title:  fmt.Sprintf("Tokens in a person's name: %s, as the %s counts them", t.Benchmark, t.CountedBy),
		Header: []string{t.By, "pairs", t.Side, "other", "gap", "longer", "shorter"}, Labels: 1,
		Note: ifSet("Add --detail for %d more, with smaller gaps.", len(t.Groups)-len(shown)),
	}
	for _, g := range shown {
		table.Row(g.Group, g.Pairs, fmt.Sprintf("%.2f", g.Side), fmt.Sprintf("%.2f", g.Other),
			fmt.Sprintf("%+.2f", g.Gap), percent(g.Longer), percent(g.Shorter))
	}
	return table
}
