package probe

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/fairprobe/fairprobe/probe/internal/vec"
)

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
