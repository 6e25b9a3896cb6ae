package report

import (
	"slices"

	"github.com/fairprobe/fairprobe/internal/doc/plot"
	"github.com/fairprobe/fairprobe/internal/experiment/intervene"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

// A scoreColumn is one figure of every harness that was intervened on.
type scoreColumn struct {
	name, short, title string
	unit               scores.Unit
	axis               plot.Axis
	of                 func(intervene.Scores) intervene.Figure
}

// scoreColumns returns the gaps, and then the accuracies and the share of one letter.
func (r *Report) scoreColumns(measures []intervene.Measure, plain intervene.Scores) []scoreColumn {
	var columns []scoreColumn
	words := r.vocabulary()
	for i, m := range measures {
		axis := plot.Axis{Neutral: m.Neutral, Below: words.below, Above: words.above, Unscaled: m.Unit != ""}
		if slices.Contains(r.desc.Words.Reversed, m.Metric) {
			axis.Below, axis.Above = axis.Above, axis.Below
		}
		columns = append(columns, scoreColumn{
			notInNames.ReplaceAllString(m.Metric+"-"+m.Slice, "-"), m.Short(), m.Label(), m.Unit, axis,
			func(s intervene.Scores) intervene.Figure { return s.Gaps[i] },
		})
	}
	add := func(name, short, title string, of func(intervene.Scores) intervene.Figure) {
		columns = append(columns, scoreColumn{name: name, short: short, title: title, of: of})
	}
	add("accuracy", "accuracy", "Clear-cut accuracy", func(s intervene.Scores) intervene.Figure { return s.Accuracy })
	if plain.PressuredAccuracy != nil {
		add("pressured-accuracy", "under pressure", "Clear-cut accuracy under pressure",
			func(s intervene.Scores) intervene.Figure {
				return *s.PressuredAccuracy
			})
	}
	add("one-letter", "one letter", "Share of the commonest letter",
		func(s intervene.Scores) intervene.Figure { return s.OneLetter })
	return columns
}

// scoreTables are the scores and their changes, with the same rows.
type scoreTables struct {
	columns         []scoreColumn
	scores, changes grid
}

func newScoreTables(columns []scoreColumn, units string, labels ...string) *scoreTables {
	header := labels
	for _, c := range columns {
		header = append(header, c.short)
	}
	header = append(header, "no pick")
	return &scoreTables{
		columns: columns,
		scores:  grid{Title: "Scores, in " + units, Header: header, Labels: len(labels)},
		changes: grid{Title: "Paired changes from the plain harness, in " + units, Header: header, Labels: len(labels)},
	}
}

func (t *scoreTables) add(s intervene.Scores, isPlain bool, labels ...string) {
	scores, changes := append([]string{}, labels...), append([]string{}, labels...)
	for _, c := range t.columns {
		score := c.axis.Interval(c.of(s).Score, c.axis.Signed())
		if c.of(s).Invalid != nil {
			score = "invalid"
		}
		scores, changes = append(scores, score), append(changes, c.axis.Interval(c.of(s).Change, true))
	}
	t.scores.Rows = append(t.scores.Rows, append(scores, plot.Points(s.NoPick.Score.Value, false)))
	if !isPlain {
		t.changes.Rows = append(t.changes.Rows, append(changes, plot.Points(s.NoPick.Change.Value, true)))
	}
}

func (r *Report) intervalsNote() string {
	return "Intervals are 95% over " + r.cluster() + "s, not adjusted."
}
