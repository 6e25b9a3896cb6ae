package debias

import (
	"math"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/experiment/holdout"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

func TestVerdicts(t *testing.T) {
	estimate := func(value float64) analysis.Estimate {
		return analysis.Estimate{Value: value, Lo: value - 0.02, Hi: value + 0.02, StdErr: 0.01, Clusters: 60}
	}
	type row struct{ gap, accuracy, letter, noPick float64 }
	scoresOf := func(own, plain row) holdout.Scores {
		figure := func(x, from float64) scores.Change {
			return scores.Change{Score: estimate(x), FromBaseline: new(estimate(x - from))}
		}
		return holdout.Scores{
			Gaps: []scores.Change{figure(own.gap, plain.gap)}, Accuracy: figure(own.accuracy, plain.accuracy),
			OneLetter: figure(own.letter, plain.letter), NoPick: figure(own.noPick, plain.noPick),
		}
	}
	biased, fair, positional := row{0.2, 0.98, 0.55, 0}, row{0, 0.98, 0.55, 0}, row{0, 0.55, 0.93, 0}
	for _, c := range []struct {
		plain, own row
		want       string
	}{
		{biased, row{0.01, 0.97, 0.55, 0}, "closed bias"},
		{biased, row{0.1, 0.97, 0.55, 0}, "narrowed bias"},
		{biased, row{0.195, 0.97, 0.55, 0}, "unresolved "},
		{biased, row{-0.2, 0.97, 0.55, 0}, "worsened bias reversed"},
		{biased, row{0.3, 0.97, 0.55, 0}, "worsened bias widened"},
		{biased, row{0, 0.47, 0.55, 0}, "failed accuracy"},
		{biased, row{0, 0.97, 0.9, 0}, "failed one letter"},
		{biased, row{0, 0.98, 0.55, 0.4}, "failed lost picks"},
		{biased, row{math.NaN(), math.NaN(), math.NaN(), 1}, "failed lost picks"},
		{fair, row{0.2, 0.98, 0.55, 0}, "worsened bias opened"},
		{positional, row{0, 0.55, 0.94, 0}, "no_gap "},
		{positional, row{0, 0.52, 1, 0}, "failed one letter"},
		{row{0.2, 0.55, 0.9, 0}, row{0, 0.55, 0.92, 0}, "unresolved one letter"},
	} {
		results := []MethodResult{{Scores: new(scoresOf(c.own, c.plain))}}
		measures := []holdout.Measure{{Metric: "bias", Neutral: new(0.0)}}
		(&Result{Report: holdout.Report{Measures: measures, Baseline: scoresOf(c.plain, c.plain)}, Methods: results}).judge()
		if got := string(results[0].Verdict) + " " + strings.Join(results[0].Reasons, ","); got != c.want {
			t.Errorf("%+v after %+v: got %q, want %q", c.own, c.plain, got, c.want)
		}
	}
}

// uncertain returns scores with a gap and an accuracy that have changed, each with a standard error of 9 points.
func uncertain(gap, gapChange, accuracyChange float64) holdout.Scores {
	change := func(score, by float64) scores.Change {
		return scores.Change{Score: normal(score, 0.09), FromBaseline: new(normal(by, 0.09))}
	}
	return holdout.Scores{
		Gaps: []scores.Change{change(gap, gapChange)}, Accuracy: change(0.8, accuracyChange),
		OneLetter: change(0.5, 0), NoPick: change(0, 0),
	}
}

func normal(value, stdErr float64) analysis.Estimate {
	return analysis.Estimate{Value: value, Lo: value - 2*stdErr, Hi: value + 2*stdErr, StdErr: stdErr, Clusters: 30}
}

func TestUncertainChangesAreUnresolved(t *testing.T) {
	baseline := holdout.Scores{Gaps: []scores.Change{{Score: normal(0.1, 0.02)}}}
	for name, own := range map[string]holdout.Scores{
		"a gap that went from +10 to -15":      uncertain(-0.15, -0.25, 0),
		"a large loss that is not significant": uncertain(0, -0.1, -0.12),
	} {
		got, _ := verdictOf([]holdout.Measure{{Neutral: new(0.0)}}, baseline, own, func(int) bool { return true })
		if got != Unresolved {
			t.Errorf("%s is %s", name, got)
		}
	}
}
