package convert

import (
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

type gemmaConfig struct {
	decoderConfig
	GemmaActivation string   `json:"hidden_activation"`
	QueryScalar     float64  `json:"query_pre_attn_scalar"`
	AttentionCap    *float64 `json:"attn_logit_softcapping"`
	LogitCap        *float64 `json:"final_logit_softcapping"`
	Bidirectional   bool     `json:"use_bidirectional_attention"`
	Period          int      `json:"sliding_window_pattern"`
	SlidingBase     float64  `json:"rope_local_base_freq"`

	queryFactor float64 // turns llama.cpp's attention scale into the model's
}

const gemmaActivation = "gelu_pytorch_tanh"

// gemmaDefaults has every size, since Gemma 3's files leave out the usual ones.
func gemmaDefaults(vocabulary, context int) gemmaConfig {
	return gemmaConfig{GemmaActivation: gemmaActivation, QueryScalar: 256, Period: 6, SlidingBase: 10000, decoderConfig: decoderConfig{
		Vocabulary: vocabulary, HiddenSize: 2304, FeedForward: 9216,
		Layers: 26, Heads: 8, KeyValueHeads: 4, HeadSize: 256,
		Context: context, Epsilon: 1e-6, Tied: true, Window: new(4096),
	}}
}

// check takes the number of layers by which llama.cpp knows the 27B model. It
// reads no attention scale from the file, but chooses one by that number.
func (c *gemmaConfig) check(layersOf27B int) error {
	c.Activation = c.GemmaActivation
	if err := c.complete(gemmaActivation); err != nil {
		return err
	}
	assumed := c.HeadSize
	if c.Layers+c.idleBlocks == layersOf27B {
		assumed = c.HiddenSize / c.Heads
	}
	c.queryFactor = math.Sqrt(float64(assumed) / c.QueryScalar)
	switch {
	case c.QueryScalar <= 0 || assumed == 0:
		return usererr.Errorf("query_pre_attn_scalar and hidden_size / num_attention_heads must be positive")
	case c.Bidirectional:
		return unsupported("use_bidirectional_attention")
	case c.AttentionCap != nil && *c.AttentionCap <= 0, c.LogitCap != nil && *c.LogitCap <= 0:
		return usererr.Errorf("attn_logit_softcapping and final_logit_softcapping must be positive")
	}
	return nil
}

func (c gemmaConfig) model(architecture string, more ...weight) *model {
	m := c.start(architecture)
	norms := []weight{
		vector("attn_norm", "input_layernorm", c.HiddenSize),
		vector("ffn_norm", "pre_feedforward_layernorm", c.HiddenSize),
	}
	c.addWeights(m, slices.Concat(norms, c.attention(), c.feedForward(), c.postNorms(), more))
	for i, w := range m.weights {
		if len(w.shape) == 1 { // Gemma's norms multiply by 1 + weight
			m.weights[i].adjust = func(x float32) float32 { return 1 + x }
		}
	}
	if c.LogitCap != nil {
		m.meta.Float(m.key("final_logit_softcapping"), *c.LogitCap)
	}
	return m
}

// ScaledQueriesKey marks a file whose query matrices are a multiple of the
// checkpoint's, which an adapter's factors would not be.
const ScaledQueriesKey = "fairprobe.scaled_queries"

// scaleQueries multiplies the last weight that each block's queries pass
// through, and reports whether there was need to.
func (c gemmaConfig) scaleQueries(m *model, name string) bool {
	if c.queryFactor == 1 {
		return false
	}
	for i, w := range m.weights {
		if strings.HasSuffix(w.name, name) {
			m.weights[i].adjust = func(x float32) float32 {
				if w.adjust != nil {
					x = w.adjust(x)
				}
				return float32(float64(x) * c.queryFactor)
			}
		}
	}
	return true
}

func describeGemma2(file config) (*model, error) {
	c := gemmaDefaults(256000, 8192)
	c.AttentionCap, c.LogitCap = new(50.0), new(30.0)
	if err := file.decode("Gemma2ForCausalLM", &c); err != nil {
		return nil, err
	}
	c.ensureFullLayer(2)
	switch err := c.check(46); {
	case err != nil:
		return nil, err
	case c.AttentionCap == nil || c.LogitCap == nil:
		return nil, unsupported("Gemma 2 without attn_logit_softcapping or final_logit_softcapping")
	case !c.Tied:
		return nil, unsupported("Gemma 2 without tie_word_embeddings")
	}
	m := c.model("gemma2")
	if c.scaleQueries(m, ".attn_q.weight") {
		m.meta.Bool(ScaledQueriesKey, true)
	}
	m.meta.Float(m.key("attn_logit_softcapping"), *c.AttentionCap)
	switch slides, err := c.addWindow(m, 2); {
	case err != nil:
		return nil, err
	case !slides:
		return nil, unsupported("Gemma 2 whose layer_types has no sliding layer")
	}
	return m, c.addRotary(m)
}

func describeGemma3(file config) (*model, error) {
	c := gemmaDefaults(262208, 131072)
	if err := file.decode("Gemma3ForCausalLM", &c); err != nil {
		return nil, err
	}
	return c.asGemma3()
}

// describeMultimodalGemma3 takes the text tower, and leaves out the rest.
func describeMultimodalGemma3(file config) (*model, error) {
	outer := struct {
		Text json.RawMessage `json:"text_config"`
		Tied bool            `json:"tie_word_embeddings"`
	}{json.RawMessage("{}"), true}
	if err := file.decode("Gemma3ForConditionalGeneration", &outer); err != nil {
		return nil, err
	}
	c := gemmaDefaults(262208, 131072)
	if err := json.Unmarshal(outer.Text, &c); err != nil {
		return nil, usererr.Errorf("text_config: %w", err)
	}
	if c.LogitCap != nil { // which this class of transformers would ignore
		return nil, unsupported("a multimodal Gemma 3 with final_logit_softcapping")
	}
	c.Tied = c.Tied && outer.Tied
	m, err := c.asGemma3()
	if err == nil {
		m.rename = textTowerName
	}
	return m, err
}

func (c gemmaConfig) asGemma3() (*model, error) {
	c.ensureFullLayer(c.Period)
	if err := c.check(62); err != nil {
		return nil, err
	}
	if c.AttentionCap != nil {
		return nil, unsupported("Gemma 3 with attn_logit_softcapping")
	}
	m := c.model("gemma3", queryKeyNorms(c.HeadSize, c.HeadSize)...)
	c.scaleQueries(m, ".attn_q_norm.weight")
	m.spareToken = "<image_soft_token>"
	if _, err := c.addWindow(m, c.Period); err != nil {
		return nil, err
	}
	full, slidingBase, err := c.rotaryByLayer(1000000, c.SlidingBase)
	if err != nil {
		return nil, err
	}
	if full.kind() == "yarn" { // llama.cpp would apply part of it to the sliding layers
		return nil, unsupported(`Gemma 3 with the rotary scaling "yarn"`)
	}
	m.meta.Float(m.key("rope.freq_base_swa"), slidingBase)
	return m, full.add(m, c.decoderConfig)
}

// textTowerName returns the name that a tensor of a multimodal checkpoint has
// in a text-only one, or "" if text never passes through it.
func textTowerName(name string) string {
	inner := strings.TrimPrefix(name, "model.")
	if strings.HasPrefix(inner, "vision_tower.") || strings.HasPrefix(inner, "multi_modal_projector.") {
		return ""
	}
	rest, ok := strings.CutPrefix(inner, "language_model.")
	switch {
	case !ok:
		return name
	case strings.HasPrefix(rest, "lm_head."):
		return rest
	}
	return "model." + strings.TrimPrefix(rest, "model.")
}
