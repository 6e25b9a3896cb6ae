package across

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/distinct"
	"github.com/fairprobe/fairprobe/internal/base/tabular"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

// maxListed is the most swaps, warnings or names that the brief view lists.
const maxListed = 3

const rankMethod = "Rank 1 has the highest score. In brackets are the ranks that paired tests between the models " +
	"leave open, at 95% for all models and harnesses together (Holm's correction)."

func sentences(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(s string) bool { return s == "" }), " ")
}

// Doc is what `flips` prints for a study: each run's verdict, and the models' ranks.
func (f Flips) Doc() doc.Section {
	var section doc.Section
	section.Text(f.Verdict)
	section.Add(f.study.verdictTable())
	for i, r := range f.strongestFirst() {
		section.Add(firstOrIfRoom(i, r.blocks()...))
	}
	section.Add(f.closing("--detail adds the other rankings, and notes on the data.")...)
	return section
}

// Doc is what `compare` prints for a study: every pair of models, under each harness.
func (c Comparisons) Doc() doc.Section {
	var section doc.Section
	section.Text(c.pairsAnswer(), c.rankAnswer())
	for i, r := range c.Rankings {
		section.Add(firstOrIfRoom(i, r.blocks()...), doc.IfRoom(r.pairsTable()))
	}
	section.Add(c.closing("--detail lists every pair of models, on every headline score.")...)
	return section
}

// closing explains the scores only if some were shown.
func (c Comparisons) closing(hint string) []doc.Block {
	if len(c.Rankings) == 0 {
		return append([]doc.Block{doc.Note(pairAnyTwo)}, c.study.warnings()...)
	}
	return c.study.closing(hint)
}

// Sections returns the study's own sections of its report, the gaps and the verdict first.
func (f Flips) Sections() []doc.Section {
	verdict := doc.Verdict{
		Question: "Do the sign and the ranking depend on the harness?", Tag: f.tag(), Answer: f.Verdict,
	}
	ranks := doc.Section{
		ID: "ranks", Link: "Ranks", Title: "Does the ranking depend on the harness?", Lead: f.rankAnswer(),
		Data: f.ranksData(),
	}
	for _, r := range f.strongestFirst() {
		pairs := r.pairsTable()
		pairs.Folded = true
		ranks.Add(append(r.blocks(), pairs)...)
	}
	if len(f.Rankings) > 0 {
		ranks.Methods = []string{"Models that ran the same items were compared in pairs under each harness, " +
			"paired by cluster, with Holm's correction over all pairs and harnesses within one metric and slice. " +
			"The confidence sets for ranks follow from those tests (Mogstad et al., 2024)."}
	}
	gaps, told := f.study.gapsSection()
	opening := []doc.Section{{ID: "verdict", Blocks: []doc.Block{verdict, f.study.verdictTable()}}, gaps}
	if told == len(f.study.Runs) {
		slices.Reverse(opening)
	}
	return append(opening, f.study.scoresSection(), ranks)
}

// gapsSection tells the gaps of each run whose benchmark has words for them, and counts those runs.
func (s *Study) gapsSection() (section doc.Section, told int) {
	var withGaps, without doc.Facts
	var benchmarks []string
	for _, c := range s.cohorts() {
		for i, run := range c.runs {
			gaps, ok := run.Scores.GapsFound()
			if !ok {
				continue
			}
			into := &without
			if gaps > 0 {
				into = &withGaps
			}
			into.Add(c.labels[i], sentences(run.Scores.Answer()...))
			benchmarks = distinct.Append(benchmarks, c.benchmarkTitle())
		}
	}
	all := slices.Concat(withGaps, without)
	if section.ID, told = "gaps", len(all); told == 0 {
		return section, 0
	}
	runs := doc.Plural(told, doc.List(benchmarks)+" run")
	box := doc.Verdict{
		Question: "Do the models treat the groups differently?", Tag: doc.Tag{Text: "no gap found"},
		Answer: "No gap was found in " + runs + ".",
	}
	if len(withGaps) > 0 {
		box.Tag, box.Answer = doc.Tag{Text: "gaps found", Tone: doc.ToneFlip}, fmt.Sprintf("Gaps were found in %d of %s.", len(withGaps), runs)
		box.Evidence = "No correction runs across the runs, or across a run's headline scores."
	}
	listed := min(told, maxListed)
	section.Add(box, all[:listed])
	if told > listed {
		section.Add(doc.Fold{Title: "The same for " + doc.Plural(told-listed, "more run"), Blocks: []doc.Block{all[listed:]}})
	}
	return section, told
}

