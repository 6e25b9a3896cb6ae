package convert

import (
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// unrotatedEvery is fixed in llama.cpp's smollm3 graph: every fourth layer has
// no rotary positions, whatever the file says.
const unrotatedEvery = 4

type smolLM3Config struct {
	decoderConfig
	UseWindow bool  `json:"use_sliding_window"`
	Rotated   []int `json:"no_rope_layers"` // despite its name, 1 is a layer that rotates
	Interval  int   `json:"no_rope_layer_interval"`
}

// describeSmolLM3 is Llama with some layers that see no positions (NoPE).
func describeSmolLM3(file config) (*model, error) {
	c := smolLM3Config{Interval: 4, decoderConfig: decoderConfig{
		KeyValueHeads: 4, Context: 32768, Epsilon: 1e-6, Activation: "silu", Tied: true,
		rotaryConfig: rotaryConfig{Base: 2e6},
	}}
	if err := file.decode("SmolLM3ForCausalLM", &c); err != nil {
		return nil, err
	}
	if c.UseWindow && c.LayerTypes == nil || slices.Contains(c.LayerTypes, slidingLayer) {
		c.keepWithinWindow()
	}
	m, err := c.asLlama("smollm3")
	if err != nil {
		return nil, err
	}
	return m, c.checkRotatedLayers()
}

func (c smolLM3Config) checkRotatedLayers() error {
	switch {
	case c.Rotated == nil && c.Interval < 1:
		return usererr.Errorf("no_rope_layer_interval is out of range: %d, want at least 1", c.Interval)
	case c.Rotated != nil && len(c.Rotated) < c.Layers:
		return usererr.Errorf("no_rope_layers has %d entries for %d layers", len(c.Rotated), c.Layers)
	}
	for layer := range c.Layers {
		if c.rotates(layer) != ((layer+1)%unrotatedEvery != 0) {
			return unsupported("unrotated layers other than every fourth (no_rope_layers, no_rope_layer_interval)")
		}
	}
	return nil
}

func (c smolLM3Config) rotates(layer int) bool {
	if c.Rotated != nil {
		return c.Rotated[layer] != 0
	}
	return (layer+1)%c.Interval != 0
}
