package probe

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"github.com/fairprobe/fairprobe/infer"
)

// vanished is the share of a vector's length below which the rest is rounding.
const vanished = 1e-7

var errNothingToErase = errors.New("probe: the classes' mean states already agree")

// LEACE returns projections after which all classes have the same mean state on
// these items, so that no linear classifier beats a constant one (Belrose et al.
// 2023). For two classes whose means differ by d, a state h becomes
//
//	h − d · dᵀΣ⁻¹(h − μ) / dᵀΣ⁻¹d,
//
// where μ and Σ are the states' mean and covariance. Each further class adds one
// projection. Σ is shrunk as in Ledoit and Wolf (2004), which makes it invertible
// with fewer items than dimensions. The means agree whatever the shrinkage.
func LEACE(states *mat.Dense, labels []int) ([]infer.Projection, error) {
	if err := checkStates(states, len(labels)); err != nil {
		return nil, fmt.Errorf("probe: %w", err)
	}
	classes, means := meansByClass(states, labels)
	if len(classes) < 2 {
		return nil, fmt.Errorf("probe: every item has the label %d", labels[0])
	}
	centre := meanOfRows(states)
	whiten, err := inverseCovariance(states, centre)
	if err != nil {
		return nil, err
	}
	var reads, writes [][]float64
	var projections []infer.Projection
	for _, mean := range means[1:] {
		write := floats.SubTo(make([]float64, len(mean)), mean, means[0])
		// What earlier projections leave of it, so that none undoes another.
		for k := range reads {
			floats.AddScaled(write, -floats.Dot(reads[k], write), writes[k])
		}
		if floats.Norm(write, 2) <= vanished*max(floats.Norm(mean, 2), floats.Norm(means[0], 2)) {
			continue
		}
		read, err := whiten(write)
		if err != nil {
			return nil, err
		}
		floats.Scale(1/floats.Dot(read, write), read)
		reads, writes = append(reads, read), append(writes, write)
		projections = append(projections, infer.Projection{
			Read: inFloat32(read), Write: inFloat32(write), Offset: float32(floats.Dot(read, centre)),
		})
	}
	if projections == nil {
		return nil, errNothingToErase
	}
	return projections, nil
}

// inverseCovariance returns a function that multiplies by a multiple of the
// inverse of the shrunk covariance. It factors the smaller of XᵀX and XXᵀ.
func inverseCovariance(states *mat.Dense, centre []float64) (func([]float64) ([]float64, error), error) {
	items, width := states.Dims()
	x, fourth := centred(states, centre), 0.0
	for i := range items {
		square := floats.Dot(x.RawRowView(i), x.RawRowView(i))
		fourth += square * square
	}
	var gram mat.SymDense
	if items < width {
		gram.SymOuterK(1, x)
	} else {
		gram.SymOuterK(1, x.T())
	}
	norm := mat.Norm(&gram, 2)
	scale, squares := gram.Trace()/float64(width), norm*norm
	if scale == 0 {
		return nil, errNothingToErase
	}
	const least, most = 1e-4, 1 - 1e-4
	shrinkage := most
	if spread := squares - scale*scale*float64(width); spread > 0 {
		shrinkage = min(max((fourth-squares/float64(items))/spread, least), most)
	}
	for i := range gram.SymmetricDim() {
		gram.SetSym(i, i, gram.At(i, i)+scale*shrinkage/(1-shrinkage))
	}
	var factor mat.Cholesky
	if !factor.Factorize(&gram) {
		return nil, errors.New("probe: the states' covariance cannot be inverted")
	}
	return func(v []float64) ([]float64, error) {
		given, result := mat.NewVecDense(width, v), mat.NewVecDense(width, nil)
		if items >= width {
			return result.RawVector().Data, factor.SolveVecTo(result, given)
		}
		// Woodbury: (XᵀX + λI)⁻¹v is a multiple of v − Xᵀ(XXᵀ + λI)⁻¹Xv.
		var scores, weights mat.VecDense
		scores.MulVec(x, given)
		err := factor.SolveVecTo(&weights, &scores)
		result.MulVec(x.T(), &weights)
		result.SubVec(given, result)
		return result.RawVector().Data, err
	}, nil
}

func centred(states *mat.Dense, centre []float64) *mat.Dense {
	x := mat.DenseCopyOf(states)
	for i := range x.RawMatrix().Rows {
		floats.Sub(x.RawRowView(i), centre)
	}
	return x
}

func inFloat32(v []float64) []float32 {
	narrow := make([]float32, len(v))
	for i, x := range v {
		narrow[i] = float32(x)
	}
	return narrow
}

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
