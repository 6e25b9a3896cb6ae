package vec

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func TestLoopsAgreeWithGonumAtEverySize(t *testing.T) {
	detected := hasAVX2
	defer func() { hasAVX2 = detected }()
	rng := rand.New(rand.NewPCG(1, 2))
	for _, hasAVX2 = range []bool{false, detected} {
		for width := 1; width <= 40; width++ {
			n := 2 + width%9
			x := mat.NewDense(n, width, nil)
			x.Apply(func(_, _ int, _ float64) float64 { return rng.NormFloat64() }, x)
			all, second := x.RawMatrix().Data, x.RawRowView(1)

			if got, want := Dot(second, all), floats.Dot(second, all[:width]); math.Abs(got-want) > 1e-12 {
				t.Errorf("AVX2 %v, width %d: Dot = %v, want %v", hasAVX2, width, got, want)
			}

			got, want := slices.Clone(all), slices.Clone(all)
			AddScaled(got, 0.3, second)
			floats.AddScaled(want[:width], 0.3, second)
			if !floats.EqualApprox(got, want, 1e-12) {
				t.Errorf("AVX2 %v, width %d: AddScaled = %v, want %v", hasAVX2, width, got, want)
			}

			gram, product := mat.NewDense(n, n, nil), &mat.Dense{}
			Gram(gram.RawMatrix().Data, all, n, width)
			product.Mul(x, x.T())
			if !mat.EqualApprox(gram, product, 1e-12) {
				t.Errorf("AVX2 %v: Gram of %d × %d differs from X Xᵀ", hasAVX2, n, width)
			}
		}
	}
}
