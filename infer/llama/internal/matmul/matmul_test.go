package matmul

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"unsafe"
)

type goroutines int

func (g goroutines) Size() int { return int(g) }

func (g goroutines) Each(count int, f func(worker, i int)) {
	var all sync.WaitGroup
	for worker := range int(g) {
		all.Go(func() {
			for i := worker; i < count; i += int(g) {
				f(worker, i)
			}
		})
	}
	all.Wait()
}

// random returns a matrix whose rows are each followed by a value that is not their own.
func random(rows, width int) (Matrix, []float32) {
	source := rand.New(rand.NewPCG(uint64(rows), uint64(width)))
	values := make([]float32, rows*(width+1))
	for i := range values {
		values[i] = float32(source.NormFloat64())
	}
	return Matrix{unsafe.Pointer(&values[0]), rows, width, 4 * (width + 1)}, values
}

func needKernels(tb testing.TB) {
	if InstructionSet() == "" {
		tb.Skip("this CPU has no kernels")
	}
}

func float32Weights(m Matrix, a Arithmetic) *Weights {
	return &Weights{Matrix: m, Format: formats[0], Arithmetic: a}
}

// multiply returns the product, in rows that are each followed by a value that must stay.
func multiply(k *kernel, weights *Weights, x Matrix, team goroutines) []float32 {
	out, values := random(x.Rows, weights.Rows)
	m := Multiplier{kernel: k}
	m.Load(x, weights.Arithmetic, team)
	m.Multiply(out, weights, team)
	return values
}

// The package llama checks the other formats against ggml.
func TestProductsMatchPlainLoops(t *testing.T) {
	needKernels(t)
	// Int16 is allowed six times the standard deviation that it promises.
	for a, allowed := range map[Arithmetic]func(width float64) float64{
		Float32: func(width float64) float64 { return 5e-7 * width },
		Int16:   func(width float64) float64 { return 6 * 9e-6 * math.Sqrt(width*min(width, mostDepth)) },
	} {
		for _, size := range [][3]int{
			{1, 8, 1}, {7, 32, 9}, {300, 72, 16}, {129, 1024, 33}, {16, 584, 48}, {531, 264, 115},
			{1, 16, 1}, {64, 576, 20}, {300, 592, 14}, {96, 272, 115},
		} {
			rows, width, tokens := size[0], size[1], size[2]
			if !a.Fits(width) {
				continue
			}
			weights, w := random(rows, width)
			x, v := random(tokens, width)
			_, want := random(tokens, rows)
			for token := range tokens {
				for row := range rows {
					sum := 0.0
					for i := range width {
						sum += float64(w[row*(width+1)+i]) * float64(v[token*(width+1)+i])
					}
					want[token*(rows+1)+row] = float32(sum)
				}
			}
			for _, k := range kernels {
				for i, got := range multiply(k, float32Weights(weights, a), x, 3) {
					if !(math.Abs(float64(got-want[i])) < allowed(float64(width))) {
						t.Fatalf("%s, %d bytes, %v: number %d is %v, want %v", k.name, a, size, i, got, want[i])
					}
				}
			}
		}
	}
}

// A vector's product with itself is the largest that its length allows.
func TestInt16NeitherOverflowsNorHidesANaN(t *testing.T) {
	needKernels(t)
	const width = 256
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	for _, c := range []struct{ first, rest float32 }{
		{1, 1}, {-3e15, -3e15}, {1e-9, 1e-9}, {-5, 0}, {1000, 1}, {0, 0}, {nan, 1}, {inf, 1}, {-inf, 0}, {3e38, 1},
	} {
		values := slices.Repeat([]float32{c.rest}, width)
		values[0] = c.first
		x := Matrix{unsafe.Pointer(&values[0]), 1, width, 4 * width}
		want := float64(c.first*c.first + (width-1)*c.rest*c.rest)
		for _, k := range kernels {
			got := float64(multiply(k, float32Weights(x, Int16), x, 1)[0])
			if finite := want-want == 0; finite != (got-got == 0) || math.Abs(got-want) > 4e-4*want {
				t.Errorf("%s, %v: got %v, want %v", k.name, c, got, want)
			}
		}
	}
}

func TestATokenGetsTheSameBitsInAnyBatchAndOnAnyCPU(t *testing.T) {
	needKernels(t)
	const rows, tokens = 50, 70
	for _, width := range []int{592, 64, 576, 1088} {
		matrix, _ := random(rows, width)
		x, vectors := random(tokens, width)
		vectors[0] = float32(math.NaN()) // of another token
		for _, a := range []Arithmetic{Float32, Int16} {
			plain := float32Weights(matrix, a)
			want := multiply(nil, plain, x, 2)
			for _, k := range kernels {
				kept := float32Weights(matrix, a)
				kept.Keep(make([]byte, kept.KeptBytes()))
				for token := 1; token < tokens; token++ {
					for _, weights := range []*Weights{plain, kept} {
						got := multiply(k, weights, Matrix{x.at(token, 0), 1, width, x.Stride}, 1)
						if !slices.Equal(got[:rows], want[token*(rows+1):][:rows]) {
							t.Fatalf("%s, %d bytes, width %d: token %d differs alone", k.name, a, width, token)
						}
					}
				}
			}
		}
	}
}

// The weights take more room than any cache has.
func BenchmarkMultiply(b *testing.B) {
	needKernels(b)
	const rows, width, matrices = 2048, 2048, 32
	memory := slices.Repeat([]float32{1}, matrices*rows*width)
	for _, k := range kernels {
		for _, c := range []struct {
			name string
			a    Arithmetic
			kind int32
		}{{"float32", Float32, 0}, {"kept", Int16, 0}, {"F32", Int16, 0}, {"BF16", Int16, 30}, {"Q4_K", Int16, 12}} {
			all := make([]Weights, matrices)
			for i := range all {
				format := formats[c.kind]
				all[i] = Weights{Format: format, Arithmetic: c.a,
					Matrix: Matrix{unsafe.Pointer(&memory[i*rows*width]), rows, width, format.bytesOf(width)}}
				if c.name == "kept" {
					all[i].Keep(make([]byte, all[i].KeptBytes()))
					multiply(k, &all[i], Matrix{all[i].Data, 1, width, 0}, 1)
				}
			}
			for _, tokens := range []int{1, 16, 48, 512} {
				b.Run(fmt.Sprintf("%s/%s/tokens=%d", k.name, c.name, tokens), func(b *testing.B) {
					x, _ := random(tokens, width)
					out, _ := random(tokens, rows)
					m, done := Multiplier{kernel: k}, 0
					for b.Loop() {
						m.Load(x, c.a, goroutines(1))
						m.Multiply(out, &all[done%matrices], goroutines(1))
						done++
					}
					b.ReportMetric(2e-9*rows*width*float64(tokens*done)/b.Elapsed().Seconds(), "GFLOP/s")
				})
			}
		}
	}
}
