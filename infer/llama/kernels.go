package llama

// kernels compute some operations in place of llama.cpp, where they are quicker.
type kernels struct {
	lib       *library
	team      *team
	products  products
	attention *sparseAttention // nil to leave attention to llama.cpp
	ops       map[int32]string // asking ggml costs more than some operations do

	claimed *tensor
	compute func() error // the claimed tensor
}

func newKernels(m *model, team *team) *kernels {
	k := &kernels{lib: m.lib, team: team, products: products{model: m, team: team}, ops: map[int32]string{}}
	if m.hardware.sparse {
		k.attention = &sparseAttention{team: team}
	}
	return k
}

// claim reports whether the kernels will compute t, and if so stops llama.cpp from doing it.
// Its sources are not yet computed.
func (k *kernels) claim(t *tensor) bool {
	if t.flags&flagCompute == 0 {
		return false
	}
	op, known := k.ops[t.op]
	if !known {
		if k.lib.tensorNameAddress(t) != &t.name[0] {
			return false
		}
		op = k.lib.opName(t.op)
		k.ops[t.op] = op
	}
	switch {
	case op == "MUL_MAT":
		k.compute = k.products.offer(t)
	case op == "FLASH_ATTN_EXT" && k.attention != nil:
		k.compute = k.attention.offer(t)
	default:
		k.compute = k.offerRows(op, t)
	}
	if k.compute != nil {
		t.flags &^= flagCompute
		k.claimed = t
	}
	return k.compute != nil
}

func (k *kernels) finish() error {
	defer k.release()
	return k.compute()
}

// release gives back the claimed tensor, whose graph llama.cpp may use again.
func (k *kernels) release() {
	if k.claimed != nil {
		k.claimed.flags |= flagCompute
	}
	k.claimed = nil
}

// reset forgets the last batch, which may have failed midway.
func (k *kernels) reset() {
	k.release()
	if k.attention != nil {
		k.attention.chains = nil
	}
}
