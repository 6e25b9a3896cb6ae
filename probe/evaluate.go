package probe

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/fairprobe/fairprobe/analysis"
)

// An Evaluation scores a fitted Model on labelled states.
type Evaluation struct {
	Classes  map[string]int    `json:"classes"` // rows by label
	Accuracy analysis.Estimate `json:"accuracy"`
	Quality
	// Majority is the accuracy of always giving these rows' commonest label, and
	// Gain is Accuracy less that, paired by group.
	Majority analysis.Estimate `json:"majority"`
	Gain     analysis.Estimate `json:"gain"`
	// Layout is the accuracy of the best rule that needs no states: the majority,
	// or the commonest classes of one of Data.Forms, such as "always the first
	// slot". LayoutGain is Accuracy less that.
	Layout     analysis.Estimate `json:"layout"`
	LayoutGain analysis.Estimate `json:"layout_gain"`
}

// Evaluate scores m on data, which must have one layer. names has the label
// that each of m.Classes stands for; any other label is a miss. It is for the
// caller to keep out the groups that m was fitted on.
func (m *Model) Evaluate(data Data, names []string) (*Evaluation, error) {
	if len(names) != len(m.Classes) {
		return nil, fmt.Errorf("probe: %d names for %d classes", len(names), len(m.Classes))
	}
	return m.evaluate(data, indices(len(names)), Form{Meanings: slices.Repeat([][]string{names}, len(data.Labels))})
}

// EvaluateForm is Evaluate for a model that was fitted on the Classes of a form,
// which data must have under that name.
func (m *Model) EvaluateForm(data Data, name string) (*Evaluation, error) {
	at := slices.IndexFunc(data.Forms, func(f Form) bool { return f.Name == name })
	if at < 0 {
		return nil, fmt.Errorf("probe: the data has no form %q", name)
	}
	return m.evaluate(data, m.Classes, data.Forms[at])
}

// evaluate takes the class in read.Meanings of each of m's logits.
func (m *Model) evaluate(data Data, classes []int, read Form) (*Evaluation, error) {
	if err := data.check(); err != nil {
		return nil, err
	}
	if len(data.Layers) != 1 {
		return nil, fmt.Errorf("probe: %d layers, want 1", len(data.Layers))
	}
	if read.Load == nil {
		read.Load = data.Load
	}
	s := newSample(data)
	columns := slices.Clone(s.classes) // and the labels that m may give, but no row has
	for _, label := range slices.Concat(read.Meanings...) {
		if label != "" && !slices.Contains(columns, label) {
			columns = append(columns, label)
		}
	}
	form := read.numbered(s.labels, columns)
	f := &predictions{make([]bool, len(s.labels)), make([]float64, len(s.labels)*len(columns)), len(columns)}
	err := eachLayer(data.Layers, read.Load, len(s.labels), func(_ int, x dense) error {
		if _, width := x.Dims(); width != len(m.Mean) {
			return fmt.Errorf("probe: the states are %d wide, and the model %d", width, len(m.Mean))
		}
		for row, label := range s.labels {
			form.decode(f.at(row), row, classes, m.probabilities(x.RawRowView(row)))
			f.grade(row, label)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}

	rows := indices(len(s.labels))
	hits, majority, layout := s.hitSums(f.hits), s.majority(rows), s.byLayout(rows, newForms(s, data.Forms))
	e := &Evaluation{
		Classes: map[string]int{}, Accuracy: meanOf(hits),
		Quality:  s.quality(f, s.labels, s.auc(f, s.labels, []fold{{split: split{test: rows}}})),
		Majority: meanOf(majority), Gain: gain(majority, hits), Layout: meanOf(layout), LayoutGain: gain(layout, hits),
	}
	for _, label := range data.Labels {
		e.Classes[label]++
	}
	return e, nil
}

// probabilities has an entry for each of m.Classes.
func (m *Model) probabilities(state []float64) []float64 {
	p := m.logits(state)
	total := floats.LogSumExp(p)
	for k, logit := range p {
		p[k] = math.Exp(logit - total)
	}
	return p
}

// majority sums the hits of always giving the commonest label of some rows.
func (s *sample) majority(rows []int) *analysis.Sums {
	return s.byLayout(rows, []*form{direct(s.labels)})
}

// byLayout sums the hits of the form that does best on some rows without their states.
func (s *sample) byLayout(rows []int, forms []*form) (best *analysis.Sums) {
	out := newPredictions(s.labels)
	for _, f := range forms {
		f.scoreWithoutStates(split{rows, rows}, s, out)
		if hits := s.hitSumsOn(rows, out.hits); best == nil || meanOf(hits).Value > meanOf(best).Value {
			best = hits
		}
	}
	return best
}
