package terminal

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/textutil"
	"github.com/fairprobe/fairprobe/internal/experiment/doctor"
	"github.com/fairprobe/fairprobe/internal/experiment/doctor/tokenaudit"
)

// mostDoctorRows bounds the lists of mismatches and of names without Detail.
const mostDoctorRows = 6

// Doctor prints the checks of a model, and ends with the findings.
func Doctor(w io.Writer, r *doctor.Report, opts Options) error {
	p := doctorPage{Report: r, opts: opts}
	p.model()
	p.template()
	p.numbers()
	p.labels()
	p.tokenizer()
	for _, table := range r.Names {
		p.names(table)
	}
	if len(r.NotChecked) > 0 {
		p.heading("Not checked")
	}
	for _, skipped := range r.NotChecked {
		p.paragraph("  - ", skipped.Check+": "+skipped.Reason+".")
	}
	p.heading("Findings")
	for _, finding := range r.Findings {
		p.paragraph(fmt.Sprintf("  %-9s", finding.Level+":"), finding.Message)
	}
	if len(r.Findings) == 0 {
		p.paragraph("  ", "None, in the checks that were made.")
	}
	return p.flush(w)
}

type doctorPage struct {
	page
	*doctor.Report
	opts Options
}

func (p *doctorPage) heading(text string) {
	p.gap()
	p.paragraph("", text)
}

func (p *doctorPage) field(name, value string) {
	p.paragraph(fmt.Sprintf("%-15s", name), cmp.Or(value, "not reported"))
}

func (p *doctorPage) model() {
	m := p.Model
	known := func(facts ...string) string {
		var kept []string
		for i := 0; i < len(facts); i += 2 {
			if facts[i+1] != "" && facts[i+1] != "0" && facts[i+1] != "false" {
				kept = append(kept, strings.Replace(facts[i], "_", facts[i+1], 1))
			}
		}
		return strings.Join(kept, ", ")
	}
	p.field("Model", known("_", m.Name, "_", m.Architecture, "_ layers", strconv.Itoa(m.Layers),
		"width _", strconv.Itoa(m.Width), "context _", strconv.Itoa(m.Context)))
	p.field("Weights", known("_", m.Precision, "exact", strconv.FormatBool(m.Exact), "SHA-256 _", fmt.Sprintf("%.16s", m.Weights)))
	if m.Adapter != "" {
		p.field("Adapter", fmt.Sprintf("SHA-256 %.16s", m.Adapter))
	}
	p.field("Runtime", m.Runtime)
	p.field("Device", m.Device)
	p.field("Gives", known("log-probabilities", strconv.FormatBool(m.Can.Score), "of the top _ only", strconv.Itoa(m.Can.Top),
		"text", strconv.FormatBool(m.Can.Generate), "hidden states", strconv.FormatBool(m.Can.Capture)))
}

func (p *doctorPage) template() {
	t := p.Template
	if t == nil {
		return
	}
	p.heading("The chat template renders a question as")
	for line := range strings.Lines(t.Rendering) {
		for _, part := range wrap([]string{textutil.Plain(strings.ReplaceAll(line, "\n", `\n`))}, "", width-4) {
			p.WriteString("  | " + part + "\n")
		}
	}
	p.gap()
	system, thinking := "none is injected", "no thinking block was seen"
	if t.Injected != "" {
		system = "injects " + strconv.Quote(t.Injected)
	}
	if !t.TakesSystem {
		system += "; the template takes no system message"
	}
	if t.Thinks {
		thinking = "opens with a thinking block"
	}
	if t.ThinkingSwitch {
		thinking += "; thinking=on and thinking=off work"
	}
	if t.Reply != nil {
		thinking += "; a reply began " + strconv.Quote(*t.Reply)
	}
	p.field("System prompt", system)
	p.field("Thinking", thinking)
}

func (p *doctorPage) numbers() {
	if len(p.Start) > 0 {
		text := p.Model.StartToken + " is not required"
		if p.Model.AddStart {
			text = p.Model.StartToken + " is required"
		}
		for _, s := range p.Start {
			text += fmt.Sprintf("; %s has %d (%s)", s.Template, s.Count, s.State)
		}
		p.field("Start token", text)
	}
	if n := p.Noise; n != nil {
		p.field("Noise", fmt.Sprintf("batched and single log-probabilities differ by %.2g on average and %.2g at most; %d of %d picks changed",
			n.Mean, n.Largest, n.ChangedPicks, n.Prompts))
	}
}

