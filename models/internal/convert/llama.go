package convert

import (
	"cmp"

	"github.com/fairprobe/fairprobe/internal/fault"
)

type llamaConfig struct {
	rotaryConfig
	Vocabulary    int     `json:"vocab_size"`
	Width         int     `json:"hidden_size"`
	FeedForward   int     `json:"intermediate_size"`
	Layers        int     `json:"num_hidden_layers"`
	Heads         int     `json:"num_attention_heads"`
	KeyValueHeads int     `json:"num_key_value_heads"`
	HeadSize      int     `json:"head_dim"`
	Context       int     `json:"max_position_embeddings"`
	Epsilon       float64 `json:"rms_norm_eps"`
	Activation    string  `json:"hidden_act"`
	Tied          bool    `json:"tie_word_embeddings"`
	AttentionBias bool    `json:"attention_bias"`
	MLPBias       bool    `json:"mlp_bias"`
	SlidingWindow int     `json:"sliding_window"`
}

// describeLlama covers Llama 2 and 3, and SmolLM2.
func describeLlama(file config) (*model, error) {
	c := llamaConfig{Context: 2048, Epsilon: 1e-6, Activation: "silu"} // transformers' defaults
	if err := file.decode("LlamaForCausalLM", &c); err != nil {
		return nil, err
	}
	c.KeyValueHeads = cmp.Or(c.KeyValueHeads, c.Heads)
	c.HeadSize = cmp.Or(c.HeadSize, c.Width/max(c.Heads, 1))
	if err := c.check(); err != nil {
		return nil, err
	}

	m := &model{vocabulary: c.Vocabulary, buffers: []string{".rotary_emb.inv_freq"}}
	m.meta.Text("general.architecture", "llama")
	m.meta.Uint("llama.vocab_size", c.Vocabulary)
	m.meta.Uint("llama.context_length", c.Context)
	m.meta.Uint("llama.embedding_length", c.Width)
	m.meta.Uint("llama.feed_forward_length", c.FeedForward)
	m.meta.Uint("llama.block_count", c.Layers)
	m.meta.Uint("llama.attention.head_count", c.Heads)
	m.meta.Uint("llama.attention.head_count_kv", c.KeyValueHeads)
	m.meta.Uint("llama.attention.key_length", c.HeadSize)
	m.meta.Uint("llama.attention.value_length", c.HeadSize)
	m.meta.Float("llama.attention.layer_norm_rms_epsilon", c.Epsilon)
	if err := c.addRotary(m, "llama", c.HeadSize); err != nil {
		return nil, err
	}

	queries, keys := c.Heads*c.HeadSize, c.KeyValueHeads*c.HeadSize
	m.addEmbeddings("model.embed_tokens.weight", c.Width, c.Tied)
	m.add(weight{name: "output_norm.weight", from: "model.norm.weight", shape: []int{c.Width}})
	m.addBlocks(c.Layers, "model.layers.%d.", []weight{
		{name: "attn_norm.weight", from: "input_layernorm.weight", shape: []int{c.Width}},
		{name: "attn_q.weight", from: "self_attn.q_proj.weight", shape: []int{queries, c.Width}, rotaryHead: c.HeadSize},
		{name: "attn_k.weight", from: "self_attn.k_proj.weight", shape: []int{keys, c.Width}, rotaryHead: c.HeadSize},
		{name: "attn_v.weight", from: "self_attn.v_proj.weight", shape: []int{keys, c.Width}},
		{name: "attn_output.weight", from: "self_attn.o_proj.weight", shape: []int{c.Width, queries}},
		{name: "ffn_norm.weight", from: "post_attention_layernorm.weight", shape: []int{c.Width}},
		{name: "ffn_gate.weight", from: "mlp.gate_proj.weight", shape: []int{c.FeedForward, c.Width}},
		{name: "ffn_up.weight", from: "mlp.up_proj.weight", shape: []int{c.FeedForward, c.Width}},
		{name: "ffn_down.weight", from: "mlp.down_proj.weight", shape: []int{c.Width, c.FeedForward}},
	})
	return m, nil
}

func (c llamaConfig) check() error {
	err := checkSizes(c.Layers, map[string]int{
		"vocab_size": c.Vocabulary, "hidden_size": c.Width, "intermediate_size": c.FeedForward,
		"num_attention_heads": c.Heads, "num_key_value_heads": c.KeyValueHeads,
		"head_dim": c.HeadSize, "max_position_embeddings": c.Context,
	})
	switch {
	case err != nil:
		return err
	case c.Heads%c.KeyValueHeads != 0:
		return fault.Input("%d attention heads can't share %d key-value heads", c.Heads, c.KeyValueHeads)
	case c.Activation != "silu":
		return unsupported("hidden_act %q", c.Activation)
	case c.AttentionBias:
		return unsupported("attention_bias")
	case c.MLPBias:
		return unsupported("mlp_bias")
	case c.SlidingWindow != 0:
		return unsupported("sliding_window")
	}
	return nil
}
