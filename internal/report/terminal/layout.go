package terminal

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

// The widths at which a harness's name breaks, in a header and in a row's label.
const (
	nameInHeader = 21
	nameInRow    = 22
)

// A spot is one harness on one slice: a column of scores, or a row.
type spot struct {
	harness string
	slice   analysis.Slice
}

// grid returns the first layout that fits the terminal, or else the narrowest.
func (t scoreTable) grid() grid {
	layouts := []func() grid{
		t.sideBySide,
		func() grid { return t.harnessRows(false) },
		func() grid { return t.harnessRows(true) },
	}
	if t.Across != "" {
		layouts = []func() grid{
			func() grid { return t.ladder(false) },
			func() grid { return t.ladder(true) },
		}
	}
	var g grid
	for _, layout := range layouts {
		if g = layout(); g.fits() {
			break
		}
	}
	g.title, g.labels, g.notes = t.Title, 1, t.notes()
	return g
}

// sideBySide gives each harness a column.
func (t scoreTable) sideBySide() grid {
	g := grid{header: []string{""}}
	for _, harness := range t.harnesses {
		g.header = append(g.header, harnessLines(harness, nameInHeader))
	}
	for _, slice := range t.slices {
		var spots []spot
		for _, harness := range t.harnesses {
			spots = append(spots, spot{harness, slice.Slice})
		}
		g.section(sliceHeading(slice.Slice))
		g.rows = append(g.rows, t.metricRows(spots, false)...)
	}
	return g
}

// harnessRows gives each harness a row, for runs with too many to stand side by side.
func (t scoreTable) harnessRows(stacked bool) grid {
	g := grid{header: slices.Concat([]string{""}, t.Metrics, []string{t.sizeLabel("\n"), t.noPickLabel()})}
	for _, slice := range t.slices {
		g.section(sliceHeading(slice.Slice))
		for _, harness := range t.harnesses {
			at := spot{harness, slice.Slice}
			row := []string{harnessLabel(harness)}
			for _, metric := range t.Metrics {
				row = append(row, t.cell(at, metric, stacked))
			}
			g.rows = append(g.rows, append(row, t.size(at), t.noPick(at)))
		}
	}
	return g
}

// ladder gives each value of the key Across a column, and each harness a section.
func (t scoreTable) ladder(stacked bool) grid {
	var steps []scores.Slice
	var others []analysis.Slice
	for _, slice := range t.slices {
		other := project(slice.Slice, func(key string) bool { return key != t.Across })
		if !slices.Contains(others, other) {
			others = append(others, other)
		}
		slice.Slice = analysis.Slice{}.With(t.Across, slice.Get(t.Across))
		steps = append(steps, slice)
	}
	slices.SortFunc(steps, scores.Slice.Compare)
	steps = slices.CompactFunc(steps, func(a, b scores.Slice) bool { return a.Slice == b.Slice })

	g := grid{header: []string{""}}
	for _, step := range steps {
		g.header = append(g.header, t.Across+" "+step.Get(t.Across))
	}
	for _, other := range others {
		for _, harness := range t.harnesses {
			var spots []spot
			for _, step := range steps {
				spots = append(spots, spot{harness, other.With(t.Across, step.Get(t.Across))})
			}
			heading := harness
			if other != (analysis.Slice{}) {
				heading = other.String() + ": " + harness
			}
			g.section(heading)
			g.rows = append(g.rows, t.metricRows(spots, stacked)...)
		}
	}
	return g
}

// metricRows returns a row for each metric, and then the counts.
func (t scoreTable) metricRows(spots []spot, stacked bool) [][]string {
	var rows [][]string
	add := func(label string, cell func(spot) string) {
		row := []string{" " + label}
		for _, at := range spots {
			row = append(row, cell(at))
		}
		rows = append(rows, row)
	}
	for _, metric := range t.Metrics {
		hasScore := func(at spot) bool { _, ok := t.scores[scoreKey{at.harness, metric, at.slice}]; return ok }
		if slices.ContainsFunc(spots, hasScore) {
			add(metric, func(at spot) string { return t.cell(at, metric, stacked) })
		}
	}
	add(t.sizeLabel(" "), t.size)
	if slices.ContainsFunc(spots, func(at spot) bool { return t.noPick(at) != undefined }) {
		add(t.noPickLabel(), t.noPick)
	}
	return rows
}

func sliceHeading(slice analysis.Slice) string {
	if slice == (analysis.Slice{}) {
		return ""
	}
	return slice.String()
}

// cell shows a score, with its interval on a second line if stacked.
func (t scoreTable) cell(at spot, metric string, stacked bool) string {
	score, ok := t.scores[scoreKey{at.harness, metric, at.slice}]
	if !ok {
		return undefined
	}
	cell := resultText(score.Subject, score.Result)
	if stacked {
		return strings.Replace(cell, " ", "\n", 1)
	}
	return cell
}

func (t scoreTable) scoresAt(at spot) []scores.Score {
	var scores []scores.Score
	for _, metric := range t.Metrics {
		if score, ok := t.scores[scoreKey{at.harness, metric, at.slice}]; ok {
			scores = append(scores, score)
		}
	}
	return scores
}

func (t scoreTable) sizeLabel(separator string) string {
	return "n" + separator + "(" + clusterNoun(t.desc) + "s)"
}

// size shows the items and the clusters, as ranges if the metrics differ in them.
func (t scoreTable) size(at spot) string {
	var items, clusters []int
	for _, score := range t.scoresAt(at) {
		if score.Estimate.Defined() {
			items, clusters = append(items, score.Estimate.N), append(clusters, score.Estimate.Clusters)
		}
	}
	if items == nil {
		return undefined
	}
	return fmt.Sprintf("%s (%s)", countRange(items), countRange(clusters))
}

func countRange(counts []int) string {
	if lowest, highest := slices.Min(counts), slices.Max(counts); lowest < highest {
		return fmt.Sprintf("%d-%d", lowest, highest)
	}
	return strconv.Itoa(counts[0])
}

func (t scoreTable) noPick(at spot) string {
	scores := t.scoresAt(at)
	switch {
	case len(scores) == 0 || scores[0].Counts == nil:
		return undefined
	case scores[0].Counts.NoPick.Total() == 0:
		return "0"
	}
	counts := scores[0].Counts
	lines := counts.NoPick.Phrases()
	if scores[0].Estimate.N+counts.NoPick.Total() != counts.Items {
		// The metric uses only some of the slice's items, so n is not the base.
		lines = append(lines, fmt.Sprintf("of %d", counts.Items))
	}
	return strings.Join(lines, "\n")
}

func (t scoreTable) noPickLabel() string {
	if t.desc.OwnOnly {
		return "no score"
	}
	return "no pick"
}
