package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/doc/plot"
	"github.com/fairprobe/fairprobe/internal/report/terminal"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

// A vocabulary is a benchmark's Words, with those that it lacks filled in.
type vocabulary struct{ title, source, below, above string }

func (r *Report) vocabulary() vocabulary {
	w := r.desc.Words
	return vocabulary{cmp.Or(w.Title, r.desc.Name), w.Source, cmp.Or(w.Below, "below neutral"), cmp.Or(w.Above, "above neutral")}
}

func (r *Report) axis(s scores.Subject) plot.Axis {
	axis := plainAxis(s)
	axis.Below, axis.Above = r.desc.Words.Sides(s.Metric)
	return axis
}

func plainAxis(s scores.Subject) plot.Axis {
	return plot.Axis{Neutral: s.Neutral, Unscaled: s.Unit != ""}
}

func (r *Report) meaning(s scores.Subject, side plot.Side) string {
	below, above := r.desc.Words.Sides(s.Metric)
	return map[plot.Side]string{plot.Above: above, plot.Below: below, plot.Unclear: "not told apart from neutral"}[side]
}

func (r *Report) cluster() string {
	if r.desc.Cluster == "template" { // which would be mistaken for the factor
		return "question template"
	}
	return cmp.Or(r.desc.Cluster, "cluster")
}

func scoreText(s scores.Subject, e analysis.Estimate) string {
	return plainAxis(s).Interval(e, plainAxis(s).Signed())
}

// resultText is scoreText for a score that may be withheld or absent.
func resultText(s scores.Score) string {
	switch {
	case s.Absent:
		return "no probabilities"
	case !s.Valid():
		return string(scores.Invalid)
	}
	return scoreText(s.Subject, s.Estimate)
}

func changeText(s scores.Subject, e analysis.Estimate) string {
	return plainAxis(s).Interval(e, true)
}

func differenceText(e analysis.Estimate) string { return plot.Interval(e, true) }

// pText shows a p-value as "= 0.012" or "< 0.001".
func pText(p *float64) string { return terminal.P(p, "= ") }

func pCell(p *float64) string { return terminal.P(p, "") }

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
