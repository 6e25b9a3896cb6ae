package llama

import "github.com/fairprobe/fairprobe/infer/llama/internal/matmul"

// keptWeights holds a model's matrices packed for our products, as far as memory allows.
// That saves most in small batches, and changes no result.
type keptWeights struct {
	matrices map[matmul.Matrix]*matmul.Weights
	rooms    [][]byte
	bytes    uint64
	full     bool
	batches  int // about so many are done or planned
}

// worthKeeping is the batches that repay fresh memory, where a virtual machine is slow to supply it.
const worthKeeping = 32

// of returns the weights to multiply by.
func (k *keptWeights) of(m *model, fresh *matmul.Weights) *matmul.Weights {
	if w := k.matrices[fresh.Matrix]; w != nil {
		return w
	}
	if k.full || k.batches < worthKeeping {
		return fresh
	}
	var room []byte
	size := fresh.KeptBytes()
	if m.hardware.capacity.mayKeep(m.sizes, k.bytes+uint64(size), ownAllocation().spare-float64(size)) {
		room = allocate(size)
	}
	if k.full = room == nil; k.full {
		return fresh
	}
	if k.matrices == nil {
		k.matrices = map[matmul.Matrix]*matmul.Weights{}
	}
	fresh.Keep(room)
	k.matrices[fresh.Matrix], k.rooms, k.bytes = fresh, append(k.rooms, room), k.bytes+uint64(size)
	return fresh
}

func (k *keptWeights) expect(batches int) { k.batches += batches }

func (k *keptWeights) free() {
	for _, room := range k.rooms {
		release(room)
	}
	*k = keptWeights{}
}
