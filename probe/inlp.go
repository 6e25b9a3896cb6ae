package probe

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"github.com/fairprobe/fairprobe/infer"
)

// INLP fits a logistic regression, projects its direction out of the states, and
// repeats that for some rounds (Ravfogel et al. 2020). With more than two classes,
// a round sets each but the first against the rest. It returns orthonormal
// projections. It stops early once the classes' means are a hundredth as far apart
// as at first: among few items that comes soon, and more rounds would remove
// directions that have nothing to do with the labels.
func INLP(states *mat.Dense, labels []int, rounds int) ([]infer.Projection, error) {
	if err := checkStates(states, len(labels)); err != nil {
		return nil, fmt.Errorf("probe: %w", err)
	}
	classes, _ := meansByClass(states, labels)
	if len(classes) < 2 || rounds < 1 {
		return nil, fmt.Errorf("probe: %d classes and %d rounds, want at least 2 and 1", len(classes), rounds)
	}
	rest := centred(states, meanOfRows(states))
	floor := max(spreadOfMeans(rest, labels)/100, vanished*mat.Norm(states, 2)/math.Sqrt(float64(len(labels))))
	var projections []infer.Projection
	for step := range rounds * (len(classes) - 1) {
		if spreadOfMeans(rest, labels) <= floor {
			break
		}
		// The weights lie in the span of what is left, so they are orthogonal to earlier ones.
		direction := separator(rest, labels, classes[1+step%(len(classes)-1)])
		length := floats.Norm(direction, 2)
		if length == 0 {
			continue
		}
		floats.Scale(1/length, direction)
		for i := range labels {
			row := rest.RawRowView(i)
			floats.AddScaled(row, -floats.Dot(row, direction), direction)
		}
		unit := inFloat32(direction)
		projections = append(projections, infer.Projection{Read: unit, Write: unit})
	}
	if projections == nil {
		return nil, errNothingToErase
	}
	return projections, nil
}

// separator returns the weights of a logistic regression of one class against the
// rest, with the penalty 1. Unlike Fit it does not standardise: that would tilt
// the direction towards features that hardly vary, and leave the signal in place.
func separator(states *mat.Dense, labels []int, class int) []float64 {
	items, width := states.Dims()
	residuals := mat.NewVecDense(items, nil)
	loss := func(params []float64) float64 {
		weights := params[:width]
		residuals.MulVec(states, mat.NewVecDense(width, weights))
		total := floats.Dot(weights, weights) / 2
		for i, label := range labels {
			sign := 1.0
			if label == class {
				sign = -1
			}
			against := sign * (residuals.AtVec(i) + params[width])
			total += max(against, 0) + math.Log1p(math.Exp(-math.Abs(against)))
			residuals.SetVec(i, sign/(1+math.Exp(-against)))
		}
		return total
	}
	gradient := func(grad, params []float64) {
		loss(params)
		mat.NewVecDense(width, grad[:width]).MulVec(states.T(), residuals)
		floats.Add(grad[:width], params[:width])
		grad[width] = mat.Sum(residuals)
	}
	// A search that stalls near the minimum still gives its best point, which will do.
	start := make([]float64, width+1)
	result, _ := optimize.Minimize(optimize.Problem{Func: loss, Grad: gradient}, start,
		&optimize.Settings{MajorIterations: 300, GradientThreshold: 1e-6}, &optimize.LBFGS{})
	if result == nil {
		return start[:width]
	}
	return result.X[:width]
}

// spreadOfMeans is the greatest distance of a class's mean from the first one's.
func spreadOfMeans(states *mat.Dense, labels []int) (spread float64) {
	_, means := meansByClass(states, labels)
	for _, mean := range means[1:] {
		spread = max(spread, floats.Distance(mean, means[0], 2))
	}
	return spread
}
