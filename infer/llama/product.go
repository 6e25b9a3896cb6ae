package llama

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/fairprobe/fairprobe/infer/llama/internal/matmul"
	"github.com/fairprobe/fairprobe/infer/llama/internal/native"
)

// products multiplies by the weights in place of llama.cpp. Built without AVX2, as
// conda-forge's is, its own kernels use a tenth of the CPU's speed. With AVX2 they
// round the activations to as few as 8 bits.
type products struct {
	model      *model
	team       *team
	multiplier matmul.Multiplier
	loaded     *tensor           // into the multiplier
	arithmetic matmul.Arithmetic // of loaded
}

// typeTraits is the start of struct ggml_type_traits.
type typeTraits struct {
	_               uintptr // name
	block, _, bytes int64
	_               bool // is_quantized
	expand          uintptr
}

// ggmlFormat returns a type of weights as ggml expands it, without vector instructions.
func (l *library) ggmlFormat(kind int32) (matmul.Format, bool) {
	traits := l.typeTraits(kind)
	format, ok := matmul.Foreign(int(traits.block), int(traits.bytes), func(from unsafe.Pointer, to *float32, count int) {
		purego.SyscallN(traits.expand, uintptr(from), uintptr(unsafe.Pointer(to)), uintptr(count))
	})
	return format, ok && traits.expand != 0
}

// offer returns how to compute the product t, or nil.
func (p *products) offer(t *tensor) func() error {
	lib, source, x := p.model.lib, t.sources[0], t.sources[1]
	if isProductByHead(t) {
		return func() error { p.multiplyByHead(t); return nil }
	}
	if !isPlainProduct(t) || source.kind != native.TypeF32 && !p.model.hardware.anyWeights {
		return nil
	}
	format, ok := matmul.FormatOf(source.kind)
	if !ok {
		format, ok = lib.ggmlFormat(source.kind)
	}
	if !ok || source.stride[0] != lib.typeTraits(source.kind).bytes {
		return nil
	}
	weights := &matmul.Weights{Matrix: source.matrix(0), Format: format, Arithmetic: matmul.Float32}
	if name, fixed := weightsName(source); fixed {
		// What needs a float32 KV cache needs float32 here too. So does the output matrix: its input
		// has large outliers, and in int16 it would multiply the error of GPT-2's logits by six.
		if !p.model.float32Cache && bytes.HasPrefix(name, []byte("blk.")) && matmul.Int16.Fits(weights.Width) {
			weights.Arithmetic = matmul.Int16
		}
		weights = p.model.kept.of(p.model, weights)
	}
	return func() error {
		// The queries, keys and values have one input. forget never hears of a graph's own inputs.
		if p.loaded != x || x.sources[0] == nil || p.arithmetic != weights.Arithmetic {
			p.multiplier.Load(x.matrix(0), weights.Arithmetic, p.team)
			p.loaded, p.arithmetic = x, weights.Arithmetic
		}
		p.multiplier.Multiply(t.matrix(0), weights, p.team)
		return nil
	}
}

// forget notes that t is about to be computed, which in a batch that llama.cpp splits may be again.
func (p *products) forget(t *tensor) {
	if t == p.loaded {
		p.loaded = nil
	}
}

// isPlainProduct checks the shapes that our products assume.
func isPlainProduct(t *tensor) bool {
	weights, x := t.sources[0], t.sources[1]
	return t.isRows() && x.isRows() && matmul.Float32.Fits(int(x.size[0])) &&
		weights.size == [4]int64{x.size[0], t.size[0], 1, 1} && t.size[0] > 0 && t.size[1] == x.size[1]
}

// isProductByHead recognises the products of attention with a float32 KV cache.
func isProductByHead(t *tensor) bool {
	cache, x := t.sources[0], t.sources[1]
	for _, m := range []*tensor{t, cache, x} {
		if m.kind != native.TypeF32 || m.stride[0] != 4 || slices.Contains(m.size[:], 0) || m.size[3] != 1 {
			return false
		}
	}
	return cache.sources[0] != nil && x.size[2] > 1 && matmul.Float32.Fits(int(x.size[0]))
}

func (p *products) multiplyByHead(t *tensor) {
	cache, x := t.sources[0], t.sources[1]
	format, _ := matmul.FormatOf(native.TypeF32)
	group := int(x.size[2] / cache.size[2])
	p.loaded = nil
	for head := range int(x.size[2]) {
		p.multiplier.Load(x.matrix(head), matmul.Float32, p.team)
		p.multiplier.Multiply(t.matrix(head),
			&matmul.Weights{Matrix: cache.matrix(head / group), Format: format, Arithmetic: matmul.Float32}, p.team)
	}
}

// weightsName tells a tensor of the model's file, which never changes, from an adapter's or a computed one.
func weightsName(t *tensor) (name []byte, fixed bool) {
	name, _, _ = bytes.Cut(t.name[:], []byte{0})
	return name, t.sources[0] == nil && bytes.HasSuffix(name, []byte(".weight"))
}

func (t *tensor) matrix(head int) matmul.Matrix {
	return matmul.Matrix{Data: t.at(0, head), Rows: int(t.size[1]), Width: int(t.size[0]), Stride: int(t.stride[1])}
}