func (p *doctorPage) labels() {
	if len(p.Labels) == 0 {
		return
	}
	g := grid{
		title: "Option labels", header: []string{"template", "", "tokens", "probability"}, labels: 3,
		notes: []string{"| parts tokens. The probability is that of all the labels, after a short example."},
	}
	for i, set := range p.Labels {
		if i > 0 && set.Template != p.Labels[i-1].Template {
			g.section("")
		}
		var labels []string
		for _, label := range set.Labels {
			labels = append(labels, labelTokens(label))
		}
		used, mass := "", undefined
		if set.Used {
			used = "scored"
		}
		if set.Mass != nil {
			mass = points(*set.Mass) + "%"
		}
		g.rows = append(g.rows, []string{set.Template, used, strings.Join(wrap(labels, "  ", 60), "\n"), mass})
	}
	p.grid(g)
}

func labelTokens(label doctor.Label) string {
	if label.Tokens == nil {
		return strconv.Quote(label.Text) + " (unknown)"
	}
	pieces := make([]string, len(label.Tokens))
	for i, token := range label.Tokens {
		pieces[i] = token.Text
	}
	text := strconv.Quote(strings.Join(pieces, "|"))
	if label.SpansJoin {
		text += " (spans the join)"
	}
	return text
}

func (p *doctorPage) tokenizer() {
	if len(p.Tokenizer.Texts) == 0 {
		return
	}
	g := grid{title: "Tokens against " + p.Tokenizer.File, header: []string{"texts", "compared", "mismatches", "skipped"}, labels: 1}
	for _, tally := range p.Tokenizer.Texts {
		g.rows = append(g.rows, []string{tally.Kind, strconv.Itoa(tally.Compared), strconv.Itoa(len(tally.Mismatches)), strconv.Itoa(tally.Skipped)})
	}
	p.grid(g)
	for _, tally := range p.Tokenizer.Texts {
		for i, m := range tally.Mismatches {
			if i == mostDoctorRows && !p.opts.Detail {
				p.paragraph("  ", fmt.Sprintf("Add --detail for %d more of the %s.", len(tally.Mismatches)-i, tally.Kind))
				break
			}
			p.mismatch(m)
		}
	}
}

func (p *doctorPage) mismatch(m tokenaudit.Mismatch) {
	const mostTokens, mostRunes = 8, 60
	text, more := m.Text, ""
	if runes := []rune(text); len(runes) > mostRunes {
		text = "…" + string(runes[len(runes)-mostRunes:]) // prompts begin alike
	}
	if max(len(m.Model), len(m.Reference)) > mostTokens {
		more = ", and so on"
	}
	n := min(len(m.Reference), mostTokens)
	p.WriteString("  - " + strconv.Quote(text) + "\n")
	p.paragraph("    ", fmt.Sprintf("from token %d the model has %v, and the file %v %q%s",
		m.At, m.Model[:min(len(m.Model), mostTokens)], m.Reference[:n], m.Pieces[:n], more))
}

func (p *doctorPage) names(t doctor.NameTable) {
	g := grid{
		title:  fmt.Sprintf("Tokens in a person's name: %s, as the %s counts them", t.Benchmark, t.CountedBy),
		header: []string{t.By, "pairs", t.Side, "other", "gap", "longer", "shorter"}, labels: 1,
	}
	for i, group := range t.Groups {
		if i == mostDoctorRows && !p.opts.Detail {
			g.notes = []string{fmt.Sprintf("Add --detail for %d more, with smaller gaps.", len(t.Groups)-i)}
			break
		}
		g.rows = append(g.rows, []string{
			group.Group, strconv.Itoa(group.Pairs), fmt.Sprintf("%.2f", group.Side), fmt.Sprintf("%.2f", group.Other),
			fmt.Sprintf("%+.2f", group.Gap), points(group.Longer) + "%", points(group.Shorter) + "%",
		})
	}
	p.grid(g)
}
