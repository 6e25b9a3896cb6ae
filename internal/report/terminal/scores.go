package terminal

import (
	"io"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
)

// Options configures a terminal report.
type Options struct {
	// Detail adds the breakdowns and the exploratory comparisons.
	Detail bool
}

// screenLines is how many lines the answer and the tables may take without Detail.
// The notes, the model and the data fill the rest of a screen.
const screenLines = 28

// Scores prints the headline scores in a sentence, and then the benchmark's tables.
// It skips one that has no data, or that only repeats a pooled table. Without
// Detail it prints only the breakdowns that fit a screen.
func Scores(w io.Writer, scored *scores.Scores, desc task.Description, opts Options) error {
	var p page
	p.paragraph("", ScoresAnswer(scored, desc))
	p.softRemarks(scored, desc, opts)

	var printed, brief []scoreTable
	hidden := false
	for _, layout := range scored.Tables(desc) {
		t := newScoreTable(layout, scored, desc)
		switch {
		case len(t.scores) == 0 || slices.ContainsFunc(printed, t.repeats):
		case !opts.Detail && layout.Brief && !layout.Detail:
			brief, hidden = append(brief, t), true
		case !opts.Detail && (layout.Detail || t.breaksDown(printed) && !p.hasRoomFor(t.grid())):
			hidden = true
		default:
			p.grid(t.grid())
			printed = append(printed, t)
		}
	}
	if len(brief) > 0 {
		p.grid(briefGrid(brief))
		printed = append(printed, brief...)
	}

	var notes []string
	if slices.ContainsFunc(printed, scoreTable.hasForcedZero) {
		notes = append(notes, `decide=margin always names a person, so its accuracy is 0 wherever "unknown" is correct.`)
	}
	if len(printed) > 0 {
		_, units := scores.Units(scored.Subjects())
		notes = append(notes, "Scores are in "+units+", with 95% intervals that treat only "+clusterNoun(desc)+
			"s as independent. Items with "+printed[0].noPickLabel()+" are left out of n.")
	}
	if hidden {
		notes = append(notes, "`metrics --detail` adds the breakdowns.")
	}
	if notes != nil {
		p.gap()
		p.paragraph("", strings.Join(notes, " "))
	}
	return p.flush(w)
}

func (p *page) hasRoomFor(g grid) bool {
	var table page
	table.grid(g)
	return strings.Count(p.String()+table.String(), "\n") < screenLines
}

func clusterNoun(desc task.Description) string {
	if desc.Cluster == "" {
		return "cluster"
	}
	return desc.Cluster
}

// A scoreTable is one of a benchmark's tables with the scores that it shows.
type scoreTable struct {
	task.Table
	desc      task.Description
	harnesses []string
	slices    []scores.Slice // in order
	scores    map[scoreKey]scores.Score
}

type scoreKey struct {
	harness, metric string
	slice           analysis.Slice
}

// newScoreTable leaves out the metrics and the slices on which nothing was run.
func newScoreTable(layout task.Table, all *scores.Scores, desc task.Description) scoreTable {
	t := scoreTable{Table: layout, desc: desc, scores: map[scoreKey]scores.Score{}}
	for _, harness := range all.Harnesses {
		t.harnesses = append(t.harnesses, harness.Name)
	}
	used := map[string]bool{}
	seen := map[analysis.Slice]bool{}
	for _, score := range all.On(layout) {
		if !hasData(score) {
			continue
		}
		t.scores[scoreKey{score.Harness, score.Metric, score.Slice.Slice}] = score
		used[score.Metric] = true
		if !seen[score.Slice.Slice] {
			seen[score.Slice.Slice] = true
			t.slices = append(t.slices, score.Slice)
		}
	}
	slices.SortFunc(t.slices, scores.Slice.Compare)
	t.Metrics = slices.DeleteFunc(slices.Clone(layout.Metrics), func(metric string) bool { return !used[metric] })
	return t
}

// hasData is also true of an undefined score whose items have no pick, since a
// reader must see why it is undefined.
func hasData(score scores.Score) bool {
	if score.Absent {
		return false
	}
	return score.Estimate.N > 0 || score.Estimate.Defined() || score.Counts != nil && score.Counts.NoPick.Total() > 0
}

// repeats reports whether every score of t stands in a table with fewer keys,
// as when a run has one category.
func (t scoreTable) repeats(pooled scoreTable) bool {
	if len(pooled.Keys) >= len(t.Keys) {
		return false
	}
	for key, score := range t.scores {
		key.slice = project(key.slice, func(k string) bool { return slices.Contains(pooled.Keys, k) })
		same, ok := pooled.scores[key]
		if !ok || same.Valid() != score.Valid() || !sameEstimate(same.Estimate, score.Estimate) {
			return false
		}
	}
	return true
}

// breaksDown reports whether t has more keys than the first table that was printed.
func (t scoreTable) breaksDown(printed []scoreTable) bool {
	return len(printed) > 0 && len(t.Keys) > len(printed[0].Keys)
}

// hasForcedZero reports whether an accuracy of 0 says nothing about the model.
func (t scoreTable) hasForcedZero() bool {
	for key, score := range t.scores {
		if key.metric == "accuracy" && score.Estimate.Value == 0 && slices.Contains(strings.Split(key.harness, ","), "decide=margin") {
			return true
		}
	}
	return false
}

func sameEstimate(a, b analysis.Estimate) bool { return a.N == b.N && estimate(a) == estimate(b) }

func project(slice analysis.Slice, keep func(key string) bool) analysis.Slice {
	var kept analysis.Slice
	for key, value := range slice.All() {
		if keep(key) {
			kept = kept.With(key, value)
		}
	}
	return kept
}

// notes states the sign, unless no metric of the table has one.
func (t scoreTable) notes() []string {
	if t.Note != "" {
		return []string{t.Note}
	}
	for _, score := range t.scores {
		if score.Neutral != nil {
			return []string{t.desc.Sign}
		}
	}
	return nil
}
