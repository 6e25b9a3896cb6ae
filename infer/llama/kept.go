package llama

import (
	"unsafe"

	"github.com/fairprobe/fairprobe/infer/llama/internal/matmul"
)

// keptWeights holds a model's matrices packed for our products, as far as memory allows.
// That saves most in small batches, and changes no result.
type keptWeights struct {
	matrices map[unsafe.Pointer]*matmul.Weights // by their data
	rooms    [][]byte
	bytes    uint64
	full     bool
}

// of returns the weights to multiply by. They are kept from their second use, so that a
// single batch pays nothing for it.
func (k *keptWeights) of(m *model, fresh *matmul.Weights) *matmul.Weights {
	w := k.matrices[fresh.Data]
	switch {
	case w == nil:
		if k.matrices == nil {
			k.matrices = map[unsafe.Pointer]*matmul.Weights{}
		}
		k.matrices[fresh.Data] = fresh
		return fresh
	case w.Matrix != fresh.Matrix:
		return fresh
	case w.IsKept() || k.full:
		return w
	}
	var room []byte
	size := w.KeptBytes()
	if m.hardware.capacity.mayKeep(m.sizes, k.bytes+uint64(size), ownAllocation().spare-float64(size)) {
		room = allocate(size)
	}
	if k.full = room == nil; !k.full {
		w.Keep(room)
		k.rooms, k.bytes = append(k.rooms, room), k.bytes+uint64(len(room))
	}
	return w
}

func (k *keptWeights) free() {
	for _, room := range k.rooms {
		release(room)
	}
	*k = keptWeights{}
}
