package llama

import (
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/fairprobe/fairprobe/infer/llama/internal/matmul"
	"github.com/fairprobe/fairprobe/internal/base/llamalib"
)

func matrixOf(values []float32, width int) matmul.Matrix {
	return matmul.Matrix{Data: unsafe.Pointer(&values[0]), Rows: len(values) / width, Width: width, Stride: 4 * width}
}

// A product with the identity gives the weights themselves.
func TestWeightsExpandAsInGGML(t *testing.T) {
	model := openTiny(t, "llama", "", false).model
	if !model.hardware.kernels {
		t.Skip("this build of llama.cpp does its own products")
	}
	var quantize func(kind int32, from *float32, to *byte, start, rows, width int64, importance *float32) uint64
	if err := llamalib.Bind(&quantize, model.lib.Base, "ggml_quantize_chunk"); err != nil {
		t.Fatal(err)
	}
	const rows, width = 11, 512
	random := rand.New(rand.NewPCG(1, 2))
	values, identity := make([]float32, rows*width), make([]float32, width*width)
	for i := range values { // Groups differ in size and offset, so that their scales use every bit.
		values[i] = float32(random.NormFloat64()*float64(1+i/16*7%13) + float64(i/32%5))
	}
	for i := range width {
		identity[i*width+i] = 1
	}
	for name, kind := range map[string]int32{
		"F16": 1, "BF16": 30, "Q4_0": 2, "Q8_0": 8, "Q4_K": 12, "Q6_K": 14, "Q5_0": 6, "Q5_K": 13,
	} {
		stored := make([]byte, 4*len(values))
		size := quantize(kind, &values[0], &stored[0], 0, rows, width, nil)
		expand := func(format matmul.Format) []float32 {
			out := make([]float32, width*rows)
			weights := matmul.Matrix{Data: unsafe.Pointer(&stored[0]), Rows: rows, Width: width, Stride: int(size) / rows}
			var m matmul.Multiplier
			m.Load(matrixOf(identity, width), matmul.Float32, &team{size: 2})
			m.Multiply(matrixOf(out, rows), &matmul.Weights{Matrix: weights, Format: format, Arithmetic: matmul.Float32}, &team{size: 2})
			return out
		}
		theirs, ok := model.lib.ggmlFormat(kind)
		if !ok {
			t.Fatalf("ggml cannot expand %s", name)
		}
		want, transposed := expand(theirs), make([]float32, len(values))
		for i, value := range values {
			transposed[i%width*rows+i/width] = value
		}
		if e := relativeError(want, transposed); !(e < 0.15) {
			t.Errorf("%s is %.2g from the weights that were stored", name, e)
		}
		if ours, ok := matmul.FormatOf(kind); ok && !slices.Equal(expand(ours), want) {
			t.Errorf("%s expands to other numbers than ggml's", name)
		}
	}
}

func TestProductsAgreeWithLlamaCpp(t *testing.T) {
	for _, architecture := range []string{"llama", "olmo2"} {
		ours, theirs := openTiny(t, architecture, "", true), openTiny(t, architecture, "", true)
		if !ours.model.hardware.kernels {
			t.Skip("this build of llama.cpp does its own products")
		}
		theirs.model.hardware.kernels = false
		want := evaluate(t, theirs, manyRequests()...)
		for i, got := range evaluate(t, ours, manyRequests()...) {
			if diff := answersDiff(want[i], got, 1e-3); diff != "" {
				t.Fatalf("%s, request %d (-llama.cpp +ours):\n%s", architecture, i, diff)
			}
		}
		if ours.context.hook.kernels.products.arithmetic != matmul.Float32 {
			t.Errorf("%s: no product was ours", architecture)
		}
	}
}
