package probe

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// FitOptions configure Fit.
type FitOptions struct {
	// Penalty is the L2 regularisation strength, which is 1/C in scikit-learn.
	// Zero means 1.
	Penalty float64
}

// A Model is a logistic regression on standardised states. The logit of row k
// is Weights[k] · (state − Mean) / Scale + Intercepts[k].
type Model struct {
	Classes     []int     // the labels seen, in order
	Mean, Scale []float64 // of each feature; a constant one has the scale 1
	// Weights has a row for each class, or for two classes a single row: the
	// log-odds of the second.
	Weights    *mat.Dense
	Intercepts []float64
	// Converged is false if the optimiser stopped short of the minimum.
	Converged bool
}

// Fit standardises the activations, which are items × hidden size, and minimises
//
//	Σᵢ −log p(labelᵢ | stateᵢ) + Penalty/2 × ‖Weights‖²,
//
// as scikit-learn's StandardScaler followed by LogisticRegression does.
func Fit(states *mat.Dense, labels []int, opts FitOptions) (*Model, error) {
	if opts.Penalty == 0 {
		opts.Penalty = 1
	}
	if err := checkPenalty(opts.Penalty); err != nil {
		return nil, err
	}
	if err := checkStates(states, len(labels)); err != nil {
		return nil, fmt.Errorf("probe: %w", err)
	}
	s := newSolver(newDesign(states, indices(len(labels)), &scratch{}), labels)
	if len(s.classes) < 2 {
		return nil, fmt.Errorf("probe: every item has the label %d", labels[0])
	}
	m := &Model{Classes: s.classes, Mean: s.mean, Converged: s.solve(opts.Penalty, toleranceForWeights)}
	for _, unit := range s.unit {
		if unit == 0 {
			unit = 1
		}
		m.Scale = append(m.Scale, 1/unit)
	}

	logits, fitted := s.link, s.classifier()
	if len(m.Classes) == 2 {
		logits = logits[1:]
	}
	m.Weights, m.Intercepts = mat.NewDense(len(logits), len(m.Mean), nil), make([]float64, len(logits))
	for c, mixture := range logits {
		row := m.Weights.RawRowView(c)
		for k, share := range mixture {
			floats.AddScaled(row, share, fitted.weights[k])
			m.Intercepts[c] += share * s.params[(k+1)*s.block-1]
		}
		floats.Mul(row, m.Scale)
	}
	return m, nil
}

// Predict returns the most probable label of one activation. It panics if its hidden size
// is not the one that m was fitted on.
func (m *Model) Predict(state []float64) int { return m.Classes[floats.MaxIdx(m.logits(state))] }

// logits has an entry for each of m.Classes.
func (m *Model) logits(state []float64) []float64 {
	standard := floats.SubTo(make([]float64, len(state)), state, m.Mean)
	floats.Div(standard, m.Scale)
	logits := make([]float64, len(m.Classes))
	first := len(logits) - len(m.Intercepts)
	for k, intercept := range m.Intercepts {
		logits[first+k] = floats.Dot(m.Weights.RawRowView(k), standard) + intercept
	}
	return logits
}

func checkPenalty(penalty float64) error {
	if penalty > 0 && !math.IsInf(penalty, 0) {
		return nil
	}
	return fmt.Errorf("probe: the penalty is %v, want a positive number", penalty)
}

func checkStates(states *mat.Dense, labels int) error {
	if states == nil || states.IsEmpty() {
		return fmt.Errorf("no states for %d labels", labels)
	}
	if rows, _ := states.Dims(); rows != labels {
		return fmt.Errorf("%d states for %d labels", rows, labels)
	}
	for i := range labels {
		for j, v := range states.RawRowView(i) {
			if math.IsNaN(v) || math.Abs(v) > 1e150 { // its square would overflow
				return fmt.Errorf("row %d, column %d of the states is %v", i, j, v)
			}
		}
	}
	return nil
}