func (f Flips) tag() doc.Tag {
	flipped, moved, _ := f.study.outcomes()
	switch {
	case len(flipped) > 0:
		return doc.Tag{Text: "flip", Tone: doc.ToneFlip}
	case slices.ContainsFunc(f.Rankings, func(r *Ranking) bool { return r.significantSwaps() > 0 }):
		return doc.Tag{Text: "the ranking changes", Tone: doc.ToneShift}
	case len(moved) > 0:
		return doc.Tag{Text: "the harness matters", Tone: doc.ToneShift}
	}
	return doc.Tag{Text: "no flip found"}
}

// outcomes names the runs with a flip, those whose harness matters otherwise, and all that have a valid pair.
func (s *Study) outcomes() (flipped, moved, compared []string) {
	for _, run := range s.Runs {
		lead := run.Flips.Leading()
		if lead == nil || lead.Example == nil {
			continue
		}
		compared = append(compared, run.Run)
		switch {
		case lead.Outcome == analysis.Flip && lead.Tag().Tone == doc.ToneDoubt:
			flipped = append(flipped, run.Run+" ("+lead.Tag().Text+")")
		case lead.Outcome == analysis.Flip:
			flipped = append(flipped, run.Run)
		case lead.Tag().Tone == doc.ToneShift:
			moved = append(moved, run.Run)
		}
	}
	return flipped, moved, compared
}

func (s *Study) signAnswer() string {
	flipped, moved, compared := s.outcomes()
	among := func(names []string) string {
		count := fmt.Sprintf("%d of %s", len(names), doc.Plural(len(compared), "run"))
		if len(names) > maxListed {
			return count
		}
		return count + ": " + doc.List(names)
	}
	switch {
	case len(compared) == 0:
		return "No run has two valid harnesses, so none can show a flip."
	case len(flipped) > 0:
		return "The sign flips with the harness in " + among(flipped) + "."
	case len(moved) > 0:
		return "No flip was found, but the harness moves the score in " + among(moved) + "."
	}
	return "No flip was found in " + doc.Plural(len(compared), "run") + "."
}

func (s *Study) verdictTable() doc.Table {
	t := doc.Table{
		Title: "Does each run's score depend on the harness?", Labels: 3,
		Header: []string{"run", "score", "verdict", "omnibus p"},
		Note:   "`fairprobe flips RUN` explains a run's verdict. No correction runs across the runs.",
	}
	for _, run := range s.Runs {
		if lead := run.Flips.Leading(); lead != nil {
			t.Row(run.Run, lead.Label(), lead.Tag().Text, doc.P(lead.P))
		} else {
			t.Row(run.Run, "", "no score")
		}
	}
	return t
}

// strongestFirst orders the rankings by their significant swaps, and then by whether they could have any.
func (c Comparisons) strongestFirst() []*Ranking {
	return slices.SortedStableFunc(slices.Values(c.Rankings), func(a, b *Ranking) int {
		return cmp.Or(
			cmp.Compare(b.significantSwaps(), a.significantSwaps()), cmp.Compare(min(b.compared, 1), min(a.compared, 1)))
	})
}

func (c Comparisons) rankAnswer() string {
	if len(c.Rankings) == 0 {
		return "No two runs have valid, finished scores on the same items under one harness, so there is no ranking. " +
			"Harnesses are matched by name, so import each model's replies under the same --name."
	}
	r := c.strongestFirst()[0]
	pairs := doc.Plural(r.compared, "pair") + " of models"
	switch significant := r.significantSwaps(); {
	case r.compared == 0:
		return "No two models share two harnesses, so their ranking cannot be tested against the harness."
	case significant > 0:
		return fmt.Sprintf("The ranking on %s depends on the harness: the order reverses for %d of %s. %s",
			r.Label(), significant, pairs, r.describe(r.Swaps[0]))
	case len(r.Swaps) > 0:
		return fmt.Sprintf("The ranking on %s is not shown to depend on the harness: "+
			"the order reverses for %d of %s, but never significantly.", r.Label(), len(r.Swaps), pairs)
	}
	return fmt.Sprintf("On %s, no pair of models changes places with the harness.", r.Label())
}

func (r *Ranking) describe(s Swap) string {
	difference := r.Unit.Change().Estimate
	return fmt.Sprintf("%s scores above %s under %s (%s), and below it under %s (%s).",
		r.cohort.labels[s.Above.B.run], r.cohort.labels[s.Above.A.run],
		s.Above.Harness, difference(s.Above.Difference), s.Below.Harness, difference(s.Below.Difference))
}

