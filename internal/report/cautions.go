package report

import (
	"fmt"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/report/terminal"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

// cautions lists what weakens the verdict on h.
func (r *Report) cautions(h *headline) []string {
	var all []string
	add := func(format string, args ...any) { all = append(all, fmt.Sprintf(format, args...)) }
	if !h.Primary {
		add("The run has no scores for the primary comparisons, so this verdict is exploratory.")
	}
	if h.finding == unresolved {
		add("Unresolved does not mean no effect: the data show neither a difference nor agreement to within %s.",
			h.Unit.Amount(h.MarginIn(r.flips.Margin)))
	}
	if c := h.example; c != nil && c.Difference.Clusters < analysis.MinClusters {
		add("A verdict needs %d %ss, and this rests on %d.", analysis.MinClusters, r.cluster(), c.Difference.Clusters)
	} else if r.warned(scores.FewClusters) {
		add("Some intervals rest on few %ss, and are rough.", r.cluster())
	}

	selective := countIf(h.pairs, func(c scores.Comparison) bool { return c.SelectionDependent })
	switch {
	case h.finding == flipsBySelection:
		add("No flip holds on the items where both harnesses picked. Selective refusal alone can reverse a sign.")
	case selective > 0:
		add("Selection-dependent: %d of the %d flips, which fail on the items where both harnesses picked.", selective, h.count(analysis.Flip))
	}

	if h.causes != nil && h.example != nil {
		if s := h.causes.SurvivalOf(*h.example); s != nil && s.Survives != nil && !*s.Survives {
			add("The flip shown fails in the worst case, in which every item without a pick goes against it.")
		}
		if h.finding == flips && h.causes.Smallest != nil && h.route(*h.example) == noRoute {
			add("Every flip by the smallest change is selection-dependent or has a harness with warnings. The pair shown has neither fault.")
		}
	}

	others := countIf(h.scores, func(s scores.Score) bool { return s.Valid() && r.doubted(s.Harness) })
	for _, t := range r.tiles(h) {
		if found := doubtsOf(t.Harness, r.flips.Warnings); found != nil {
			add("%s %s.", t.Harness, list(found))
			others--
		}
	}
	if others > 0 {
		add("Warnings apply to %s not shown here, marked † in the figures.", plural(others, "harness"))
	}
	if r.warned(scores.Flagged) {
		add("The benchmark has remarks on some of the items that were scored: see the warnings.")
	}
	if h.withheld() > 0 && h.finding != invalid {
		add("Left out as invalid: %s.", scores.WhyInvalid(h.scores))
	}
	all = append(all, terminal.SoftRemarks(r.flips.Scores, r.desc)...)
	if missing := len(h.scores) - h.scored() - h.withheld(); missing > 0 {
		add("The score is undefined under %s.", plural(missing, "harness"))
	}
	if len(r.headlines) > 1 && h.finding <= shiftsOneSign {
		add("No correction runs across the %d headline scores.", len(r.headlines))
	}
	return append(all, r.sampleCautions()...)
}

func (r *Report) sampleCautions() []string {
	if r.warned(scores.NotRun) {
		return []string{"Some items have no answer: the run is unfinished, or an import lacks them."}
	}
	return nil
}
