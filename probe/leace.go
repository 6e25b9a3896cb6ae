package probe

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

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
