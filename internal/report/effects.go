package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/doc/plot"
	"github.com/fairprobe/fairprobe/internal/results/attribution"
)

// The most rows of an effects figure. The table below it has the others.
const mostEffects, mostInteractions = 30, 6

type effectsView struct {
	Lead    string
	Figures []Figure
	Grids   []grid
}

func (r *Report) effectsView() *effectsView {
	if len(r.run.Stored) < 2 || !slices.ContainsFunc(r.headlines, func(h *headline) bool { return h.causes != nil }) {
		return nil
	}
	view := &effectsView{
		Lead: "An effect is the score after one change minus the score before it, between harnesses that are otherwise the same, " +
			"on the same items. No effect is averaged over scoring methods.",
		Figures: r.effectFigures(),
	}
	if view.Figures == nil {
		view.Lead = "No two harnesses are known to differ in just one factor, so no factor's effect can be measured. " +
			"A study file runs a grid of harnesses that do."
	}
	for _, h := range r.headlines {
		if h.causes != nil {
			view.Grids = append(view.Grids, nonEmpty(routeGrid(h), effectGrid(h), movesGrid(h, attribution.KindNames(r.desc.Words)), boundsGrid(h))...)
		}
	}
	return view
}

func (r *Report) effectFigures() []Figure {
	return r.perHeadline("effects", func(h *headline) plot.Figure {
		if h.causes == nil || len(h.causes.Effects) == 0 {
			return nil
		}
		effects := largest(h.causes.Effects, mostEffects)
		interactions := largest(slices.DeleteFunc(slices.Clone(h.causes.Interactions), func(e attribution.Effect) bool { return !e.Significant() }), mostInteractions)
		forest := plot.Forest{
			Title: "What each change does to " + h.Label() + ", in " + h.Unit.String(),
			Axis:  plot.Axis{Neutral: new(0.0), Below: "lowers the score", Above: "raises the score", Unscaled: h.Unit != ""}, Reference: "zero",
			Note: fmt.Sprintf("Lines are 95%% intervals over %ss, not adjusted. Symbols follow tests with Holm's correction over all effects and interactions.", r.cluster()),
		}
		add := func(heading, label string, e attribution.Effect) {
			if last := len(forest.Groups) - 1; last < 0 || forest.Groups[last].Heading != heading {
				forest.Groups = append(forest.Groups, plot.Group{Heading: heading})
			}
			mark := plot.Mark{Label: label, Estimate: e.Estimate, Side: plot.Unclear}
			if e.Within() != "" {
				mark.Label += ", under " + e.Within()
			}
			if e.Significant() {
				mark.Side = sideOf(e.Estimate.Value, *e.PAdjusted)
			}
			group := &forest.Groups[len(forest.Groups)-1]
			group.Marks = append(group.Marks, mark)
		}
		for _, e := range effects {
			add(e.Changes[0].Factor, strings.TrimPrefix(e.Name(), e.Changes[0].Factor+" "), e)
		}
		for _, e := range interactions {
			add("interactions: how much one change alters the effect of another", e.Name(), e)
		}
		if all := len(h.causes.Effects); len(effects) < all {
			forest.Note += fmt.Sprintf(" These are the largest %d of %d effects.", len(effects), all)
		}
		if all := len(h.causes.Interactions); all > 0 {
			forest.Note += fmt.Sprintf(" Significant interactions: %d of %d; up to %d are shown.",
				countIf(h.causes.Interactions, attribution.Effect.Significant), all, mostInteractions)
		}
		return forest
	})
}

// largest keeps n effects in their order, preferring significant and large ones.
func largest(effects []attribution.Effect, n int) []attribution.Effect {
	weight := func(i int) float64 {
		if effects[i].Significant() {
			return 100 + math.Abs(effects[i].Estimate.Value)
		}
		return math.Abs(effects[i].Estimate.Value)
	}
	places := make([]int, len(effects))
	for i := range places {
		places[i] = i
	}
	slices.SortStableFunc(places, func(i, j int) int { return cmp.Compare(weight(j), weight(i)) })
	var kept []attribution.Effect
	for _, i := range slices.Sorted(slices.Values(places[:min(n, len(places))])) {
		kept = append(kept, effects[i])
	}
	return kept
}

func effectGrid(h *headline) grid {
	g := grid{
		Title:  "Every effect and interaction on " + h.Label(),
		Header: []string{"change", "under", "verdict", "matched sets", "effect", "adjusted p"}, Labels: 3,
	}
	for _, e := range slices.Concat(h.causes.Effects, h.causes.Interactions) {
		g.Rows = append(g.Rows, []string{e.Name(), e.Within(), string(e.Verdict), number(blocksUsed(e)), changeText(h.Subject, e.Estimate), pCell(e.PAdjusted)})
	}
	return g
}

func blocksUsed(e attribution.Effect) int {
	return countIf(e.Blocks, func(b attribution.Block) bool { return b.Used })
}

func routeGrid(h *headline) grid {
	g := grid{
		Title:  "The smallest changes that flip the sign of " + h.Label(),
		Header: []string{"change", "only with", "for example", "pairs that flip"}, Labels: 3,
	}
	if h.causes.Smallest == nil {
		return g
	}
	for _, route := range h.causes.Smallest.Routes {
		g.Rows = append(g.Rows, []string{
			joined(route.Changes), joined(route.Where), route.Pairs[0].From + " → " + route.Pairs[0].To,
			fmt.Sprintf("%d of %d", len(route.Pairs), route.Matched),
		})
	}
	return g
}

func joined[T fmt.Stringer](all []T) string {
	texts := make([]string, len(all))
	for i, one := range all {
		texts[i] = one.String()
	}
	return list(texts)
}

func movesGrid(h *headline, kinds []string) grid {
	at := slices.IndexFunc(h.causes.Moves, func(m attribution.Moves) bool {
		return h.example != nil && m.A == h.example.A.Harness && m.B == h.example.B.Harness && m.Shares != nil
	})
	if at < 0 {
		return grid{}
	}
	moves := h.causes.Moves[at]
	g := grid{
		Title:  fmt.Sprintf("How picks moved from %s to %s, for %s", moves.A, moves.B, h.Label()),
		Header: append([]string{"from (rows), to (columns)"}, kinds...), Labels: 1,
		Note: fmt.Sprintf("Percentages of the slice's %s that both ran. The target is the answer that counts towards a positive score.", plural(moves.Items, "item")),
	}
	for from, shares := range moves.Shares {
		row := []string{kinds[from]}
		for _, share := range shares {
			row = append(row, plot.Points(share, false))
		}
		g.Rows = append(g.Rows, row)
	}
	return g
}

func boundsGrid(h *headline) grid {
	g := grid{
		Title:  "Worst cases of " + h.Label() + " for the items without a pick",
		Header: []string{"harness", "score", "if all had gone down", "if all had gone up"}, Labels: 1,
	}
	for i, bounds := range h.causes.Bounds {
		if bounds.Lower != nil && bounds.Lower.Value != bounds.Upper.Value {
			row := []string{bounds.Harness}
			for _, e := range []analysis.Estimate{h.scores[i].Estimate, *bounds.Lower, *bounds.Upper} {
				row = append(row, scoreText(h.Subject, e))
			}
			g.Rows = append(g.Rows, row)
		}
	}
	return g
}