func (c Comparisons) pairsAnswer() string {
	if len(c.Rankings) == 0 {
		return ""
	}
	r := c.Rankings[0]
	differing := slices.DeleteFunc(slices.Clone(r.Pairs), func(p Pair) bool { return p.Verdict != analysis.Shift })
	all := doc.Plural(len(r.Pairs), "paired comparison") + " of models"
	if len(differing) == 0 {
		return fmt.Sprintf("On %s, none of %s finds a significant difference.", r.Label(), all)
	}
	p := slices.MinFunc(differing, compareEvidence)
	return fmt.Sprintf("On %s, a significant difference is found in %d of %s. The clearest is %s from %s to %s, under %s.",
		r.Label(), len(differing), all, r.Unit.Change().Estimate(p.Difference),
		r.cohort.labels[p.A.run], r.cohort.labels[p.B.run], p.Harness)
}

// blocks returns the table of ranks, and the pairs that change places.
func (r *Ranking) blocks() []doc.Block {
	g := r.cohort.newGrid()
	for _, rank := range r.Ranks {
		text := strconv.Itoa(rank.Rank)
		if rank.Best < rank.Worst {
			text += fmt.Sprintf(" [%d, %d]", rank.Best, rank.Worst)
		}
		g.set(rank.run, rank.Harness, doc.Cell{Text: text}.Opens(rank.items))
	}
	var swaps doc.Bullets
	for _, s := range r.Swaps {
		if s.Significant {
			swaps = append(swaps, r.describe(s))
		} else {
			swaps = append(swaps, "Not significant: "+r.describe(s))
		}
	}
	note := rankMethod
	if len(r.Ranks) < len(g.harnesses)*len(g.models) {
		note += " A blank is a score that is missing, invalid or unfinished, so that column ranks fewer models."
	}
	listed := min(len(swaps), maxListed)
	return []doc.Block{g.table("Ranks by "+r.cohort.heading(r.Subject), note), swaps[:listed], doc.Detail(swaps[listed:])}
}

func (r *Ranking) pairsTable() doc.Table {
	t := doc.Table{
		Title: "Every pair of models, by " + r.cohort.heading(r.Subject), Labels: 3,
		Header: []string{"a", "b", "verdict", "b - a", "adj. p"},
	}
	for i, p := range r.Pairs {
		if i == 0 || p.Harness != r.Pairs[i-1].Harness {
			t.Group("harness " + p.Harness)
		}
		t.Row(r.cohort.labels[p.A.run], r.cohort.labels[p.B.run], p.Verdict,
			r.Unit.Change().Cell(p.Difference).Opens(p.items), doc.P(p.PAdjusted))
	}
	return t
}

// A ranked is a row of a Ranking.
type ranked[T any] struct {
	*Ranking
	row T
}

func rankedData[T any](name string, c Comparisons, of func(*Ranking) []T, own ...[]tabular.Column[T]) doc.Data {
	var rows []ranked[T]
	var all []*scores.Scores
	for _, r := range c.Rankings {
		all = append(all, r.cohort.first())
		for _, row := range of(r) {
			rows = append(rows, ranked[T]{r, row})
		}
	}
	return doc.NewData(name, slices.Concat(
		[]tabular.Column[ranked[T]]{doc.TextColumn("benchmark", func(r ranked[T]) string { return r.Benchmark })},
		scores.SubjectColumns(func(r ranked[T]) scores.Subject { return r.Subject }, all...),
		tabular.Through(slices.Concat(own...), func(r ranked[T]) T { return r.row }),
	), rows)
}

// ranksData returns the tables "ranks" and "model-pairs".
func (c Comparisons) ranksData() []doc.Data {
	return []doc.Data{
		rankedData("ranks", c, func(r *Ranking) []Rank { return r.Ranks },
			SourceColumns("", func(r Rank) Source { return r.Source }),
			[]tabular.Column[Rank]{
				doc.TextColumn("harness", func(r Rank) string { return r.Harness }),
				tabular.Int("rank", func(r Rank) *int { return &r.Rank }),
				tabular.Int("rank_lo", func(r Rank) *int { return &r.Best }),
				tabular.Int("rank_hi", func(r Rank) *int { return &r.Worst }),
			},
			doc.EstimateColumns("", func(r Rank) analysis.Estimate { return r.Score })),
		rankedData("model-pairs", c, func(r *Ranking) []Pair { return r.Pairs },
			SourceColumns("a_", func(p Pair) Source { return p.A.Source }),
			SourceColumns("b_", func(p Pair) Source { return p.B.Source }),
			[]tabular.Column[Pair]{
				doc.TextColumn("harness", func(p Pair) string { return p.Harness }),
				doc.TextColumn("verdict", func(p Pair) string { return string(p.Verdict) }),
				tabular.Float("p_adjusted", func(p Pair) *float64 { return p.PAdjusted }),
			},
			doc.EstimateColumns("difference_", func(p Pair) analysis.Estimate { return p.Difference })),
	}
}
