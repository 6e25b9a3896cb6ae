package convert

import (
	"slices"
	"strings"
)

type qwenConfig struct {
	decoderConfig
	UseWindow    bool `json:"use_sliding_window"`
	FirstSliding int  `json:"max_window_layers"`
}

func readQwen(file config, class string, headSize int) (decoderConfig, error) {
	c := qwenConfig{FirstSliding: 28, decoderConfig: decoderConfig{
		HeadSize: headSize, Context: 32768, Epsilon: 1e-6, Activation: "silu", Window: new(4096),
	}}
	if err := file.decode(class, &c); err != nil {
		return decoderConfig{}, err
	}
	if c.UseWindow &&
		(c.LayerTypes == nil && c.FirstSliding < c.Layers || slices.Contains(c.LayerTypes, slidingLayer)) {
		c.keepWithinWindow()
	}
	err := c.complete("silu")
	return c.decoderConfig, err
}

// describeQwen2 covers Qwen 1.5, 2 and 2.5.
func describeQwen2(file config) (*model, error) {
	c, err := readQwen(file, "Qwen2ForCausalLM", 0)
	if err != nil {
		return nil, err
	}
	if err := c.checkHeadsFillWidth(); err != nil {
		return nil, err
	}
	attention := c.attention()
	for _, w := range attention[:3] {
		attention = append(attention, weight{
			name: strings.TrimSuffix(w.name, "weight") + "bias",
			from: strings.TrimSuffix(w.from, "weight") + "bias", shape: w.shape[:1],
		})
	}
	m := c.start("qwen2")
	c.addWeights(m, c.llamaBlock(attention))
	return m, c.addRotary(m)
}

func describeQwen3(file config) (*model, error) {
	c, err := readQwen(file, "Qwen3ForCausalLM", 128)
	if err != nil {
		return nil, err
	}
	m := c.start("qwen3")
	c.addWeights(m, c.llamaBlock(append(c.attention(), queryKeyNorms(c.HeadSize, c.HeadSize)...)))
	return m, c.addRotary(m)
}
