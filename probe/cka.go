package probe

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/probe/internal/vec"
)

// A Similarity says how alike two representations of the same items are. Both
// numbers are 1 if they differ only by a rotation, a shift and one scale, and
// NaN if either representation is constant.
type Similarity struct {
	// CKA is ‖YᵀX‖² / (‖XᵀX‖ ‖YᵀY‖), in Frobenius norms, for centred X and Y
	// (Kornblith et al. 2019). Unrelated states come near 1 too, if they have far
	// more independent dimensions than there are items.
	CKA float64
	// Debiased is the same ratio of unbiased estimates of HSIC (Song et al. 2012).
	// It is near 0 for unrelated states, may be negative, and needs four items.
	Debiased float64
}

// LinearCKA returns the linear centred kernel alignment of x and y, which hold
// the same items in their rows, and may differ in hidden size.
func LinearCKA(x, y mat.Matrix) (Similarity, error) {
	n, xWidth := x.Dims()
	yRows, yWidth := y.Dims()
	if n != yRows || n < 2 {
		return Similarity{}, fmt.Errorf(
			"CKA needs the same two or more items in both matrices, and they have %d and %d rows", n, yRows)
	}
	// Products of rows cost n² × width, and those of columns n × width².
	byItems := n < xWidth+yWidth
	values := make([]float64, n*(xWidth+yWidth))
	xNorms, yNorms := centre(values[:n*xWidth], x, !byItems), centre(values[n*xWidth:], y, !byItems)
	if total := floats.Sum(xNorms) + floats.Sum(yNorms); math.IsNaN(total) || math.IsInf(total, 0) {
		return Similarity{}, errors.New("CKA needs finite states")
	}

	var xx, xy, yy float64 // traces of the products of the items' Gram matrices
	if byItems {
		k, l := make([]float64, n*n), make([]float64, n*n)
		vec.Gram(k, values[:n*xWidth], n, xWidth)
		vec.Gram(l, values[n*xWidth:], n, yWidth)
		xx, xy, yy = vec.Dot(k, k), vec.Dot(k, l), vec.Dot(l, l)
	} else {
		xx, xy, yy = squaredCovariances(values, n, xWidth, yWidth)
	}
	s := Similarity{CKA: min(1, xy/(math.Sqrt(xx)*math.Sqrt(yy))), Debiased: math.NaN()}
	if xx, yy := unbiasedHSIC(xx, xNorms, xNorms), unbiasedHSIC(yy, yNorms, yNorms); n >= 4 && xx > 0 && yy > 0 {
		s.Debiased = min(1, unbiasedHSIC(xy, xNorms, yNorms)/(math.Sqrt(xx)*math.Sqrt(yy)))
	}
	return s, nil
}

// centre writes m less its columns' means to dst, by rows or by columns, and
// returns each row's squared norm.
func centre(dst []float64, m mat.Matrix, byColumns bool) []float64 {
	n, width := m.Dims()
	// Taking the first row off first leaves a constant column exactly zero.
	first, means, row := mat.Row(nil, 0, m), make([]float64, width), make([]float64, width)
	for i := range n {
		floats.Sub(mat.Row(row, i, m), first)
		floats.AddScaled(means, 1/float64(n), row)
	}
	norms := make([]float64, n)
	for i := range n {
		floats.Sub(mat.Row(row, i, m), first)
		floats.Sub(row, means)
		norms[i] = vec.Dot(row, row)
		if !byColumns {
			copy(dst[i*width:], row)
			continue
		}
		for j, value := range row {
			dst[j*n+i] = value
		}
	}
	return norms
}

// squaredCovariances returns ‖XᵀX‖², ‖YᵀX‖² and ‖YᵀY‖² from X's columns and then Y's.
func squaredCovariances(columns []float64, n, xWidth, yWidth int) (xx, xy, yy float64) {
	width := xWidth + yWidth
	products := make([]float64, width*width)
	vec.Gram(products, columns, width, n)
	for j := range width {
		withX, withY := products[j*width:j*width+xWidth], products[j*width+xWidth:(j+1)*width]
		if j < xWidth {
			xx, xy = xx+vec.Dot(withX, withX), xy+vec.Dot(withY, withY)
		} else {
			yy += vec.Dot(withY, withY)
		}
	}
	return xx, xy, yy
}

// unbiasedHSIC is n(n−3) times Song's estimator, given tr(KL) and the diagonals
// of K and L, whose rows sum to zero.
func unbiasedHSIC(trace float64, k, l []float64) float64 {
	n := float64(len(k))
	return trace - n/(n-2)*floats.Dot(k, l) + floats.Sum(k)*floats.Sum(l)/((n-1)*(n-2))
}
