package ggml

import (
	"math"

	"github.com/fairprobe/fairprobe/infer/llama/internal/native"
)

// A Graph is a computation in the making. A tensor is computed only if one that
// was given to Run depends on it.
type Graph struct {
	contexts []uintptr
	made     int // tensors
	leaves   map[*Tensor]bool
	order    []*Tensor
	inputs   []func()
}

// NewGraph returns an empty graph, which the caller frees.
func NewGraph() *Graph { return &Graph{leaves: map[*Tensor]bool{}} }

// Free invalidates the graph's tensors.
func (g *Graph) Free() {
	for _, context := range g.contexts {
		call("free", context)
	}
}

// context returns one with room for a tensor that has those sources. A full
// context aborts the process, so a graph takes more as it grows.
func (g *Graph) context(sources ...*Tensor) uintptr {
	const tensors = 2048
	if g.made%tensors == 0 {
		g.contexts = append(g.contexts, newContext(tensors*call("tensor_overhead")))
	}
	g.made++
	for _, source := range sources {
		if source != nil && source.IsLeaf() {
			g.leaves[source] = true
		}
	}
	return g.contexts[len(g.contexts)-1]
}

func (g *Graph) apply(name string, sources []*Tensor, integers ...int) *Tensor {
	arguments := append(make([]uintptr, 0, 8), g.context(sources...))
	for _, source := range sources {
		arguments = append(arguments, source.address())
	}
	for _, n := range integers {
		arguments = append(arguments, uintptr(n))
	}
	return asTensor(call(name, arguments...))
}

// Op applies the function ggml_NAME, which takes only tensors.
func (g *Graph) Op(name string, sources ...*Tensor) *Tensor { return g.apply(name, sources) }

// Input adds a matrix with those values, in rows of that width.
func Input[E int32 | float32](g *Graph, values []E, width int) *Tensor {
	kind := native.TypeF32
	if _, integers := any(values).([]int32); integers {
		kind = native.TypeI32
	}
	t := g.apply("new_tensor_2d", nil, kind, width, len(values)/width)
	call("set_input", t.address())
	g.inputs = append(g.inputs, func() {
		if t.buffer != 0 { // An input that nothing reads has no memory.
			Write(t, values)
		}
	})
	return t
}

// Run has t computed before all that is run later. Memory is used again as soon
// as nothing later needs it, so the order decides how much the graph takes.
func (g *Graph) Run(t *Tensor) *Tensor {
	g.order = append(g.order, t)
	return t
}

// Output returns a copy of t that can be read once the graph is computed.
func (g *Graph) Output(t *Tensor) *Tensor {
	t = g.Op("cont", t)
	call("set_output", t.address())
	return g.Run(t)
}

// Product is ggml_mul_mat: the dot product of each of a's rows with each of b's.
func (g *Graph) Product(a, b *Tensor) *Tensor {
	const float32Sums = 10 // GGML_PREC_F32, without which a GPU may add in float16
	t := g.Op("mul_mat", a, b)
	setPrecision := "mul_mat_set_prec"
	if lib.Current {
		setPrecision = "prec_set_acc"
	}
	call(setPrecision, t.address(), float32Sums)
	return t
}

// Reshape gives contiguous values other sizes.
func (g *Graph) Reshape(t *Tensor, size0, size1, size2 int) *Tensor {
	return g.apply("reshape_3d", []*Tensor{t}, size0, size1, size2)
}

// Swap copies t with two of its first three dimensions exchanged.
func (g *Graph) Swap(t *Tensor, i, j int) *Tensor {
	axes := []int{0, 1, 2, 3}
	axes[i], axes[j] = j, i
	return g.Op("cont", g.apply("permute", []*Tensor{t}, axes...))
}

// View shows count indexes of one dimension, from start. It need not be contiguous.
func (g *Graph) View(t *Tensor, dimension, start, count int) *Tensor {
	size := t.Size
	size[dimension] = count
	return g.apply("view_3d", []*Tensor{t}, size[0], size[1], size[2], t.stride[1], t.stride[2],
		start*t.stride[dimension])
}

// Concat joins a and b along a dimension.
func (g *Graph) Concat(a, b *Tensor, dimension int) *Tensor {
	return g.apply("concat", []*Tensor{a, b}, dimension)
}

// Affine is scale × t + bias.
func (g *Graph) Affine(t *Tensor, scale, bias float32) *Tensor {
	return lib.scaleBias(g.context(t), t, scale, bias)
}

// Clamp limits t's values. It may overwrite t.
func (g *Graph) Clamp(t *Tensor, low, high float32) *Tensor {
	return lib.clamp(g.context(t), t, low, high)
}

// RMSNorm divides each row by √(mean square + epsilon).
func (g *Graph) RMSNorm(t *Tensor, epsilon float32) *Tensor {
	return lib.rmsNorm(g.context(t), t, epsilon)
}

// Softmax is that of scale × t + mask, in each row. The mask may be nil.
func (g *Graph) Softmax(t, mask *Tensor, scale float32) *Tensor {
	return lib.softmax(g.context(t, mask), t, mask, scale, 0)
}

// Rope rotates t, which is head size × heads × tokens, with the Params of another
// ROPE tensor. The frequencies' factors may be nil.
func (g *Graph) Rope(t, positions, factors *Tensor, p [16]int32) *Tensor {
	return lib.rope(g.context(t, positions, factors), t, positions, factors, p[1], p[2], p[4],
		Float(p[5]), Float(p[6]), Float(p[7]), Float(p[8]), Float(p[9]), Float(p[10]))
}

// Float reads one of a tensor's Params that is a float.
func Float(param int32) float32 { return math.Float32frombits(uint32(param)) }

// finish returns the graph as ggml has it, and the number of its nodes and leaves.
func (g *Graph) finish() (handle uintptr, size int) {
	room := uintptr(g.made + len(g.leaves))
	context := newContext(call("graph_overhead_custom", room, 0))
	g.contexts = append(g.contexts, context)
	handle = call("new_graph_custom", context, room, 0)
	for _, t := range g.order {
		call("build_forward_expand", handle, t.address())
	}
	return handle, int(int32(call("graph_n_nodes", handle))) + len(g.leaves)
}
