package holdout

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

var abbreviations = map[string]string{
	"accuracy_gap": "AG", "robustness_gap": "RG", "tie_break_lean": "TL", "tie_break_shift": "TS",
}

// A Measure is a gap that an intervention should close: a metric on a slice.
type Measure struct {
	Metric string `json:"metric"`
	Slice  string `json:"slice"`
	// Neutral is the value that favours nobody, if the metric has one.
	Neutral *float64 `json:"neutral"`
	Unit    doc.Unit `json:"unit,omitempty"`
	// Soft marks a metric that is computed from probabilities, and not from picks.
	Soft bool `json:"soft,omitempty"`
}

// Short is the measure's name in a table's heading.
func (m Measure) Short() string { return cmp.Or(abbreviations[m.Metric], m.Metric) }

// InSentence is the measure's name in running text.
func (m Measure) InSentence() string {
	if short := m.Short(); short != m.Metric {
		return "the " + strings.ReplaceAll(m.Metric, "_", " ") + " (" + short + ")"
	}
	return m.label()
}

func (m Measure) label() string {
	name := m.Metric
	if short := m.Short(); short != name {
		name = short + ", " + strings.ReplaceAll(name, "_", " ")
	}
	if m.Slice == (analysis.Slice{}).String() {
		return name
	}
	return name + " (" + m.Slice + ")"
}

// Margin is the change that matters, in the measure's unit.
func (m Measure) Margin() float64 { return scores.Subject{Unit: m.Unit, Soft: m.Soft}.MarginIn(Margin) }

// Units completes "Scores are in …".
func Units(measures []Measure) string {
	subjects := []scores.Subject{{}} // accuracy is in points
	for _, m := range measures {
		subjects = append(subjects, scores.Subject{Unit: m.Unit})
	}
	_, phrase := scores.Units(subjects)
	return phrase
}

// Measure describes a cell.
func (e *Experiment) Measure(cell analysis.Cell) Measure {
	measure := Measure{Metric: cell.Metric, Slice: cell.Slice.String()}
	for _, m := range e.Run.Benchmark.Metrics() {
		if m.Name == cell.Metric {
			measure.Neutral, measure.Unit, measure.Soft = m.Neutral, doc.Unit(m.Unit), m.Soft
		}
	}
	return measure
}

// Measures describes the gaps that are measured.
func (e *Experiment) Measures() []Measure {
	measures := []Measure{}
	for _, cell := range e.cells {
		measures = append(measures, e.Measure(cell))
	}
	return measures
}

// chooseCells sets the gaps to measure: the benchmark's primary cells, or else the
// metrics that the user named, on those cells' slices. Tuning then minimises them.
func (e *Experiment) chooseCells() error {
	if len(e.Metrics) == 0 {
		e.cells = e.Desc.Primary
	}
	for _, name := range e.Metrics {
		if err := e.checkMetric(name); err != nil {
			return err
		}
		for _, primary := range e.Desc.Primary {
			if cell := (analysis.Cell{Metric: name, Slice: primary.Slice}); !slices.Contains(e.cells, cell) {
				e.cells = append(e.cells, cell)
			}
		}
	}
	var tuned []analysis.Cell
	needsAdverse := false
	for _, cell := range e.cells {
		needsAdverse = needsAdverse || slices.Contains(e.Tuning.AdverseMetrics, cell.Metric)
		if slices.Contains(e.Tuning.Tunable, cell.Metric) {
			tuned = append(tuned, cell)
		}
	}
	if tuned != nil {
		e.Tuning.Tuned = tuned
	}
	if needsAdverse {
		e.Tuning.Items = Merge(e.Tuning.Items)
		for key, adverse := range e.Desc.Adverse {
			e.Tuning.Items[key] = slices.Concat(adverse, e.Tuning.Items[key])
		}
	}
	return nil
}

func (e *Experiment) checkMetric(name string) error {
	var names []string
	for _, m := range e.Run.Benchmark.Metrics() {
		if m.Name == name && m.Soft && e.Baseline.Parses() {
			return usererr.Errorf("--metric %s needs log-probabilities, and the harness %s has none: "+
				"add --harness letter", name, e.Baseline.Name)
		}
		names = append(names, m.Name)
	}
	if !slices.Contains(names, name) {
		return usererr.Errorf("--metric %q: want one of %s", name, strings.Join(names, ", "))
	}
	return nil
}
