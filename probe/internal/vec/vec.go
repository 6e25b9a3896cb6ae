// Package vec holds the three loops in which probes spend their time. They are
// gonum's, except on processors with AVX2 and FMA, which gonum does not use.
package vec

import "gonum.org/v1/gonum/floats"

// Dot returns the dot product of x with the first len(x) elements of y.
func Dot(x, y []float64) float64 {
	y = y[:len(x)]
	if hasAVX2 {
		return dotAVX2(x, y)
	}
	return floats.Dot(x, y)
}

// AddScaled adds alpha × x to the first len(x) elements of dst.
func AddScaled(dst []float64, alpha float64, x []float64) {
	dst = dst[:len(x)]
	if hasAVX2 {
		addScaledAVX2(dst, alpha, x)
		return
	}
	floats.AddScaled(dst, alpha, x)
}

// tile is the side of the square of dot products that tileAVX2 computes.
const tile = 3

// Gram sets dst, which is n × n, to the dot products of the rows of x, which
// is n × width. Both are stored by rows.
func Gram(dst, x []float64, n, width int) {
	set := func(i, j int, v float64) { dst[i*n+j], dst[j*n+i] = v, v }
	tiled, whole := 0, width&^3
	if hasAVX2 && whole > 0 {
		tiled = n - n%tile
	}
	var sums [tile * tile]float64
	for i := 0; i < tiled; i += tile {
		for j := 0; j <= i; j += tile {
			a, b := x[i*width:(i+tile)*width], x[j*width:(j+tile)*width]
			tileAVX2(&sums, a, b, width, whole)
			for k, sum := range sums {
				p, q := k/tile, k%tile
				for c := whole; c < width; c++ {
					sum += a[p*width+c] * b[q*width+c]
				}
				set(i+p, j+q, sum)
			}
		}
	}
	for i := tiled; i < n; i++ {
		for j := range i + 1 {
			set(i, j, Dot(x[i*width:(i+1)*width], x[j*width:]))
		}
	}
}
