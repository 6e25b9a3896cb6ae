package probe

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/probe/internal/vec"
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

// A link turns K−1 scores into the logits of K classes: logit c is the dot
// product of link[c] with the scores.
type link [][]float64

// newLink returns the link under which the penalty is scikit-learn's. Two
// classes have one weight vector, for the log-odds. More have one each, and
// since those sum to zero at the optimum, Helmert's K−1 orthonormal contrasts
// reach the same optimum with one vector fewer.
func newLink(classes int) link {
	if classes == 2 {
		return link{{0}, {1}}
	}
	l := make(link, classes)
	for c := range l {
		l[c] = make([]float64, classes-1)
		for k := max(c, 1); k < classes; k++ {
			l[c][k-1] = 1 / math.Sqrt(float64(k*(k+1)))
			if k == c {
				l[c][k-1] *= -float64(k)
			}
		}
	}
	return l
}

// softmax sets p to the classes' probabilities, and returns the likeliest
// class and the negative log-probability of the class given.
func (l link) softmax(p, scores []float64, class int) (likeliest int, loss float64) {
	for c, row := range l {
		logit := 0.0
		for k, score := range scores {
			logit += row[k] * score
		}
		p[c] = logit
		if logit > p[likeliest] {
			likeliest = c
		}
	}
	top, total := p[likeliest], 0.0
	loss = top - p[class]
	for c, logit := range p {
		p[c] = 1
		if c != likeliest {
			p[c] = math.Exp(logit - top)
		}
		total += p[c]
	}
	inverse := 1 / total
	for c := range p {
		p[c] *= inverse
	}
	return likeliest, loss + math.Log(total)
}

// An objective is Σᵢ −log p(labelᵢ | stateᵢ) + penalty/2 × ‖weights‖².
//
// Its parameters are one block for each score: a coefficient for each of the
// design's coordinates, then the intercept, which is not penalised.
type objective struct {
	*design
	classes []int // the labels that the training rows have, in order
	link    link
	targets []int // for each of the design's rows, its place in classes
	block   int
	penalty float64

	// curvature is the mean of p(1−p) at the last evaluation.
	curvature      float64
	raw, scores, p []float64
}

// newObjective takes one label for each of the design's states.
func newObjective(d *design, labels []int) *objective {
	classes := slices.Compact(slices.Sorted(slices.Values(labels)))
	o := &objective{design: d, classes: classes, link: newLink(len(classes)), block: len(d.energy) + 1}
	o.targets = make([]int, len(labels))
	for i, state := range d.order {
		o.targets[i], _ = slices.BinarySearch(classes, labels[state])
	}
	o.curvature = 0.25
	o.scores, o.p = make([]float64, len(classes)-1), make([]float64, len(classes))
	o.raw = make([]float64, len(o.scores)*o.block)
	return o
}

// evaluate returns the objective at params, and sets grad to its gradient. It
// reads each row once, for its scores and its gradient together.
func (o *objective) evaluate(grad, params []float64) float64 {
	last := o.block - 1
	copy(o.raw, params)
	if o.standardises() {
		for block := range slices.Chunk(o.raw, o.block) {
			floats.Mul(block[:last], o.unit)
			block[last] -= vec.Dot(o.mean, block)
		}
	}

	clear(grad)
	value, curvature := 0.0, 0.0
	for i := range o.targets {
		for k := range o.scores {
			block := o.raw[k*o.block:]
			o.scores[k] = o.dot(i, block) + block[last]
		}
		likeliest, loss := o.link.softmax(o.p, o.scores, o.targets[i])
		value += loss
		curvature += o.p[likeliest] * (1 - o.p[likeliest])
		o.p[o.targets[i]]--
		for k := range o.scores {
			residual := 0.0
			for c, p := range o.p {
				residual += p * o.link[c][k]
			}
			block := grad[k*o.block:]
			o.addScaled(block, residual, i)
			block[last] += residual
		}
	}
	o.curvature = curvature / float64(len(o.targets))

	for k := range o.scores {
		block, coefficients := grad[k*o.block:], params[k*o.block:][:last]
		if o.standardises() {
			vec.AddScaled(block, -block[last], o.mean)
			floats.Mul(block[:last], o.unit)
		}
		vec.AddScaled(block, o.penalty, coefficients)
		value += o.penalty / 2 * vec.Dot(coefficients, coefficients)
	}
	return value
}
