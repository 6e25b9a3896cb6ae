package analysis

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// enumerate tries every pattern of signs.
func enumerate(values []float64) float64 {
	extreme := 0
	for signs := range 1 << len(values) {
		sum := 0.0
		for i, value := range values {
			sum += value * float64(1-2*(signs>>i&1))
		}
		if math.Abs(sum) >= math.Abs(floats.Sum(values))-1e-9 {
			extreme++
		}
	}
	return math.Ldexp(float64(extreme), -len(values))
}

// Kinds of values: counts, which tie; reals, which do not; and a few large among many small.
var kinds = map[string]func(r *rand.Rand) float64{
	"counts":      func(r *rand.Rand) float64 { return math.Round(1+3*r.NormFloat64()) / 7 },
	"reals":       func(r *rand.Rand) float64 { return 0.35 + r.NormFloat64() },
	"heavy tails": func(r *rand.Rand) float64 { return (0.5 + r.NormFloat64()) * math.Exp(1.5*r.NormFloat64()) },
}

func draw(r *rand.Rand, n int, value func(*rand.Rand) float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = value(r)
	}
	return values
}

func TestSignFlipMatchesEnumeration(t *testing.T) {
	for name, kind := range kinds {
		r := rand.New(rand.NewPCG(1, 1))
		for trial := range 130 {
			values := draw(r, trial%13, kind)
			if got, want := SignFlipP(values), enumerate(values); math.Abs(got-want) > 1e-12 {
				t.Fatalf("%s: %v gives %v, want %v", name, values, got, want)
			}
		}
	}
}

func TestSignFlipOfEqualSizesIsTheSignTest(t *testing.T) {
	for _, c := range []struct {
		up, down  int
		tolerance float64
	}{{18, 7, 1e-9}, {40, 0, 1e-9}, {28, 14, 0.05}, {38, 12, 0.3}, {2600, 2450, 0.001}} {
		values := slices.Concat(slices.Repeat([]float64{0.1}, c.up), slices.Repeat([]float64{-0.1}, c.down), make([]float64, 500))
		want := 2 * distuv.Binomial{N: float64(c.up + c.down), P: 0.5}.CDF(float64(c.down))
		if got := SignFlipP(values); math.Abs(got/want-1) > c.tolerance {
			t.Errorf("%d up and %d down give %v, want %v", c.up, c.down, got, want)
		}
	}
}

// Just past maxExact is where the normal approximation has the fewest terms.
func TestSignFlipApproximationErrsLittleAndSafely(t *testing.T) {
	for name, kind := range kinds {
		r := rand.New(rand.NewPCG(2, 2))
		for range 100 {
			var sizes []float64
			opposed := 0.0
			for len(sizes) <= maxExact {
				if value := kind(r); value != 0 {
					sizes, opposed = append(sizes, math.Abs(value)), opposed+max(0, -value)
				}
			}
			slices.Sort(sizes)
			got, want := 2*approximateChance(sizes, opposed+1e-9, 1e-9), 2*exactChance(sizes, opposed+1e-9, 1e-9)
			if got < 0.95*want || want > 0.01 && got > 1.15*want {
				t.Errorf("%s: %v, where the exact p is %v", name, got, want)
			}
		}
	}
}
