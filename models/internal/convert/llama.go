package convert

import "slices"

// describeLlama covers Llama 2 and 3, and SmolLM2.
func describeLlama(file config) (*model, error) {
	c := decoderConfig{Context: 2048, Epsilon: 1e-6, Activation: "silu"} // transformers' defaults, as everywhere
	if err := file.decode("LlamaForCausalLM", &c); err != nil {
		return nil, err
	}
	if c.window() != 0 {
		return nil, unsupported("sliding_window")
	}
	return c.asLlama("llama")
}

// asLlama is for graphs that have Llama's tensors and rotate neighbouring rows.
func (c decoderConfig) asLlama(architecture string) (*model, error) {
	if err := c.complete("silu"); err != nil {
		return nil, err
	}
	m := c.start(architecture)
	if err := c.addRotary(m); err != nil {
		return nil, err
	}
	attention := c.attention()
	attention[0].rotaryHead, attention[1].rotaryHead = c.HeadSize, c.HeadSize
	c.addWeights(m, c.llamaBlock(attention))
	return m, nil
}

func (c decoderConfig) llamaBlock(attention []weight) []weight {
	return slices.Concat(
		[]weight{vector("attn_norm", "input_layernorm", c.HiddenSize)}, attention,
		[]weight{vector("ffn_norm", "post_attention_layernorm", c.HiddenSize)}, c.feedForward())
}
