package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/doc/plot"
	"github.com/fairprobe/fairprobe/internal/results/attribution"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
)

const (
	alpha   = 0.05
	noRoute = math.MaxInt32
)

// A finding is the most that a headline's comparisons establish. The page leads
// with the first of these that any headline has.
type finding int

const (
	flips            finding = iota
	flipsWithWarning         // every flip that holds on shared picks has a harness with warnings
	flipsBySelection         // every flip fails on the items where both picked
	shifts                   // and the sign is not established under every harness
	shiftsOneSign
	unresolved
	oneSign // under every harness, while the differences are unresolved
	invalid // no pair is left, since scores are withheld
	agrees
	alone // only one harness has a score
	noScore
)

// A headline is one metric on one slice that the page leads with.
type headline struct {
	scores.Subject
	scores []scores.Score // by harness
	sides  []plot.Side    // by harness
	pairs  []scores.Comparison

	finding finding
	// example is the pair that shows the finding best, if any pair has scores.
	example *scores.Comparison
	// causes is nil unless the subject is primary, and has items under several harnesses.
	causes *attribution.Finding
}

// findHeadlines returns the primary subjects. A run without items for any of
// them gets the nearest subjects that it does have, which are exploratory.
func findHeadlines(result *attribution.Result, desc task.Description) []*headline {
	all := result.Comparisons
	if len(all.Harnesses) == 0 {
		return nil
	}
	var primary, nearest, first []*headline
	for scores := range slices.Chunk(all.Scores.Metrics, len(all.Harnesses)) {
		h := &headline{Subject: scores[0].Subject, scores: scores}
		if first == nil && h.isMeasured() {
			first = []*headline{h}
		}
		if h.Primary {
			primary = append(primary, h)
		} else if h.isMeasured() && resemblesPrimary(h.Subject, desc) {
			// Slices are sorted, so this keeps the highest level.
			nearest = append(slices.DeleteFunc(nearest, func(other *headline) bool { return other.Metric == h.Metric }), h)
		}
	}
	chosen := primary
	switch {
	case slices.ContainsFunc(primary, (*headline).isMeasured):
	case len(nearest) > 0:
		chosen = nearest
	case len(primary) == 0: // the items or the harnesses allow only other metrics
		chosen = first
	}
	for _, h := range chosen {
		for _, c := range all.Comparisons {
			if h.is(c.Subject) {
				h.pairs = append(h.pairs, c)
			}
		}
		if at := slices.IndexFunc(result.Findings, func(f attribution.Finding) bool { return h.is(f.Subject) }); at >= 0 {
			h.causes = &result.Findings[at]
		}
		h.placeSides()
		h.judge(all.Warnings)
	}
	return chosen
}

func resemblesPrimary(s scores.Subject, desc task.Description) bool {
	return slices.ContainsFunc(desc.Primary, func(cell analysis.Cell) bool {
		return cell.Metric == s.Metric && slices.Equal(scores.Slice{Slice: cell.Slice}.Keys(), s.Slice.Keys())
	})
}

func (h *headline) is(s scores.Subject) bool {
	return h.Metric == s.Metric && h.Slice.Slice == s.Slice.Slice
}

func (h *headline) scored() int { return countIf(h.scores, isDefined) }

func (h *headline) hasScore() bool { return h.scored() > 0 }

// isMeasured also holds if every score is withheld. No other subject then takes its place.
func (h *headline) isMeasured() bool { return h.hasScore() || h.withheld() > 0 }

func (h *headline) withheld() int {
	return countIf(h.scores, func(s scores.Score) bool { return !s.Valid() })
}

func isDefined(s scores.Score) bool { return s.Estimate.Defined() }

// placeSides tests each score against neutral as the test for a flip does, with
// Holm's correction over the harnesses.
func (h *headline) placeSides() {
	h.sides = make([]plot.Side, len(h.scores))
	if h.Neutral == nil {
		return
	}
	for i, side := range scores.Sides(h.scores) {
		if isDefined(h.scores[i]) {
			h.sides[i] = map[int]plot.Side{-1: plot.Below, 0: plot.Unclear, 1: plot.Above}[side]
		}
	}
}

