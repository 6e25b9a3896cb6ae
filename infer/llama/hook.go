package llama

import (
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ebitengine/purego"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// A hook steps in while llama.cpp computes a batch, to read and edit the
// residual stream and to take over attention.
type hook struct {
	id        uintptr
	model     *model
	attention *sparseAttention // nil to leave attention to llama.cpp
	cancelled <-chan struct{}

	rows    []row
	outputs []output
	visits  map[int]int // so far, to each layer that this batch captures or edits
	buffer  []float32
	err     error
}

// Callbacks can never be freed, so all hooks share one and C is given an id.
var (
	hookCallback  = sync.OnceValue(func() uintptr { return purego.NewCallback(onTensor) })
	abortCallback = sync.OnceValue(func() uintptr { return purego.NewCallback(shouldAbort) })
	hooks         sync.Map
	lastHookID    atomic.Uintptr
)

func newHook(m *model) *hook {
	h := &hook{id: lastHookID.Add(1), model: m}
	if m.hardware.sparse {
		h.attention = &sparseAttention{lib: m.lib, threads: m.hardware.threads}
	}
	hooks.Store(h.id, h)
	return h
}

func (h *hook) release() { hooks.Delete(h.id) }

// expect has the next decode fill in the outputs' activations.
func (h *hook) expect(rows []row, outputs []output) {
	h.rows, h.outputs, h.visits, h.err = rows, outputs, map[int]int{}, nil
	if h.attention != nil {
		h.attention.reset()
	}
	for i, r := range rows {
		if len(r.layers) > 0 {
			outputs[i].states = make(map[int][]float32, len(r.layers))
		}
		for _, layer := range r.layers {
			h.visits[layer] = 0
		}
		for _, e := range r.edits {
			// Only logits depend on the last layer.
			if r.logits || e.Layer < h.model.info.Layers-1 {
				h.visits[e.Layer] = 0
			}
		}
	}
}

// shouldAbort is asked after each tensor that the CPU computes.
func shouldAbort(id uintptr) uintptr {
	found, _ := hooks.Load(id)
	select {
	case <-found.(*hook).cancelled:
		return 1
	default:
		return 0
	}
}

// onTensor is asked about each tensor before it is computed, and is called again
// afterwards if it said yes. A no at that point would skip the rest of the graph.
func onTensor(t *tensor, ask, id uintptr) uintptr {
	found, _ := hooks.Load(id)
	h := found.(*hook)
	layer, wanted := h.layerOf(t)
	switch asking := byte(ask) != 0; {
	case asking && !wanted && (h.attention == nil || !h.attention.claim(t)):
		return 0
	case asking:
	case h.attention != nil && h.attention.claimed == t:
		if err := h.attention.compute(); err != nil {
			h.err = err
		}
	case wanted:
		h.visit(t, layer)
	}
	return 1
}

// layerOf recognises a wanted layer's output, which is named l_out-N.
func (h *hook) layerOf(t *tensor) (layer int, wanted bool) {
	if len(h.visits) == 0 {
		return 0, false
	}
	number, ok := strings.CutPrefix(h.model.lib.tensorName(t), "l_out-")
	if !ok {
		return 0, false
	}
	layer, err := strconv.Atoi(number)
	_, wanted = h.visits[layer]
	return layer, err == nil && wanted
}

// check reports whether the last decode reached every layer that was expected.
func (h *hook) check() error {
	for layer, visits := range h.visits {
		if h.err == nil && visits == 0 {
			h.err = h.unsupported(layer, "is not exposed")
		}
	}
	return h.err
}

func (h *hook) unsupported(layer int, reason string) error {
	return usererr.Errorf("cannot capture or edit the activations of a %s model: "+
		"in llama.cpp the output of layer %d %s", h.model.info.Architecture, layer, reason)
}
