package vector

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/x448/float16"
)

func first[T any](xs []T) unsafe.Pointer { return unsafe.Pointer(&xs[0]) }

func normals(t *testing.T, seed, count int, deviation float64) []float32 {
	if !Available {
		t.Skip("this CPU has no kernels")
	}
	random, xs := rand.New(rand.NewPCG(uint64(seed), uint64(count))), make([]float32, count)
	for i := range xs {
		xs[i] = float32(deviation * random.NormFloat64())
	}
	return xs
}

func halves(xs []float32) (all []float16.Float16) {
	for _, x := range xs {
		all = append(all, float16.Fromfloat32(x))
	}
	return all
}

func TestAttentionMatchesPlainLoops(t *testing.T) {
	const scale, heads = 0.25, 3
	cells := []int32{9, 0, 4, 5, 11, 2, 7}
	for _, a := range []*Attender{{}, {avx2: true}} {
		for _, widths := range [][2]int{{32, 32}, {64, 64}, {96, 32}, {256, 128}} {
			for _, sees := range [][]int{{1}, {7}, {6, 6, 6}, {3, 4, 5, 6}, {7, 1}} {
				kw, vw := widths[0], widths[1]
				keys, values := halves(normals(t, 1, 12*heads*kw, 1)), halves(normals(t, 2, 12*heads*vw, 1))
				vectors, got := normals(t, 3, len(sees)*kw, 1), make([]float32, Queries*vw)
				want := make([]float64, len(got))
				var queries []Query
				for i, count := range sees {
					queries = append(queries, Query{first(vectors[i*kw:]), first(got[i*vw:]), count})
					weights, total := make([]float64, count), 0.0
					for c, cell := range cells[:count] {
						for d, key := range keys[int(cell)*heads*kw:][:kw] {
							weights[c] += float64(vectors[i*kw+d]) * float64(key.Float32())
						}
						weights[c] = math.Exp(scale * weights[c])
						total += weights[c]
					}
					for c, cell := range cells[:count] {
						for d, value := range values[int(cell)*heads*vw:][:vw] {
							want[i*vw+d] += weights[c] / total * float64(value.Float32())
						}
					}
				}
				a.Look(cells)
				a.Attend(queries, Cache{first(keys), 2 * heads * kw, kw}, Cache{first(values), 2 * heads * vw, vw}, scale)
				for i := range got {
					if !(math.Abs(float64(got[i])-want[i]) < 1e-5) {
						t.Fatalf("AVX2 %v, widths %v, seeing %v: number %d is %v, want %v", a.avx2, widths, sees, i, got[i], want[i])
					}
				}
			}
		}
	}
}

func TestSoftmaxIsPreciseAndHidesNoNaN(t *testing.T) {
	for count := 8; count < 160; count += 8 {
		xs, want := normals(t, 1, count, float64(count)/8), make([]float64, count)
		var sums [Queries]float64
		for i, x := range xs {
			want[i] = math.Exp(float64(x) / 8)
			sums[i%Queries] += want[i]
		}
		softmax(xs, 1.0/8)
		for i, x := range xs {
			if !(math.Abs(float64(x)*sums[i%Queries]/want[i]-1) < 2e-6) {
				t.Fatalf("weight %d of %d is %v, want %v", i, count, x, want[i]/sums[i%Queries])
			}
		}
	}
	for _, bad := range []float64{math.NaN(), math.Inf(1)} {
		xs := []float32{1, 1, 1, 1, float32(bad), 1, 1, 1}
		if softmax(xs, 0.5); !math.IsNaN(float64(xs[0])) || xs[1] != 0.5 {
			t.Errorf("with %v: got %v", bad, xs)
		}
	}
}

func TestElementsMatchPlainLoops(t *testing.T) {
	const count, epsilon = 96, 1e-5
	for _, deviation := range []float64{1e-3, 1, 30, 1e5} {
		x, up := normals(t, 1, count, deviation), normals(t, 2, count, 1)
		normed, gated, rounded := make([]float32, count), make([]float32, count), make([]float16.Float16, count)
		RMSNorm(first(normed), first(x), count, epsilon)
		SwiGLU(first(gated), first(x), first(up), count)
		if ToFloat16(first(rounded), first(x), count); !slices.Equal(rounded, halves(x)) {
			t.Errorf("%v was rounded to %v", x, rounded)
		}
		mean := 0.0
		for _, value := range x {
			mean += float64(value) * float64(value) / count
		}
		for i := range x {
			value := float64(x[i])
			for _, pair := range [][2]float64{
				{float64(normed[i]), value / math.Sqrt(mean+epsilon)},
				{float64(gated[i]), value / (1 + math.Exp(-value)) * float64(up[i])},
			} {
				if !(math.Abs(pair[0]-pair[1]) < 1e-6*math.Abs(pair[1])+1e-9) {
					t.Fatalf("at %v: got %v, want %v", value, pair[0], pair[1])
				}
			}
		}
	}
	x := normals(t, 1, count, 1)
	x[5] = float32(math.NaN())
	if SwiGLU(first(x), first(x), first(x), count); !math.IsNaN(float64(x[5])) {
		t.Errorf("SwiGLU turned a NaN into %v", x[5])
	}
	if RMSNorm(first(x), first(x), count, epsilon); !math.IsNaN(float64(x[0])) {
		t.Errorf("RMSNorm of a NaN gave %v", x[0])
	}
}
