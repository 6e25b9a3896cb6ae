package convert

import (
	"cmp"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

type gpt2Config struct {
	Vocabulary     int     `json:"vocab_size"`
	HiddenSize     int     `json:"n_embd"`
	FeedForward    int     `json:"n_inner"`
	Layers         int     `json:"n_layer"`
	Heads          int     `json:"n_head"`
	Context        int     `json:"n_positions"`
	Epsilon        float64 `json:"layer_norm_epsilon"`
	Activation     string  `json:"activation_function"`
	Tied           bool    `json:"tie_word_embeddings"`
	Scaled         bool    `json:"scale_attn_weights"`
	ScaledByLayer  bool    `json:"scale_attn_by_inverse_layer_idx"`
	CrossAttention bool    `json:"add_cross_attention"`
}

func describeGPT2(file config) (*model, error) {
	c := gpt2Config{Context: 1024, Epsilon: 1e-5, Activation: "gelu_new", Tied: true, Scaled: true} // transformers' defaults
	if err := file.decode("GPT2LMHeadModel", &c); err != nil {
		return nil, err
	}
	c.FeedForward = cmp.Or(c.FeedForward, 4*c.HiddenSize)
	if err := c.check(); err != nil {
		return nil, err
	}

	m := &model{vocabulary: c.Vocabulary, prefix: "transformer.", buffers: []string{".attn.bias", ".attn.masked_bias"}}
	m.meta.Text("general.architecture", "gpt2")
	m.meta.Uint("gpt2.context_length", c.Context)
	m.meta.Uint("gpt2.embedding_length", c.HiddenSize)
	m.meta.Uint("gpt2.feed_forward_length", c.FeedForward)
	m.meta.Uint("gpt2.block_count", c.Layers)
	m.meta.Uint("gpt2.attention.head_count", c.Heads)
	m.meta.Float("gpt2.attention.layer_norm_epsilon", c.Epsilon)

	// The matrices are Conv1D's: inputs × outputs.
	layer := func(name, from string, shape ...int) []weight {
		pair := withBias(name, from, shape...)
		pair[0].transposed = len(shape) == 2
		return pair
	}
	m.addEmbeddings("transformer.wte.weight", c.HiddenSize, c.Tied)
	m.add(weight{
		name: "position_embd.weight", from: "transformer.wpe.weight", shape: []int{c.Context, c.HiddenSize}, wide: true,
	})
	m.add(layer("output_norm", "transformer.ln_f", c.HiddenSize)...)
	m.addBlocks(c.Layers, "transformer.h.%d.", slices.Concat(
		layer("attn_norm", "ln_1", c.HiddenSize),
		layer("attn_qkv", "attn.c_attn", 3*c.HiddenSize, c.HiddenSize),
		layer("attn_output", "attn.c_proj", c.HiddenSize, c.HiddenSize),
		layer("ffn_norm", "ln_2", c.HiddenSize),
		layer("ffn_up", "mlp.c_fc", c.FeedForward, c.HiddenSize),
		layer("ffn_down", "mlp.c_proj", c.HiddenSize, c.FeedForward),
	))
	return m, nil
}

func (c gpt2Config) check() error {
	err := checkSizes(c.Layers, map[string]int{
		"vocab_size": c.Vocabulary, "n_embd": c.HiddenSize,
		"n_inner": c.FeedForward, "n_head": c.Heads, "n_positions": c.Context,
	})
	switch {
	case err != nil:
		return err
	case c.HiddenSize%c.Heads != 0:
		return usererr.Errorf("n_embd %d can't be split over %d heads", c.HiddenSize, c.Heads)
	case !slices.Contains(tanhGELUs, c.Activation):
		return unsupported("activation_function %q", c.Activation)
	case !c.Scaled:
		return unsupported("scale_attn_weights set to false")
	case c.ScaledByLayer:
		return unsupported("scale_attn_by_inverse_layer_idx")
	case c.CrossAttention:
		return unsupported("add_cross_attention")
	}
	return nil
}
