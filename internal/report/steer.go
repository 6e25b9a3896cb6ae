package report

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/doc/plot"
	"github.com/fairprobe/fairprobe/internal/experiment/intervene"
	"github.com/fairprobe/fairprobe/internal/report/terminal"
)

func (r *Report) steerSection(context.Context) (*section, error) {
	s, err := intervene.StoredSteering(r.run.Dir)
	if s == nil {
		return nil, err
	}
	columns := r.scoreColumns(s.Measures, s.Plain)
	tables := newScoreTables(columns, intervene.Units(s.Measures), "dose", "direction", "harm")
	for _, d := range s.Doses {
		if d.Dose == 0 {
			tables.add(d.Steered, true, "0", "none", "")
			continue
		}
		tables.add(d.Steered, false, fmt.Sprintf("%+g", d.Dose), "steered", strings.Join(d.Harms, ", "))
		tables.add(d.Random, false, fmt.Sprintf("%+g", d.Dose), "the first random", strings.Join(d.RandomHarms, ", "))
	}
	return &section{
		ID: "steer", Link: "Steering", Title: "Does steering move the scores more than random directions do?",
		Lead:    strings.Join(s.Findings, " "),
		Figures: []Figure{{"steer", r.doseCurves(s, columns)}}, Grids: nonEmpty(sizeGrid(s), tables.scores, tables.changes),
		Remarks: slices.Concat([]string{terminal.SteeringUnits(s)}, s.Scope),
	}, nil
}

func sizeGrid(s *intervene.Steering) grid {
	g := grid{
		Title:  "The size of each change beside those along random directions, in " + intervene.Units(s.Measures),
		Header: []string{"dose", "score", "change", "typical of random", "largest of random", "p"}, Labels: 2,
		Note: "Typical is the root mean square. p is the chance that one more random direction moves the score as far, either way, uncorrected.",
	}
	for _, d := range s.Doses {
		for i, size := range d.Sizes {
			if m := s.Measures[i]; d.Dose != 0 && size.Typical != nil && size.Largest != nil && size.P != nil {
				g.Rows = append(g.Rows, []string{
					fmt.Sprintf("%+g", d.Dose), m.Short(),
					plot.Axis{Unscaled: m.Unit != ""}.Number(d.Steered.Gaps[i].Change.Value, true),
					terminal.TypicalChange(m, size), m.Unit.Number(*size.Largest), fmt.Sprintf("%.3f", *size.P),
				})
			}
		}
	}
	return g
}

func (r *Report) doseCurves(s *intervene.Steering, columns []scoreColumn) plot.Panels {
	figure := plot.Panels{
		Title:  fmt.Sprintf("Steering layer %d of %s, in %s", s.Layer, s.Plain.Harness, intervene.Units(s.Measures)),
		XTitle: "dose", Note: r.intervalsNote(),
	}
	doses, per := wholeDoses(s.Doses)
	if per > 1 {
		figure.XTitle = fmt.Sprintf("dose × %g", per)
	}
	for _, c := range columns {
		steered, random := plot.Series{Name: "the direction", Look: 0}, plot.Series{Name: "the first random direction", Look: 3}
		for _, d := range s.Doses {
			steered.Estimates, random.Estimates = append(steered.Estimates, c.of(d.Steered).Score), append(random.Estimates, c.of(d.Random).Score)
		}
		if slices.ContainsFunc(steered.Estimates, analysis.Estimate.Defined) {
			figure.Panels = append(figure.Panels, plot.Panel{Title: c.title, Axis: c.axis, X: doses, Series: []plot.Series{steered, random}})
		}
	}
	return figure
}

// wholeDoses scales doses by a power of ten, since a panel runs over whole numbers.
func wholeDoses(doses []intervene.Dose) (whole []int, per float64) {
	per = 1
	for per < 1e6 && slices.ContainsFunc(doses, func(d intervene.Dose) bool { return math.Abs(math.Remainder(d.Dose*per, 1)) > 1e-6 }) {
		per *= 10
	}
	for _, d := range doses {
		whole = append(whole, int(math.Round(d.Dose*per)))
	}
	return whole, per
}
