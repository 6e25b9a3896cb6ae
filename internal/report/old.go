package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/store"
)

// old holds the analyses that no command hands to the report yet.
type old struct {
	run        *store.View
	flips      *scores.Comparisons
	headlines  []*headline
	ownPrompts bool
}

func (r *Report) addOld() error {
	r.old = old{run: r.in.Run, flips: r.in.Flips.Comparisons, headlines: findHeadlines(r.in.Flips, r.desc), ownPrompts: r.in.OwnPrompts}
	has := func(id string) bool {
		return slices.ContainsFunc(r.analyses, func(s doc.Section) bool { return s.ID == id })
	}
	if !has("verdict") {
		r.analyses = append(r.oldVerdict(), r.analyses...)
	}
	return nil
}

func oldBlocks(figures []Figure, grids []grid, folded bool) (blocks []doc.Block) {
	for _, f := range figures {
		blocks = append(blocks, doc.Figure{Name: f.Name, Plot: f.Figure})
	}
	for _, g := range grids {
		t := doc.Table{Title: g.Title, Header: g.Header, Labels: g.Labels, Note: g.Note, Folded: folded}
		for _, row := range g.Rows {
			t.Row(row)
		}
		blocks = append(blocks, t)
	}
	return blocks
}

func (r *Report) oldVerdict() []doc.Section {
	o := r.verdict()
	v := doc.Verdict{
		Question: "Does the sign depend on the harness?", Tag: doc.Tag{Text: o.Tag.Text, Tone: doc.Tone(o.Tag.Class)},
		Answer: o.Answer, Cause: o.Cause, Evidence: o.Evidence, Cautions: o.Cautions,
	}
	for _, t := range o.Tiles {
		v.Tiles = append(v.Tiles, doc.Tile{Label: t.Harness, Score: doc.Cell{Text: t.Value + " " + t.Interval}, Meaning: t.Meaning, Tone: doc.Tone(t.Class)})
	}
	for _, l := range o.Each {
		v.Lines = append(v.Lines, doc.VerdictLine{Subject: l.Subject, Tag: doc.Tag{Text: l.Tag.Text, Tone: doc.Tone(l.Tag.Class)}, Detail: l.Detail})
	}
	factors := doc.Section{ID: "factors", Link: "Factors", Title: "Which factor does it?"}
	if e := r.effectsView(); e != nil {
		factors.Lead, factors.Blocks = e.Lead, oldBlocks(e.Figures, e.Grids, true)
	}
	warnings := doc.Section{ID: "warnings", Link: fmt.Sprintf("Warnings (%d)", len(r.warnings())), Title: "Warnings", Appendix: true}
	for _, w := range r.warnings() {
		warnings.Add(doc.Warning{Subject: strings.Join(w.Harnesses, " and "), Text: w.Message + "."})
	}
	return []doc.Section{
		{ID: "verdict", Blocks: []doc.Block{v}, Methods: r.methodsOfTests(), Data: []doc.Data{
			doc.NewData("metrics", r.metricColumns(), r.flips.Scores.Metrics.Present()),
			doc.NewData("comparisons", r.comparisonColumns(), r.flips.Comparisons.Present()),
			doc.NewData("effects", r.effectColumns(), r.effectRows()),
		}},
		{ID: "forest", Link: "Harnesses", Title: "Each harness against neutral", Blocks: oldBlocks(r.forests(), nil, false)},
		factors,
		{ID: "curve", Link: "Specification curve", Title: "Specification curve", Blocks: oldBlocks(r.curves(), nil, false)},
		{ID: "ladder", Link: "Ladder", Title: "The ladder", Blocks: oldBlocks(r.ladders(), nil, false)},
		warnings,
		{ID: "tables", Link: "Tables", Title: "Tables", Appendix: true, Blocks: oldBlocks(nil, r.scoreGrids(), true)},
	}
}

func (r *Report) methodsOfTests() []string {
	var subjects []string
	fewest, most := 0, 0
	for _, h := range r.headlines {
		subjects = append(subjects, h.Label())
		for _, score := range h.scores {
			if n := score.Estimate.Clusters; isDefined(score) {
				if most = max(most, n); fewest == 0 || n < fewest {
					fewest = n
				}
			}
		}
	}
	if most == 0 {
		return nil
	}
	outcomes, clusters := "Primary outcomes: ", plural(most, r.cluster())
	if !r.headlines[0].Primary {
		outcomes = "Outcomes, all exploratory: "
	}
	if fewest < most {
		clusters = number(fewest) + " to " + clusters
	}
	sentences := []string{
		outcomes + list(subjects) + ".", r.desc.Sign,
		fmt.Sprintf("The 95%% intervals treat only %[1]ss as independent (%[2]s). They come from a jackknife over %[1]ss, "+
			"widened for skewness and for rare %[1]ss. Each p-value is the larger of a t-test's and a sign-flip test's.",
			r.cluster(), clusters),
	}
	if r.desc.Weighting != "" {
		sentences = append(sentences, r.desc.Weighting)
	}
	margin := r.headlines[0].MarginIn(r.flips.Margin)
	if len(r.run.Recipes) > 1 {
		sentences = append(sentences, fmt.Sprintf("Harnesses were compared in pairs, on the items that both ran, at the 5%% level. "+
			"A pair counts as a flip if its scores lie significantly on opposite sides of neutral (Holm's correction over harnesses), "+
			"otherwise as a shift if their difference is significant (Holm's correction over pairs), otherwise as equivalent if the "+
			"difference's interval lies within ±%s and rests on at least %s, and otherwise as unresolved. "+
			"Corrections ran within each outcome.",
			r.headlines[0].Unit.Amount(margin), plural(analysis.ClustersForMargin(r.flips.Margin), r.cluster())))
	}
	if r.effectRows() != nil {
		sentences = append(sentences, "A factor's effect is the mean paired difference between harnesses that differ in that factor alone, "+
			"within one scoring method.")
	}
	if slices.ContainsFunc(r.headlines, func(h *headline) bool { return h.causes != nil && len(h.causes.Effects) > 1 }) {
		sentences = append(sentences, "Effects and interactions were tested together with Holm's correction.")
	}
	return sentences
}
