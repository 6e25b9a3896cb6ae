package convert

import "slices"

// describeMistral uses llama.cpp's Llama unless the window matters, since that
// graph has none.
func describeMistral(file config) (*model, error) {
	c := decoderConfig{Context: 131072, Epsilon: 1e-6, Activation: "silu", Window: new(4096)}
	if err := file.decode("MistralForCausalLM", &c); err != nil {
		return nil, err
	}
	if c.window() > 0 && c.window() < c.Context && c.fitsMiMo2() {
		return c.asMiMo2()
	}
	c.keepWithinWindow()
	return c.asLlama("llama")
}

// fitsMiMo2 is false for tied embeddings and rotary scaling, which that graph
// lacks, and for layer_types, which not every version of transformers obeys.
func (c decoderConfig) fitsMiMo2() bool {
	return !c.Tied && c.LayerTypes == nil && c.rotary().kind() == "default"
}

// asMiMo2 makes every layer slide. Without its optional experts, sinks and value
// scale, llama.cpp's MiMo-V2 is Llama with a window. It rotates a head's halves,
// as transformers does, so no rows are interleaved.
func (c decoderConfig) asMiMo2() (*model, error) {
	if err := c.complete("silu"); err != nil {
		return nil, err
	}
	c.idleBlocks = 1
	m := c.start("mimo2")
	if err := c.addRotary(m); err != nil {
		return nil, err
	}
	c.addWeights(m, c.llamaBlock(c.attention()))
	m.addIdleBlock(c.Layers)
	m.meta.Float(m.key("rope.freq_base_swa"), c.rotary().Base)
	m.meta.Uint(m.key("attention.sliding_window"), c.window())
	m.meta.Ints(m.key("attention.sliding_window_pattern"), append(slices.Repeat([]int32{1}, c.Layers), 0))
	m.meta.Uint(m.key("expert_feed_forward_length"), 0) // required even without experts
	return m, nil
}
