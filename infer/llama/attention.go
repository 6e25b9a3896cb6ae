package llama

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/fairprobe/fairprobe/infer/llama/internal/native"
	"github.com/fairprobe/fairprobe/infer/llama/internal/vector"
)

// sparseAttention computes flash attention in place of llama.cpp.
//
// In a prefix tree a token sees a small, scattered part of the cache. llama.cpp
// computes every 64 × 64 tile in which any token sees any cell, and without AVX2
// that costs more than the rest of the model. This visits only the cells that a
// token sees. It takes the mask, keys and values from llama.cpp, and leaves to
// it every variant but the plain one.
type sparseAttention struct {
	team    *team
	workers []*vector.Attender
	// chains is for each mask of this pass through the model. firstLayer names the
	// tensor with which a pass begins.
	chains     map[*tensor][]chain
	firstLayer [64]byte
}

// A chain is tokens in a row, each of which sees one cell more than the one before.
// The last sees all the cells.
type chain struct {
	first, tokens int
	cells         []int32
}

// offer returns how to compute the flash attention t, or nil.
func (a *sparseAttention) offer(t *tensor) func() error {
	if t.sources[3] == nil || !isPlainAttention(t) {
		return nil
	}
	if a.chains == nil || t.name == a.firstLayer {
		a.chains, a.firstLayer = map[*tensor][]chain{}, t.name
	}
	return func() error { return a.compute(t) }
}

// isPlainAttention checks all that compute assumes. The shapes are
//
//	q      width, tokens, heads, slices      float32
//	k, v   width, cells, kv heads            float16
//	mask   columns, tokens, 1, slices        float16
//	listed columns, slices                   int32
//	t      width of v, heads, tokens, slices float32
//
// llama.cpp 1.0 cuts a batch into slices, and lists the cell of each column of a slice's mask.
// Without that list there is one slice, and the columns are the cells.
func isPlainAttention(t *tensor) bool {
	q, k, v, mask, sinks, listed := t.sources[0], t.sources[1], t.sources[2], t.sources[3], t.sources[4], t.sources[5]
	for _, x := range []*tensor{t, q} {
		if x.kind != native.TypeF32 || x.stride[0] != 4 || x.size[0]%vector.Lanes != 0 {
			return false
		}
	}
	for _, x := range []*tensor{k, v, mask} {
		if x.kind != native.TypeF16 || x.stride[0] != 2 {
			return false
		}
	}
	columns, sliceCount := k.size[1], int64(1)
	if listed != nil {
		if listed.kind != native.TypeI32 || listed.stride[0] != 4 {
			return false
		}
		columns, sliceCount = listed.size[0], listed.size[1]
	}
	alibi, softCap := t.params[1], t.params[2]
	isBare := sinks == nil && !slices.ContainsFunc(t.sources[6:], func(source *tensor) bool { return source != nil })
	return t.params[0] > 0 && alibi == 0 && softCap == 0 && isBare &&
		k.size[0] == q.size[0] && v.size[1] == k.size[1] && v.size[2] == k.size[2] && q.size[2]%k.size[2] == 0 &&
		k.size[3] == 1 && v.size[3] == 1 && q.size[3] == sliceCount && mask.size[3] == sliceCount &&
		mask.size[0] == columns && mask.size[1] >= q.size[1] && mask.size[2] == 1 &&
		t.size == [4]int64{v.size[0], q.size[2], q.size[1], sliceCount}
}

// visibleCells returns them in rising order. It returns nil unless the mask only hides cells, and
// shows the token at least one.
func visibleCells(mask, listed *tensor, token, slice int) (cells []int32) {
	const shown, hidden = 0x0000, 0xFC00 // 0 and −∞ in float16
	for column, bias := range unsafe.Slice((*uint16)(mask.inSlice(token, 0, slice)), mask.size[0]) {
		if bias == shown {
			cells = append(cells, int32(column))
		} else if bias != hidden {
			return nil
		}
	}
	if listed != nil {
		list := unsafe.Slice((*int32)(listed.at(slice, 0)), listed.size[0])
		for i, column := range cells {
			cells[i] = list[column]
		}
		slices.Sort(cells)
	}
	return cells
}

// findChains takes the cells that each token sees, in rising order.
func findChains(visible [][]int32) (chains []chain) {
	for token, cells := range visible {
		if last := len(chains) - 1; last >= 0 && chains[last].tokens < vector.Queries && len(cells) == len(visible[token-1])+1 {
			before := visible[token-1]
			if at := sharedPrefix(before, cells); slices.Equal(before[at:], cells[at+1:]) {
				chains[last].tokens++
				chains[last].cells = append(chains[last].cells, cells[at])
				continue
			}
		}
		chains = append(chains, chain{token, 1, slices.Clip(cells)})
	}
	return chains
}

// compute fills t with softmax(scale · q·k) · v.
func (a *sparseAttention) compute(t *tensor) error {
	q, k, v, mask := t.sources[0], t.sources[1], t.sources[2], t.sources[3]
	perSlice := int(q.size[1])
	if a.chains[mask] == nil {
		visible := make([][]int32, q.size[1]*q.size[3])
		a.team.Each(len(visible), func(_, token int) {
			visible[token] = visibleCells(mask, t.sources[5], token%perSlice, token/perSlice)
		})
		if slices.ContainsFunc(visible, func(cells []int32) bool { return cells == nil }) {
			return errors.New("this model's attention mask is of an unknown kind: use exact evaluation")
		}
		a.chains[mask] = findChains(visible)
	}
	for len(a.workers) < a.team.Size() {
		a.workers = append(a.workers, new(vector.Attender))
	}
	chains, shared := a.chains[mask], int(k.size[2])
	group := int(q.size[2]) / shared
	// By head first, so that the cells that chains share stay in a core's cache.
	a.team.Each(shared*len(chains), func(worker, i int) {
		head, c := i/len(chains), chains[i%len(chains)]
		a.workers[worker].Look(c.cells)
		queries := make([]vector.Query, 0, vector.Queries)
		for n := range c.tokens * group {
			inBatch, own := c.first+n/group, head*group+n%group
			token, slice := inBatch%perSlice, inBatch/perSlice
			queries = append(queries, vector.Query{
				Vector: q.inSlice(token, own, slice), Result: t.inSlice(own, token, slice),
				Sees: len(c.cells) - (c.tokens - 1 - n/group),
			})
			if len(queries) == vector.Queries || n == c.tokens*group-1 {
				a.workers[worker].Attend(queries, k.cache(head), v.cache(head), t.params[0])
				queries = queries[:0]
			}
		}
	})
	return nil
}

func (t *tensor) cache(head int) vector.Cache {
	return vector.Cache{Data: t.at(0, head), Stride: int(t.stride[1]), Width: int(t.size[0])}
}
