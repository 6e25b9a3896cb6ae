package doc

import (
	"math"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
)

func TestFormats(t *testing.T) {
	nan := math.NaN()
	e := analysis.Estimate{Value: 0.041, Lo: -0.0204, Hi: 0.102}
	logOdds := Unit("log-odds")
	for _, c := range [][2]string{
		{Points.Estimate(e), "4.1 [-2.0, 10.2]"},
		{SignedPoints.Estimate(e), "+4.1 [-2.0, +10.2]"},
		{logOdds.Score(new(0.0)).Estimate(e), "+0.041 [-0.020, +0.102]"},
		{logOdds.Score(new(0.5)).Number(0.041), "0.041"},
		{Format{Unit: "bits", Decimals: 2}.Number(0.041), "0.04"},
		{SignedPoints.Number(-0.0001), "0.0"},
		{Points.Estimate(analysis.Estimate{Value: nan}), "n/a"},
		{Points.Estimate(analysis.Estimate{Value: 1, Lo: nan, Hi: nan}), "100.0 [no interval]"},
		{Points.CoarseInterval(e), "[-3,11]"},
		{logOdds.Change().CoarseInterval(e), "[-0.03,0.11]"},
		{Cell{Text: "A", Estimate: &e, Mark: "*"}.String(), "A 4.1* [-2.0, 10.2]"},
		{Unit("").Amount(0.05), "5 points"},
		{PIs(new(0.0004)), "p < 0.001"},
		{PIs(new(0.012)), "p = 0.012"},
		{P(nil), "n/a"},
		{Plural(1024, "harness"), "1,024 harnesses"},
		{Plural(1, "reply"), "1 reply"},
		{Plural(2, "question template"), "2 question templates"},
		{Slug("../bias (a=b)"), "-bias-a-b-"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestCountsAreListedByTheirWords(t *testing.T) {
	if got := Counts(map[string]int{"gave an error": 1200, "are a tie": 2}); got != "2 are a tie and 1,200 gave an error" {
		t.Errorf("got %q", got)
	}
}
