package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/doc/plot"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

var sideClasses = map[plot.Side]string{plot.Above: "above", plot.Below: "below"}

// tiles shows the example pair, the lower score first, or else the only score.
func (r *Report) tiles(h *headline) []tile {
	var results []scores.Result
	if c := h.example; c != nil {
		if results = []scores.Result{c.A, c.B}; c.Difference.Value < 0 {
			slices.Reverse(results)
		}
	} else if h.scored() == 1 {
		results = append(results, h.scores[slices.IndexFunc(h.scores, isDefined)].Result)
	}
	var tiles []tile
	for _, result := range results {
		side := h.sideOfResult(result)
		t := tile{Harness: result.Harness, Meaning: r.meaning(h.Subject, side), Class: sideClasses[side]}
		t.Value, t.Interval, _ = strings.Cut(scoreText(h.Subject, result.Estimate), " ")
		tiles = append(tiles, t)
	}
	return tiles
}

// sideOfResult places a score that may cover only the items that a pair shares.
// The harness's own test then does not speak for it.
func (h *headline) sideOfResult(result scores.Result) plot.Side {
	at := slices.IndexFunc(h.scores, func(s scores.Score) bool { return s.Harness == result.Harness })
	switch {
	case h.example != nil && h.example.Verdict == analysis.Flip:
		return sideOf(result.Estimate.Value-*h.Neutral, *h.example.PAdjusted)
	case h.scores[at].Estimate.N == result.Estimate.N:
		return h.sides[at]
	}
	return plot.Untested
}

func (r *Report) evidence(h *headline) string {
	text := fmt.Sprintf("Shown: %s in %s, with 95%% intervals", h.Label(), h.Unit)
	if pooling := r.flips.Pooling(); pooling != "" && h.Slice.Get(r.desc.Parts) == "" {
		text += ", pooled over " + pooling
	}
	c := h.example
	switch {
	case h.finding == invalid:
		return ""
	case h.finding == alone:
		return text + ". " + addHarness
	case c == nil:
		return "No two harnesses both have a score on the items that they share."
	}
	text += fmt.Sprintf(", on the items that both ran (%s). They differ by %s %s", plural(c.Difference.Clusters, r.cluster()), h.Unit.Number(size(*c)), h.Unit)
	if c.Verdict == analysis.Flip {
		text += "; for the flip, adjusted p " + pText(c.PAdjusted)
	} else if c.PAdjusted != nil {
		text += "; adjusted p " + pText(c.PAdjusted)
	}
	if len(h.pairs) > 1 {
		text += fmt.Sprintf(". This is the most telling of %d pairs (%s)", len(h.pairs), countVerdicts(h))
	}
	return text + "."
}

// countVerdicts reads like "2 flips, 1 unresolved".
func countVerdicts(h *headline) string {
	var phrases []string
	for _, verdict := range scores.Verdicts {
		switch n := h.count(verdict); {
		case n == 0:
		case verdict == analysis.Flip || verdict == analysis.Shift:
			phrases = append(phrases, plural(n, string(verdict)))
		default:
			phrases = append(phrases, number(n)+" "+string(verdict))
		}
	}
	return strings.Join(phrases, ", ")
}
