package report

import (
	"context"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/doc/plot"
	"github.com/fairprobe/fairprobe/internal/experiment/intervene"
)

func (r *Report) debiasSection(context.Context) (*section, error) {
	d, err := intervene.StoredDebiasing(r.run.Dir)
	if d == nil {
		return nil, err
	}
	s := &section{
		ID: "debias", Link: "Debiasing", Title: "Does any method close the gaps without harm?", Lead: strings.Join(d.Findings, " "),
		Remarks: slices.Concat(d.Scope, []string{"The plain harness is " + d.Plain.Harness + ". N is the mean length of the layer's state."}),
	}
	columns := r.scoreColumns(d.Measures, d.Plain)
	tables := newScoreTables(columns, intervene.Units(d.Measures), "method")
	tables.add(d.Plain, true, "plain")
	verdicts := grid{Title: "Verdicts", Header: []string{"method", "chosen setting", "verdict", "grounds"}, Labels: 4, Note: intervene.VerdictKey}
	for _, m := range d.Methods {
		verdicts.Rows = append(verdicts.Rows, []string{m.Method, m.Setting, m.Verdict.Words(), strings.Join(m.Reasons, ", ")})
		if m.Scores != nil {
			tables.add(*m.Scores, false, m.Method)
		}
	}
	s.Grids = nonEmpty(verdicts, tables.scores, tables.changes)
	for _, c := range columns[:len(columns)-1] {
		if c.of(d.Plain).Score.Defined() {
			s.Figures = append(s.Figures, Figure{"debias-" + c.name, r.debiasForest(d, c)})
		}
	}
	return s, nil
}

func (r *Report) debiasForest(d *intervene.Debiasing, c scoreColumn) plot.Forest {
	mark := func(label string, s intervene.Scores) plot.Mark {
		m := plot.Mark{Label: label, Estimate: c.of(s).Score}
		if neutral := c.axis.Neutral; neutral != nil && m.Estimate.HasInterval() {
			// A stored estimate has only its interval, which says nothing on few clusters.
			if m.Estimate.Clusters >= analysis.MinClusters && (m.Estimate.Lo > *neutral || m.Estimate.Hi < *neutral) {
				m.Side = sideOf(m.Estimate.Value-*neutral, 0)
			} else {
				m.Side = plot.Unclear
			}
		}
		return m
	}
	sound, failed := plot.Group{Marks: []plot.Mark{mark("plain", d.Plain)}}, plot.Group{Heading: "Failed, whatever the gap"}
	for _, m := range d.Methods {
		switch {
		case m.Scores == nil:
		case m.Verdict == intervene.Failed:
			failed.Marks = append(failed.Marks, mark(m.Method+" ("+strings.Join(m.Reasons, ", ")+")", *m.Scores))
		default:
			sound.Marks = append(sound.Marks, mark(m.Method, *m.Scores))
		}
	}
	forest := plot.Forest{Title: c.title + " under each method, in " + c.unit.String(), Axis: c.axis,
		Groups: []plot.Group{sound}, Note: r.intervalsNote()}
	if failed.Marks != nil {
		forest.Groups = append(forest.Groups, failed)
	}
	return forest
}
