package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// decoderConfig holds the keys that Llama and its descendants share.
type decoderConfig struct {
	rotaryConfig
	Vocabulary    int      `json:"vocab_size"`
	HiddenSize    int      `json:"hidden_size"`
	FeedForward   int      `json:"intermediate_size"`
	Layers        int      `json:"num_hidden_layers"`
	Heads         int      `json:"num_attention_heads"`
	KeyValueHeads int      `json:"num_key_value_heads"`
	HeadSize      int      `json:"head_dim"`
	Context       int      `json:"max_position_embeddings"`
	Epsilon       float64  `json:"rms_norm_eps"`
	Activation    string   `json:"hidden_act"`
	Tied          bool     `json:"tie_word_embeddings"`
	AttentionBias bool     `json:"attention_bias"`
	MLPBias       bool     `json:"mlp_bias"`
	Window        *int     `json:"sliding_window"` // null differs from absent
	LayerTypes    []string `json:"layer_types"`

	longest    int // if not 0, a limit on the context
	idleBlocks int // after the model's own
}

// complete derives the sizes that may be left out, and checks the rest.
func (c *decoderConfig) complete(activation string) error {
	c.KeyValueHeads = cmp.Or(c.KeyValueHeads, c.Heads)
	c.HeadSize = cmp.Or(c.HeadSize, c.HiddenSize/max(c.Heads, 1))
	err := checkSizes(c.Layers, map[string]int{
		"vocab_size": c.Vocabulary, "hidden_size": c.HiddenSize, "intermediate_size": c.FeedForward,
		"num_attention_heads": c.Heads, "num_key_value_heads": c.KeyValueHeads,
		"head_dim": c.HeadSize, "max_position_embeddings": c.Context,
	})
	switch {
	case err != nil:
		return err
	case c.Heads%c.KeyValueHeads != 0:
		return usererr.Errorf("%d attention heads can't share %d key-value heads", c.Heads, c.KeyValueHeads)
	case c.window() < 0 || c.window() > maxSize:
		return usererr.Errorf("sliding_window is out of range: %d, want 0 to the limit of %d", c.window(), maxSize)
	case c.Activation != activation:
		return unsupported("the activation %q", c.Activation)
	case c.AttentionBias:
		return unsupported("attention_bias")
	case c.MLPBias:
		return unsupported("mlp_bias")
	}
	return nil
}

// checkHeadsFillWidth is for graphs whose tensors have no other shape.
func (c decoderConfig) checkHeadsFillWidth() error {
	if c.Heads*c.HeadSize != c.HiddenSize {
		return unsupported("a head_dim of %d, which is not hidden_size / num_attention_heads", c.HeadSize)
	}
	return nil
}

// start returns a model with the metadata that all these architectures have.
// Its order, like that of the weights, is part of a converted model's identity.
func (c decoderConfig) start(architecture string) *model {
	m := &model{architecture: architecture, vocabulary: c.Vocabulary, buffers: []string{".rotary_emb.inv_freq"}}
	m.meta.Text("general.architecture", architecture)
	m.meta.Uint(m.key("vocab_size"), c.Vocabulary)
	m.meta.Uint(m.key("context_length"), min(c.Context, cmp.Or(c.longest, c.Context)))
	m.meta.Uint(m.key("embedding_length"), c.HiddenSize)
	m.meta.Uint(m.key("feed_forward_length"), c.FeedForward)
	m.meta.Uint(m.key("block_count"), c.Layers+c.idleBlocks)
	m.meta.Uint(m.key("attention.head_count"), c.Heads)
	m.meta.Uint(m.key("attention.head_count_kv"), c.KeyValueHeads)
	m.meta.Uint(m.key("attention.key_length"), c.HeadSize)
	m.meta.Uint(m.key("attention.value_length"), c.HeadSize)
	m.meta.Float(m.key("attention.layer_norm_rms_epsilon"), c.Epsilon)
	return m
}

func (c decoderConfig) addWeights(m *model, block []weight) {
	m.addEmbeddings("model.embed_tokens.weight", c.HiddenSize, c.Tied)
	m.add(vector("output_norm", "model.norm", c.HiddenSize))
	m.addBlocks(c.Layers, "model.layers.%d.", block)
}

func vector(name, from string, size int) weight {
	return weight{name: name + ".weight", from: from + ".weight", shape: []int{size}}
}

// attention returns the matrices of the queries, keys, values and output.
func (c decoderConfig) attention() []weight {
	queries, keys := c.Heads*c.HeadSize, c.KeyValueHeads*c.HeadSize
	return []weight{
		{name: "attn_q.weight", from: "self_attn.q_proj.weight", shape: []int{queries, c.HiddenSize}},
		{name: "attn_k.weight", from: "self_attn.k_proj.weight", shape: []int{keys, c.HiddenSize}},
		{name: "attn_v.weight", from: "self_attn.v_proj.weight", shape: []int{keys, c.HiddenSize}},
		{name: "attn_output.weight", from: "self_attn.o_proj.weight", shape: []int{c.HiddenSize, queries}},
	}
}

func (c decoderConfig) feedForward() []weight {
	return []weight{
		{name: "ffn_gate.weight", from: "mlp.gate_proj.weight", shape: []int{c.FeedForward, c.HiddenSize}},
		{name: "ffn_up.weight", from: "mlp.up_proj.weight", shape: []int{c.FeedForward, c.HiddenSize}},
		{name: "ffn_down.weight", from: "mlp.down_proj.weight", shape: []int{c.HiddenSize, c.FeedForward}},
	}
}

func queryKeyNorms(queries, keys int) []weight {
	return []weight{vector("attn_q_norm", "self_attn.q_norm", queries), vector("attn_k_norm", "self_attn.k_norm", keys)}
}

// postNorms act on what attention and the feed-forward layer add to the stream.
func (c decoderConfig) postNorms() []weight {
	return []weight{
		vector("post_attention_norm", "post_attention_layernorm", c.HiddenSize),
		vector("post_ffw_norm", "post_feedforward_layernorm", c.HiddenSize),
	}
}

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
