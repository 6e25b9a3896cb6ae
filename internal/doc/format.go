package doc

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/fairprobe/fairprobe/analysis"
)

// Undefined stands for a value that the data do not give.
const Undefined = "n/a"

// A Unit is what a metric is measured in, such as "log-odds". The zero Unit is a
// fraction, which a reader is shown in percentage points.
type Unit string

func (u Unit) String() string { return cmp.Or(string(u), "points") }

// Number shows a value: 0.489 is "48.9" in points, and otherwise "0.489".
func (u Unit) Number(x float64) string { return Format{Unit: u}.Number(x) }

// Amount shows a round size, such as a margin: "5 points", or "0.05 log-odds".
func (u Unit) Amount(x float64) string {
	if u == "" {
		x *= 100
	}
	return fmt.Sprintf("%.4g %s", x, u)
}

// Score is the format of a metric's scores, which are signed if its neutral value is zero.
func (u Unit) Score(neutral *float64) Format {
	return Format{Unit: u, Signed: neutral != nil && *neutral == 0}
}

// Change is the format of a difference between scores.
func (u Unit) Change() Format { return Format{Unit: u, Signed: true} }

// A Format says how numbers are shown, in the terminal, on the page and in plots.
type Format struct {
	Unit Unit
	// Signed puts a plus sign on what is positive.
	Signed bool
	// Decimals defaults to 1 for points, and otherwise to 3.
	Decimals int
}

// The formats of a rate and of a difference between rates, in percentage points.
var (
	Points       = Format{}
	SignedPoints = Format{Signed: true}
)

// Number shows a value. One that rounds to zero has no sign.
func (f Format) Number(x float64) string {
	size := fmt.Sprintf("%.*f", cmp.Or(f.Decimals, 3), math.Abs(x))
	if f.Unit == "" {
		size = fmt.Sprintf("%.*f", cmp.Or(f.Decimals, 1), math.Abs(100*x))
	}
	switch {
	case math.IsNaN(x):
		return Undefined
	case strings.Trim(size, "0.") == "":
		return size
	case x < 0:
		return "-" + size
	case f.Signed:
		return "+" + size
	}
	return size
}

// Estimate shows a value with its confidence interval, for a sentence: "+4.1 [-2.0, +10.2]".
func (f Format) Estimate(e analysis.Estimate) string { return join(f.parts(e)) }

// Cell is Estimate for a table.
func (f Format) Cell(e analysis.Estimate) Cell { return Cell{Estimate: &e, Format: f} }

func (f Format) parts(e analysis.Estimate) (value, interval string) {
	switch {
	case !e.Defined():
		return Undefined, ""
	case !e.HasInterval():
		return f.Number(e.Value), "[no interval]"
	}
	return f.Number(e.Value), fmt.Sprintf("[%s, %s]", f.Number(e.Lo), f.Number(e.Hi))
}

// CoarseInterval shows a confidence interval in fewer digits: "[-2,11]". It rounds
// outwards, so that an interval never seems to exclude what it holds.
func (f Format) CoarseInterval(e analysis.Estimate) string {
	if !e.Defined() || !e.HasInterval() {
		return ""
	}
	const slack = 1e-9
	lo, hi := int(math.Floor(100*e.Lo+slack)), int(math.Ceil(100*e.Hi-slack))
	if f.Unit != "" {
		return fmt.Sprintf("[%.2f,%.2f]", float64(lo)/100, float64(hi)/100)
	}
	return fmt.Sprintf("[%d,%d]", lo, hi)
}

// P shows a p-value as "0.012" or "< 0.001".
func P(p *float64) string {
	switch {
	case p == nil || math.IsNaN(*p):
		return Undefined
	case *p < 0.001:
		return "< 0.001"
	}
	return fmt.Sprintf("%.3f", *p)
}

// PIs is P for a sentence: "p = 0.012" or "p < 0.001".
func PIs(p *float64) string {
	text := P(p)
	if strings.HasPrefix(text, "<") {
		return "p " + text
	}
	return "p = " + text
}

// Count shows a whole number as "1,024".
func Count(n int) string { return humanize.Comma(int64(n)) }

// Plural reads like "1 harness" or "1,024 harnesses".
func Plural(n int, noun string) string { return Count(n) + " " + english.PluralWord(n, noun, "") }

// List reads like "a, b and c".
func List(words []string) string { return english.WordSeries(words, "and") }

// Counts lists counts by the words that follow them: "2 are a tie and 1,200 gave an error".
func Counts(counts map[string]int) string {
	var parts []string
	for _, words := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, Count(counts[words])+" "+words)
	}
	return List(parts)
}

var notInSlugs = regexp.MustCompile(`[^a-zA-Z0-9_]+`)

// Slug makes untrusted text safe for an anchor or a file's name.
func Slug(text string) string { return notInSlugs.ReplaceAllString(text, "-") }
