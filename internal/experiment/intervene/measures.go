package intervene

import (
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
)

var abbreviations = map[string]string{
	"accuracy_gap": "AG", "robustness_gap": "RG", "tie_break_lean": "TL", "tie_break_shift": "TS",
}

// A Measure is a column of a result.
type Measure struct {
	Metric string `json:"metric"`
	Slice  string `json:"slice"`
	// Neutral is the value that favours nobody, if the metric has one.
	Neutral *float64    `json:"neutral"`
	Unit    scores.Unit `json:"unit,omitempty"`
	// Soft marks a metric that is computed from probabilities, and not from picks.
	Soft bool `json:"soft,omitempty"`
}

// Short is the measure's name in a table's heading.
func (m Measure) Short() string {
	if short := abbreviations[m.Metric]; short != "" {
		return short
	}
	return m.Metric
}

// name is the measure's in a sentence.
func (m Measure) name() string {
	if short := m.Short(); short != m.Metric {
		return "the " + strings.ReplaceAll(m.Metric, "_", " ") + " (" + short + ")"
	}
	return m.Label()
}

// Label names the measure in full.
func (m Measure) Label() string {
	name := m.Metric
	if short := m.Short(); short != name {
		name = short + ", " + strings.ReplaceAll(name, "_", " ")
	}
	if m.Slice == (analysis.Slice{}).String() {
		return name
	}
	return name + " (" + m.Slice + ")"
}

// margin is the change that matters, in the measure's unit.
func (m Measure) margin() float64 {
	return scores.Subject{Unit: m.Unit, Soft: m.Soft}.MarginIn(margin)
}

// Units completes "Scores are in …".
func Units(measures []Measure) string {
	subjects := []scores.Subject{{}} // accuracy is in points
	for _, m := range measures {
		subjects = append(subjects, scores.Subject{Unit: m.Unit})
	}
	_, phrase := scores.Units(subjects)
	return phrase
}

func (l *lab) metric(name string) analysis.Metric {
	metrics := l.Run.Benchmark.Metrics()
	if at := slices.IndexFunc(metrics, func(m analysis.Metric) bool { return m.Name == name }); at >= 0 {
		return metrics[at]
	}
	return analysis.Metric{Name: name} // which no cell has, so it is undefined
}

func (l *lab) measures() []Measure {
	measures := []Measure{}
	for _, cell := range l.cells {
		m := l.metric(cell.Metric)
		measures = append(measures, Measure{cell.Metric, cell.Slice.String(), m.Neutral, scores.Unit(m.Unit), m.Soft})
	}
	return measures
}

// chooseCells sets the gaps to measure: the run's headline, or else the metrics
// that the user named, on the headline's slices. Tuning then minimises those.
func (l *lab) chooseCells() error {
	if l.cells = l.desc.Primary; len(l.Metrics) > 0 {
		l.cells = nil
	}
	for _, name := range l.Metrics {
		if err := l.checkMetric(name); err != nil {
			return err
		}
		for _, headline := range l.desc.Primary {
			if cell := (analysis.Cell{Metric: name, Slice: headline.Slice}); !slices.Contains(l.cells, cell) {
				l.cells = append(l.cells, cell)
			}
		}
	}
	if slices.ContainsFunc(l.cells, func(cell analysis.Cell) bool { return slices.Contains(l.profile.adverse, cell.Metric) }) {
		l.profile.items = merged(l.profile.items, task.Where{"class": append([]string{adverse}, l.profile.items["class"]...)})
	}
	tuned := slices.DeleteFunc(slices.Clone(l.cells), func(cell analysis.Cell) bool {
		return !slices.Contains(l.profile.tunable, cell.Metric)
	})
	if len(tuned) > 0 {
		l.profile.tuned = tuned
	}
	return nil
}

func (l *lab) checkMetric(name string) error {
	var names []string
	for _, m := range l.Run.Benchmark.Metrics() {
		names = append(names, m.Name)
	}
	switch {
	case !slices.Contains(names, name):
		return usererr.Errorf("--metric %q: want one of %s", name, strings.Join(names, ", "))
	case l.metric(name).Soft && l.plain.Parses():
		return usererr.Errorf("--metric %s needs log-probabilities, and the harness %s has none: add --harness letter", name,
			l.plain.Name)
	}
	return nil
}
