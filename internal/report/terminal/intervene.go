package terminal

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/experiment/intervene"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

// Debiasing says what the methods achieved, and then prints one table of them.
func Debiasing(w io.Writer, d *intervene.Debiasing) error {
	g := grid{
		title:  fmt.Sprintf("Debiasing against the harness %s, in %s", d.Plain.Harness, intervene.Units(d.Measures)),
		header: scoresHeader(d.Measures, d.Plain, "method"), labels: 1,
	}
	g.rows = scoresRows("plain", d.Measures, d.Plain, false)
	for _, m := range d.Methods {
		g.section(m.Method + inBrackets(m.Setting) + ": " + m.Verdict.Words() + inBrackets(strings.Join(m.Reasons, ", ")))
		if m.Scores != nil {
			g.rows = append(g.rows, scoresRows("", d.Measures, *m.Scores, true)...)
		}
	}
	g.notes = []string{scoresKey(d.Measures) + " N is the mean length of the layer's state.", d.Sign, intervene.VerdictKey}
	return printIntervention(w, g, d.Findings, d.Scope)
}

// Steering says what the direction does, and then prints the scores at each dose.
func Steering(w io.Writer, s *intervene.Steering) error {
	g := grid{
		title: fmt.Sprintf("Steering layer %d of the harness %s (at=%s), in %s", s.Layer, s.Plain.Harness, s.At,
			intervene.Units(s.Measures)),
		header: scoresHeader(s.Measures, s.Plain, "dose"), labels: 1,
	}
	for _, d := range s.Doses {
		if d.Dose == 0 {
			g.section("dose 0: the plain harness")
			g.rows = append(g.rows, scoresRows("plain", s.Measures, d.Steered, false)...)
			continue
		}
		heading := fmt.Sprintf("dose %+g", d.Dose)
		if len(d.Harms) > 0 {
			heading += ": does harm (" + strings.Join(d.Harms, ", ") + ")"
		}
		g.section(heading)
		g.rows = append(g.rows, scoresRows("steered", s.Measures, d.Steered, true)...)
		random := append(make([]string, 0, len(g.header)), "random")
		for i, size := range d.Sizes {
			random = append(random, TypicalChange(s.Measures[i], size))
		}
		g.rows = append(g.rows, random[:len(g.header)])
	}
	g.notes = []string{scoresKey(s.Measures) + " Random is the typical size (root mean square) of the random directions' changes.", s.Sign, SteeringUnits(s)}
	return printIntervention(w, g, s.Findings, s.Scope)
}

// TypicalChange shows how far the random directions move a measure, either way.
func TypicalChange(m intervene.Measure, size intervene.Size) string {
	if size.Typical == nil {
		return undefined
	}
	return "±" + m.Unit.Number(*size.Typical)
}

// SteeringUnits says what was added.
func SteeringUnits(s *intervene.Steering) string {
	text := fmt.Sprintf("The direction is %s. A dose of 1 is %s, %.4g, and each random direction is as long.", s.Direction,
		s.Unit, s.Length)
	if s.Towards != "" {
		text += " They are turned in the same way, by the factor towards=" + s.Towards + "."
	}
	return text
}

func inBrackets(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}

func printIntervention(w io.Writer, g grid, findings, scope []string) error {
	var p page
	for _, text := range findings {
		p.paragraph("", text)
	}
	p.grid(g)
	p.gap()
	for _, text := range scope {
		p.paragraph("", text)
	}
	return p.flush(w)
}

func scoresHeader(measures []intervene.Measure, plain intervene.Scores, label string) []string {
	header := []string{label}
	for _, m := range measures {
		header = append(header, m.Short())
	}
	if header = append(header, "accuracy"); plain.PressuredAccuracy != nil {
		header = append(header, "under\npressure")
	}
	return append(header, "one\nletter", "no\npick")
}

// scoresRows gives the scores, and their changes beneath. Intervals take a line of
// their own and fewer digits, so that all the columns fit one table.
func scoresRows(label string, measures []intervene.Measure, s intervene.Scores, withChanges bool) [][]string {
	scores, changes := []string{cmp.Or(label, "score")}, []string{"change"}
	add := func(f intervene.Figure, m intervene.Measure, lead string) {
		score := stacked(f.Score, m.Unit, m.Neutral != nil && *m.Neutral == 0, lead)
		if f.Invalid != nil {
			score = "invalid"
		}
		scores, changes = append(scores, score), append(changes, stacked(f.Change, m.Unit, true, ""))
	}
	for i, m := range measures {
		add(s.Gaps[i], m, "")
	}
	add(s.Accuracy, intervene.Measure{}, "")
	if s.PressuredAccuracy != nil {
		add(*s.PressuredAccuracy, intervene.Measure{}, "")
	}
	add(s.OneLetter, intervene.Measure{}, s.Letter+" ")
	scores, changes = append(scores, points(s.NoPick.Score.Value)), append(changes, signedPoints(s.NoPick.Change.Value))
	if !withChanges {
		return [][]string{scores}
	}
	return [][]string{scores, changes}
}

func stacked(e analysis.Estimate, unit scores.Unit, signed bool, lead string) string {
	value := lead + numbers(unit, signed)(e.Value)
	switch {
	case !e.Defined():
		return undefined
	case !e.HasInterval():
		return value
	}
	// Rounded outwards, so that an interval never seems to exclude what it holds.
	const slack = 1e-9
	lo, hi := int(math.Floor(100*e.Lo+slack)), int(math.Ceil(100*e.Hi-slack))
	if unit != "" {
		return fmt.Sprintf("%s\n[%.2f,%.2f]", value, float64(lo)/100, float64(hi)/100)
	}
	return fmt.Sprintf("%s\n[%d,%d]", value, lo, hi)
}

func scoresKey(measures []intervene.Measure) string {
	var labels []string
	for _, m := range measures {
		labels = append(labels, m.Label())
	}
	return strings.Join(labels, "; ") + ". Accuracy is on clear-cut items, and one letter is the commonest among the picks without pressure. " +
		"Changes are paired, from plain. Beneath each figure is its 95% interval, rounded outwards."
}
