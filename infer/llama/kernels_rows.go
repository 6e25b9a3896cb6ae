package llama

import (
	"unsafe"

	"github.com/fairprobe/fairprobe/infer/llama/internal/native"
	"github.com/fairprobe/fairprobe/infer/llama/internal/vector"
)

// offerRows returns how to compute t, if it is an operation on each token's vector that
// llama.cpp does slowly.
func (k *kernels) offerRows(op string, t *tensor) func() error {
	x, other := t.sources[0], t.sources[1]
	if !x.isRows() || x.size[0]%vector.Lanes != 0 || t.size[0] != x.size[0] {
		return nil
	}
	width, sameShape := int(x.size[0]), t.isRows() && t.size == x.size
	switch {
	case op == "RMS_NORM" && sameShape:
		return k.eachRow(x, func(i int) { vector.RMSNorm(t.at(i, 0), x.at(i, 0), width, t.params[0]) })
	case op == "GLU" && sameShape && other.isRows() && other.size == x.size && k.lib.tensorOp(t) == "SWIGLU":
		return k.eachRow(x, func(i int) { vector.SwiGLU(t.at(i, 0), x.at(i, 0), other.at(i, 0), width) })
	case op == "SET_ROWS" && t.kind == native.TypeF16 && t.stride[0] == 2 && // into the KV cache
		other.kind == native.TypeI64 && other.stride[0] == 8 && other.size == [4]int64{x.size[1], 1, 1, 1}:
		return k.eachRow(x, func(i int) {
			cell := *(*int64)(unsafe.Add(other.data, 8*i))
			vector.ToFloat16(t.at(int(cell), 0), x.at(i, 0), width)
		})
	}
	return nil
}

func (k *kernels) eachRow(x *tensor, f func(i int)) func() error {
	const together = 16
	return func() error {
		rows := int(x.size[1])
		k.team.Each((rows+together-1)/together, func(_, part int) {
			for i := part * together; i < min(rows, (part+1)*together); i++ {
				f(i)
			}
		})
		return nil
	}
}
