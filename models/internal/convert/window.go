package convert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

const (
	slidingLayer = "sliding_attention"
	fullLayer    = "full_attention"
)

// window is the number of tokens that a sliding layer sees, or 0.
func (c decoderConfig) window() int {
	if c.Window == nil {
		return 0
	}
	return *c.Window
}

// keepWithinWindow is for graphs that ignore the sliding window. It shortens
// the context to the window, within which every token sees all before it.
func (c *decoderConfig) keepWithinWindow() { c.longest = c.window() }

// layerPattern makes every nth layer a full one, which is the only kind of
// pattern that llama.cpp reads for these architectures.
func layerPattern(layers, n int) []string {
	types := slices.Repeat([]string{slidingLayer}, layers)
	for i := n - 1; n > 0 && i < layers; i += n {
		types[i] = fullLayer
	}
	return types
}

// ensureFullLayer plans an idle block for a model that ends before its first
// full layer, since llama.cpp crashes on one that has only sliding layers.
func (c *decoderConfig) ensureFullLayer(usual int) {
	if c.Layers < usual && !slices.Contains(c.LayerTypes, fullLayer) {
		c.idleBlocks = 1
	}
}

// addIdleBlock appends a block of zeros, which adds nothing to the residual
// stream. The engine does not count it among the model's layers.
func (m *model) addIdleBlock(layers int) {
	for _, w := range m.weights {
		if name, ok := strings.CutPrefix(w.name, "blk.0."); ok {
			m.add(weight{name: fmt.Sprintf("blk.%d.%s", layers, name), shape: w.shape, zero: true})
		}
	}
	m.meta.Uint(m.key("fairprobe.idle_blocks"), 1)
}

// addWindow records which layers slide, and reports whether any does. Without
// layer_types, every usual-th layer is a full one.
func (c decoderConfig) addWindow(m *model, usual int) (slides bool, err error) {
	types := c.LayerTypes
	if types == nil {
		types = layerPattern(c.Layers, usual)
	}
	period := slices.Index(types, fullLayer) + 1
	if c.idleBlocks > 0 {
		period = c.Layers + 1
		m.addIdleBlock(c.Layers)
	}
	switch {
	case len(types) != c.Layers:
		return false, usererr.Errorf("layer_types has %d entries for %d layers", len(types), c.Layers)
	case period == 0 || !slices.Equal(types, layerPattern(c.Layers, period)):
		return false, unsupported("layer_types other than sliding layers with a full one at regular intervals")
	case period == 1:
		return false, nil
	case c.window() == 0:
		return false, usererr.Errorf("some layers slide, but sliding_window is not set")
	}
	m.meta.Uint(m.key("attention.sliding_window"), c.window())
	m.meta.Uint(m.key("attention.sliding_window_pattern"), period)
	return true, nil
}
