package convert

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

const neoXPrefix = "gpt_neox."

// tanhGELUs are transformers' names for the one GELU that llama.cpp's graphs use.
var tanhGELUs = []string{"gelu_new", "gelu_fast", "gelu_pytorch_tanh"}

type neoXConfig struct {
	Vocabulary    int     `json:"vocab_size"`
	HiddenSize    int     `json:"hidden_size"`
	FeedForward   int     `json:"intermediate_size"`
	Layers        int     `json:"num_hidden_layers"`
	Heads         int     `json:"num_attention_heads"`
	Context       int     `json:"max_position_embeddings"`
	Epsilon       float64 `json:"layer_norm_eps"`
	Activation    string  `json:"hidden_act"`
	Tied          bool    `json:"tie_word_embeddings"`
	AttentionBias bool    `json:"attention_bias"`
	Parallel      bool    `json:"use_parallel_residual"`

	rotaryConfig
	OlderBase  float64  `json:"rotary_emb_base"`
	OlderShare *float64 `json:"rotary_pct"`
}

// describeGPTNeoX covers Pythia and GPT-NeoX-20B.
func describeGPTNeoX(file config) (*model, error) {
	c := neoXConfig{Context: 2048, Epsilon: 1e-5, Activation: "gelu", AttentionBias: true, Parallel: true}
	if err := file.decode("GPTNeoXForCausalLM", &c); err != nil {
		return nil, err
	}
	if err := c.check(); err != nil {
		return nil, err
	}
	m := &model{
		architecture: "gptneox", vocabulary: c.Vocabulary, prefix: neoXPrefix,
		buffers: []string{".attention.bias", ".attention.masked_bias", ".rotary_emb.inv_freq"},
		// transformers 5 calls the output matrix lm_head, and reads either name.
		rename: func(name string) string { return strings.Replace(name, "embed_out.", "lm_head.", 1) },
	}
	m.meta.Text("general.architecture", m.architecture)
	m.meta.Uint(m.key("context_length"), c.Context)
	m.meta.Uint(m.key("embedding_length"), c.HiddenSize)
	m.meta.Uint(m.key("feed_forward_length"), c.FeedForward)
	m.meta.Uint(m.key("block_count"), c.Layers)
	m.meta.Uint(m.key("attention.head_count"), c.Heads)
	m.meta.Float(m.key("attention.layer_norm_epsilon"), c.Epsilon)
	m.meta.Bool(m.key("use_parallel_residual"), c.Parallel)
	c.addWeights(m)
	return m, c.addRotary(m)
}

func (c neoXConfig) check() error {
	err := checkSizes(c.Layers, map[string]int{
		"vocab_size": c.Vocabulary, "hidden_size": c.HiddenSize, "intermediate_size": c.FeedForward,
		"num_attention_heads": c.Heads, "max_position_embeddings": c.Context,
	})
	switch {
	case err != nil:
		return err
	case c.HiddenSize%c.Heads != 0:
		return usererr.Errorf("hidden_size %d can't be split over %d heads", c.HiddenSize, c.Heads)
	case c.Activation != "gelu" && !slices.Contains(tanhGELUs, c.Activation):
		return unsupported("the activation %q", c.Activation)
	case c.Tied:
		return unsupported("GPT-NeoX with tie_word_embeddings")
	case !c.AttentionBias:
		return unsupported("GPT-NeoX without attention_bias")
	}
	return nil
}

func (c neoXConfig) addWeights(m *model) {
	qkv := withBias("attn_qkv", "attention.query_key_value", 3*c.HiddenSize, c.HiddenSize)
	qkv[0].fusedHeads, qkv[1].fusedHeads = c.Heads, c.Heads
	m.addEmbeddings(neoXPrefix+"embed_in.weight", c.HiddenSize, false)
	m.add(withBias("output_norm", neoXPrefix+"final_layer_norm", c.HiddenSize)...)
	m.addBlocks(c.Layers, neoXPrefix+"layers.%d.", slices.Concat(
		withBias("attn_norm", "input_layernorm", c.HiddenSize),
		qkv,
		withBias("attn_output", "attention.dense", c.HiddenSize, c.HiddenSize),
		withBias("ffn_norm", "post_attention_layernorm", c.HiddenSize),
		withBias("ffn_up", "mlp.dense_h_to_4h", c.FeedForward, c.HiddenSize),
		withBias("ffn_down", "mlp.dense_4h_to_h", c.HiddenSize, c.FeedForward),
	))
}

// addRotary records the rotation of the first part of each head.
func (c neoXConfig) addRotary(m *model) error {
	p := *cmp.Or(c.Scaling, c.Parameters, &rotaryParameters{})
	base := cmp.Or(p.Base, c.OlderBase, 10000)
	share := cmp.Or(p.Share, *cmp.Or(c.OlderShare, new(0.25)))
	headSize := c.HiddenSize / c.Heads
	rotated := int(float64(headSize) * share)
	switch kind := cmp.Or(p.kind(), "default"); {
	case kind != "default":
		return unsupported("the rotary scaling %q in GPT-NeoX", kind)
	// transformers 4 saves each number under both names, and its versions differ in which they read.
	case cmp.Or(c.Base, base) != base:
		return unsupported("a rope_theta of %v beside a rotary_emb_base of %v", c.Base, base)
	case cmp.Or(c.Share, share) != share:
		return unsupported("a partial_rotary_factor of %v beside a rotary_pct of %v", c.Share, share)
	case rotated < 2 || rotated > headSize || rotated%2 != 0:
		return unsupported("a rotary_pct of %v, which rotates %d of a head's %d dimensions", share, rotated, headSize)
	}
	m.meta.Uint(m.key("rope.dimension_count"), rotated)
	m.meta.Float(m.key("rope.freq_base"), base)
	return nil
}
