package htmlreport

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/measure"
	"github.com/fairprobe/fairprobe/internal/plots"
	"github.com/fairprobe/fairprobe/internal/report"
)

// A vocabulary is a benchmark's Words, with those that it lacks filled in.
type vocabulary struct{ title, source, below, above string }

func (r *Report) vocabulary() vocabulary {
	w := r.desc.Words
	return vocabulary{cmp.Or(w.Title, r.desc.Name), w.Source, cmp.Or(w.Below, "below neutral"), cmp.Or(w.Above, "above neutral")}
}

func (r *Report) axis(s measure.Subject) plots.Axis {
	axis := plainAxis(s)
	axis.Below, axis.Above = r.desc.Words.Sides(s.Metric)
	return axis
}

func plainAxis(s measure.Subject) plots.Axis {
	return plots.Axis{Neutral: s.Neutral, Unscaled: s.Unit != ""}
}

func (r *Report) meaning(s measure.Subject, side plots.Side) string {
	below, above := r.desc.Words.Sides(s.Metric)
	return map[plots.Side]string{plots.Above: above, plots.Below: below, plots.Unclear: "not told apart from neutral"}[side]
}

func (r *Report) cluster() string {
	if r.desc.Cluster == "template" { // which would be mistaken for the factor
		return "question template"
	}
	return cmp.Or(r.desc.Cluster, "cluster")
}

func scoreText(s measure.Subject, e analysis.Estimate) string {
	return plainAxis(s).Interval(e, plainAxis(s).Signed())
}

// resultText is scoreText for a score that may be withheld or absent.
func resultText(s measure.Score) string {
	switch {
	case s.Absent:
		return "no probabilities"
	case !s.Valid():
		return string(measure.Invalid)
	}
	return scoreText(s.Subject, s.Estimate)
}

func changeText(s measure.Subject, e analysis.Estimate) string {
	return plainAxis(s).Interval(e, true)
}

func differenceText(e analysis.Estimate) string { return plots.Interval(e, true) }

// pText shows a p-value as "= 0.012" or "< 0.001".
func pText(p *float64) string { return report.P(p, "= ") }

func pCell(p *float64) string { return report.P(p, "") }

func number(n int) string { return humanize.Comma(int64(n)) }

// plural reads like "1 harness" or "1,024 harnesses".
func plural(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return number(n) + " " + noun
}

// list reads like "a, b and c".
func list(words []string) string { return english.WordSeries(words, "and") }

func appendNew[T comparable](all []T, one T) []T {
	if slices.Contains(all, one) {
		return all
	}
	return append(all, one)
}

func countIf[T any](all []T, test func(T) bool) int {
	n := 0
	for _, one := range all {
		if test(one) {
			n++
		}
	}
	return n
}

func countOf[T comparable](all []T, wanted T) int {
	return countIf(all, func(one T) bool { return one == wanted })
}