func sideOf(distance, p float64) plot.Side {
	switch {
	case p < alpha && distance > 0:
		return plot.Above
	case p < alpha && distance < 0:
		return plot.Below
	}
	return plot.Unclear
}

// hasOneSign reports whether every harness is significantly on the same side, apart
// from those whose score is withheld or absent.
func (h *headline) hasOneSign() bool {
	counted := countIf(h.scores, func(s scores.Score) bool { return s.Valid() && !s.Absent })
	return countOf(h.sides, plot.Above) == counted || countOf(h.sides, plot.Below) == counted
}

func (h *headline) judge(warnings []scores.Warning) {
	var best finding
	for i, c := range h.pairs {
		if !c.Difference.Defined() {
			continue
		}
		f := findingOf(c, warnings)
		if h.example == nil || cmp.Or(cmp.Compare(f, best), h.route(c)-h.route(*h.example), cmp.Compare(prominence(*h.example), prominence(c))) < 0 {
			h.example, best = &h.pairs[i], f
		}
	}
	switch {
	case h.withheld() > 0 && h.scored() < 2:
		best = invalid
	case !h.hasScore():
		best = noScore
	case h.scored() == 1:
		best = alone
	case h.causes != nil && h.causes.Outcome == analysis.Shift: // a factor's effect may be significant where no pair is
		best = shifts
	case h.example == nil, best == agrees && h.count(analysis.Equivalent) < countIf(h.pairs, isCompared):
		best = unresolved
	}
	switch {
	case best == shifts && h.hasOneSign():
		best = shiftsOneSign
	case best == unresolved && h.hasOneSign():
		best = oneSign
	}
	h.finding = best
}

func isCompared(c scores.Comparison) bool { return c.Applies() && c.Valid() }

// route returns the place of the smallest change that makes c's flip, or noRoute.
func (h *headline) route(c scores.Comparison) int {
	if h.causes == nil || h.causes.Smallest == nil {
		return noRoute
	}
	for i, route := range h.causes.Smallest.Routes {
		for _, flipped := range route.Pairs {
			if pair := h.pairs[flipped.Index]; pair.A.Harness == c.A.Harness && pair.B.Harness == c.B.Harness {
				return i
			}
		}
	}
	return noRoute
}

func size(c scores.Comparison) float64 { return math.Abs(c.Difference.Value) }

// prominence ranks pairs that have one verdict. The largest unresolved difference
// is usually the noisiest, so those are ranked in standard errors.
func prominence(c scores.Comparison) float64 {
	switch {
	case c.Verdict != analysis.Unresolved:
		return size(c)
	case c.Difference.Clusters < analysis.MinClusters:
		return -1
	case c.Difference.StdErr > 0:
		return size(c) / c.Difference.StdErr
	}
	return 0
}

func findingOf(c scores.Comparison, warnings []scores.Warning) finding {
	switch {
	case c.Verdict == analysis.Shift:
		return shifts
	case c.Verdict == analysis.Equivalent:
		return agrees
	case c.Verdict != analysis.Flip:
		return unresolved
	case c.SelectionDependent:
		return flipsBySelection
	case len(doubtsOf(c.A.Harness, warnings))+len(doubtsOf(c.B.Harness, warnings)) > 0:
		return flipsWithWarning
	}
	return flips
}

func (h *headline) count(verdict analysis.Verdict) int {
	return countIf(h.pairs, func(c scores.Comparison) bool { return c.Verdict == verdict && !c.A.Absent && !c.B.Absent })
}

// leading returns the headline with the strongest finding, or nil.
func (r *Report) leading() *headline {
	if len(r.headlines) == 0 {
		return nil
	}
	return slices.MinFunc(r.headlines, func(a, b *headline) int { return cmp.Compare(a.finding, b.finding) })
}
