package llama

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/ebitengine/purego"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// A hook steps in while llama.cpp computes a batch, to read and edit activations,
// to skip blocks and to hand operations to our own kernels.
type hook struct {
	id        uintptr
	model     *model
	team      *team
	kernels   *kernels // nil to leave every operation to llama.cpp
	cancelled <-chan struct{}

	rows    []row
	outputs []output
	visits  map[site]int // so far, to each site that this batch captures or edits
	// skipTo is the residual stream at which every row can enter, while skipping.
	skipTo    site
	skipping  bool
	suspended []*tensor // that llama.cpp was told not to compute
	buffer    []float32
	err       error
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
	h.team = &team{id: h.id, lib: m.lib, size: m.hardware.threads}
	if m.hardware.kernels {
		h.kernels = newKernels(m, h.team)
	}
	hooks.Store(h.id, h)
	return h
}

func (h *hook) release() { hooks.Delete(h.id) }

// expect has the next decode fill in the outputs' activations.
func (h *hook) expect(rows []row, outputs []output) {
	h.rows, h.outputs, h.visits, h.err = rows, outputs, map[site]int{}, nil
	if h.kernels != nil {
		h.kernels.reset()
	}
	// llama.cpp may use the last batch's graph again.
	for _, t := range h.suspended {
		t.flags |= flagCompute
	}
	h.suspended = h.suspended[:0]
	layers := h.model.info.Layers
	common := shortcut{blocks: layers}
	for i, r := range rows {
		if len(r.sites) > 0 {
			outputs[i].states = make(activations, len(r.sites))
		}
		for _, s := range r.sites {
			h.visits[s] = 0
		}
		for _, e := range r.edits {
			if r.logits || !e.site.onlyInOutputs(layers) {
				h.visits[e.site] = 0
			}
		}
		if r.shortcut.blocks > 0 {
			h.visits[r.shortcut.site()] = 0
		}
		common.blocks = min(common.blocks, r.shortcut.blocks)
	}
	h.skipTo, h.skipping = common.site(), common.blocks > 0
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
	if byte(ask) == 0 {
		h.after(t)
	} else if !h.before(t) {
		return 0
	}
	return 1
}

// before reports whether to stop once llama.cpp has come to t.
func (h *hook) before(t *tensor) bool {
	if h.kernels != nil {
		h.kernels.products.forget(t)
	}
	at := h.stopAt(t)
	switch {
	case h.skipping:
		// Of all that precedes a block, only its input and the copies of the attention masks reach it.
		if h.model.lib.tensorOp(t) != "CPY" {
			h.suspend(t)
		}
		return at.whole && at.site == h.skipTo
	case at.sum:
		h.suspend(t)
	}
	return at.whole || at.sum || h.kernels != nil && h.kernels.claim(t)
}

func (h *hook) after(t *tensor) {
	if h.kernels != nil && h.kernels.claimed == t {
		h.err = cmp.Or(h.err, h.kernels.finish())
		return
	}
	at := h.stopAt(t)
	switch {
	case h.err != nil:
		return
	case h.skipping:
		// A row that enters later needs only be finite until then.
		h.skipping = false
		zeros := h.scratch(int(h.model.lib.tensorBytes(t) / 4))
		clear(zeros)
		h.model.lib.tensorSet(t, &zeros[0], 0, 4*uint64(len(zeros)))
	case at.sum:
		h.visit(t.sources[at.operand], at.branch)
		h.add(t)
	}
	if at.whole && at.site.part == attentionWeights {
		h.readWeights(t, at.site)
	} else if at.whole {
		h.visit(t, at.site)
	}
}

// suspend keeps llama.cpp from computing t in this batch.
func (h *hook) suspend(t *tensor) {
	if h.model.lib.tensorNameAddress(t) != &t.name[0] {
		h.err = h.model.lib.Unsupported(errors.New("its tensors have another layout"))
	} else if t.flags&flagCompute != 0 {
		t.flags &^= flagCompute
		h.suspended = append(h.suspended, t)
	}
}

// check reports whether the last decode reached every site that was expected.
func (h *hook) check() error {
	for s, visits := range h.visits {
		if h.err == nil && visits == 0 {
			h.err = h.unsupported(s, "is not exposed")
		}
	}
	return h.err
}

func (h *hook) unsupported(s site, reason string) error {
	return usererr.Errorf("cannot capture or edit the activations of a %s model: in llama.cpp %v %s",
		h.model.info.Architecture, s, reason)
}
