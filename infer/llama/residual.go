package llama

import (
	"math"
	"slices"

	"github.com/fairprobe/fairprobe/infer"
)

// visit edits and then captures the rows of t, the residual stream after a
// layer. It goes through ggml's copies, which reach a GPU's memory too.
func (h *hook) visit(t *tensor, layer int) {
	lib, width := h.model.lib, h.model.info.Width
	rowBytes := 4 * uint64(width)
	count := int(lib.tensorRows(t))
	// The last block computes only the rows that have logits.
	held := make([]int, 0, len(h.rows))
	for i, r := range h.rows {
		if r.logits || count == len(h.rows) {
			held = append(held, i)
		}
	}
	complete := count == len(h.rows) || layer == h.model.info.Layers-1
	// A second visit means that llama.cpp has split the batch, and may have reordered it.
	h.visits[layer]++
	if h.visits[layer] > 1 || !complete || len(held) != count || lib.tensorBytes(t) != uint64(count)*rowBytes {
		h.err = h.unsupported(layer, "is not one float32 vector for each token")
		return
	}
	for start := 0; start < count; start++ {
		end, edited := start, false
		for ; end < count && h.rows[held[end]].uses(layer); end++ {
			edited = edited || h.rows[held[end]].isEdited(layer)
		}
		if end == start {
			continue
		}
		run := held[start:end]
		h.buffer = slices.Grow(h.buffer[:0], len(run)*width)[:len(run)*width]
		offset, size := uint64(start)*rowBytes, uint64(len(run))*rowBytes
		lib.tensorGet(t, &h.buffer[0], offset, size)
		inParallel(h.model.hardware.threads, len(run), func(i int) {
			h.rows[run[i]].visit(layer, h.buffer[i*width:][:width], h.outputs[run[i]].states)
		})
		if edited {
			lib.tensorSet(t, &h.buffer[0], offset, size)
		}
		start = end
	}
}

func (r *row) uses(layer int) bool { return r.isCaptured(layer) || r.isEdited(layer) }

func (r *row) isCaptured(layer int) bool {
	_, found := slices.BinarySearch(r.layers, layer)
	return found
}

func (r *row) isEdited(layer int) bool {
	return slices.ContainsFunc(r.edits, func(e infer.Edit) bool { return e.Layer == layer })
}

// visit edits the row's activation after a layer, and notes it in states if it is wanted.
func (r *row) visit(layer int, state []float32, states map[int][]float32) {
	for _, e := range r.edits {
		if e.Layer == layer {
			applyEdit(e, state)
		}
	}
	if r.isCaptured(layer) {
		states[layer] = slices.Clone(state)
	}
}

func applyEdit(e infer.Edit, h []float32) {
	if e.When != nil && !holds(*e.When, h) {
		return
	}
	copy(h, e.Patch)
	for _, p := range e.Project {
		amount := float32(dot(p.Read, h) - float64(p.Offset))
		for i, w := range p.Write {
			h[i] -= amount * w
		}
	}
	for i, x := range e.Add {
		h[i] += x
	}
}

// holds is false where the cosine is undefined.
func holds(c infer.Condition, h []float32) bool {
	scale := dot(c.Direction, h) / dot(c.Direction, c.Direction)
	var product, square float64
	for i, d := range c.Direction {
		p := math.Tanh(scale * float64(d))
		product, square = product+p*float64(h[i]), square+p*p
	}
	return product/math.Sqrt(square*dot(h, h)) > float64(c.Above)
}

func dot(a, b []float32) (sum float64) {
	b = b[:len(a)]
	for i, x := range a {
		sum += float64(x) * float64(b[i])
	}
	return sum
}

// A runningSum adds up the activations on the path to a node, for the jobs that
// average a prompt through it. It passes down the tree, and is copied only at a
// fork, so memory follows the forks on one path and not the prompts' lengths.
type runningSum struct {
	jobs   []*job
	heirs  int // children that have yet to take the sums
	layers map[int][]float64
}

// average has n and its ancestors sum their activations for j.
func (n *node) average(j *job) {
	for ; n != nil; n = n.parent {
		w := n.want()
		if len(w.sum.jobs) == 0 && n.parent != nil {
			n.parent.want().sum.heirs++
		}
		w.sum.jobs = append(w.sum.jobs, j)
		w.capture(j)
	}
}

// addUp adds n's activations to those of its ancestors, and returns the sums.
func (n *node) addUp(states map[int][]float32) map[int][]float64 {
	if len(n.wants.sum.jobs) == 0 {
		return nil
	}
	above := new(runningSum)
	if n.parent != nil {
		above = &n.parent.wants.sum
		above.heirs--
	}
	// A layer that only a capture of this one token wants gets a sum that nobody reads.
	sums := make(map[int][]float64, len(states))
	for layer, state := range states {
		sum := above.layers[layer]
		if sum == nil {
			sum = make([]float64, len(state))
		} else if above.heirs > 0 {
			sum = slices.Clone(sum)
		}
		for i, x := range state {
			sum[i] += float64(x)
		}
		sums[layer] = sum
	}
	if above.heirs == 0 {
		above.layers = nil
	}
	if n.wants.sum.heirs > 0 {
		n.wants.sum.layers = sums
	}
	return sums
}

func meanOf(sum []float64, count int) []float32 {
	mean := make([]float32, len(sum))
	for i, x := range sum {
		mean[i] = float32(x / float64(count))
	}
	return mean
}
