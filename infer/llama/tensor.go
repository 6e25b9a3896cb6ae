package llama

import (
	"unsafe"

	"github.com/fairprobe/fairprobe/infer/llama/internal/native"
)

// A tensor is the start of struct ggml_tensor.
type tensor struct {
	kind    int32
	_       uintptr // buffer
	size    [4]int64
	stride  [4]int64 // in bytes
	op      int32
	params  [16]float32
	flags   int32
	sources [10]*tensor
	_       [2]uintptr // view
	data    unsafe.Pointer
	name    [64]byte
}

// flagCompute is GGML_TENSOR_FLAG_COMPUTE. llama.cpp passes over a tensor without it.
const flagCompute = 16

// at returns the address of the vector with those indexes in dimensions 1 and 2.
func (t *tensor) at(i1, i2 int) unsafe.Pointer {
	return unsafe.Add(t.data, int64(i1)*t.stride[1]+int64(i2)*t.stride[2])
}

// inSlice is at, with an index in dimension 3.
func (t *tensor) inSlice(i1, i2, i3 int) unsafe.Pointer {
	return unsafe.Add(t.at(i1, i2), int64(i3)*t.stride[3])
}

// isRows reports whether t is a matrix, not empty, whose rows are unbroken float32.
func (t *tensor) isRows() bool {
	return t != nil && t.kind == native.TypeF32 && t.stride[0] == 4 && t.size[1] > 0 && t.size[2] == 1 && t.size[3] == 1
}
