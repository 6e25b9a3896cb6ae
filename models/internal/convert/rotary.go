package convert

import (
	"cmp"
	"math"
	"reflect"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// rotaryConfig holds the keys of config.json that describe rotary positions.
// transformers 5 gathers them in rope_parameters.
type rotaryConfig struct {
	Base        float64           `json:"rope_theta"`
	Share       float64           `json:"partial_rotary_factor"`
	Interleaved bool              `json:"rope_interleaved"`
	Scaling     *rotaryParameters `json:"rope_scaling"`
	Parameters  *rotaryParameters `json:"rope_parameters"`

	OriginalContext float64 `json:"original_max_position_embeddings"`
}

type rotaryParameters struct {
	Type            string  `json:"rope_type"`
	OlderType       string  `json:"type"`
	Base            float64 `json:"rope_theta"`
	Share           float64 `json:"partial_rotary_factor"`
	Factor          float64 `json:"factor"`
	LowFactor       float64 `json:"low_freq_factor"`
	HighFactor      float64 `json:"high_freq_factor"`
	Attention       float64 `json:"attention_factor"`
	BetaFast        float64 `json:"beta_fast"`
	BetaSlow        float64 `json:"beta_slow"`
	MScale          float64 `json:"mscale"`
	MScaleAll       float64 `json:"mscale_all_dim"`
	Truncate        *bool   `json:"truncate"`
	OriginalContext float64 `json:"original_max_position_embeddings"`

	Full    *rotaryParameters `json:"full_attention"`
	Sliding *rotaryParameters `json:"sliding_attention"`
}

func (p rotaryParameters) kind() string { return cmp.Or(p.Type, p.OlderType) }

// isPlain is false for parameters that name no type but are not a base alone.
func (p rotaryParameters) isPlain() bool {
	return p.kind() == "default" || p == rotaryParameters{Base: p.Base} && p.Base > 0
}

// addRotary is for a model whose layers all rotate alike.
func (c decoderConfig) addRotary(m *model) error {
	if c.Scaling != nil && c.Parameters != nil && !reflect.DeepEqual(c.Scaling, c.Parameters) {
		return unsupported("rope_scaling and rope_parameters that differ")
	}
	return c.rotary().add(m, c)
}

// rotary gathers the parameters from wherever config.json has them.
func (c rotaryConfig) rotary() rotaryParameters {
	p := *cmp.Or(c.Scaling, c.Parameters, &rotaryParameters{Type: "default"})
	if p.isPlain() {
		p.Type = "default"
	}
	p.Base = cmp.Or(p.Base, c.Base, 10000)
	return p
}

// rotaryByLayer is for a model whose sliding layers have a base of their own,
// and no scaling.
func (c decoderConfig) rotaryByLayer(fullBase, slidingBase float64) (rotaryParameters, float64, error) {
	plain := &rotaryParameters{Type: "default"}
	given := cmp.Or(c.Parameters, &rotaryParameters{})
	full, sliding := *cmp.Or(c.Scaling, given.Full, plain), *cmp.Or(given.Sliding, plain)
	fullBase = cmp.Or(c.Base, fullBase)
	switch flat := c.Parameters != nil && given.Full == nil && given.Sliding == nil; {
	case flat && (!given.isPlain() || cmp.Or(given.Base, fullBase) != fullBase):
		return full, 0, unsupported("rope_parameters that are not split into %s and %s, "+
			"which versions of transformers read differently", fullLayer, slidingLayer)
	case c.Scaling != nil && given.Full != nil:
		return full, 0, unsupported("both rope_scaling and rope_parameters")
	case !sliding.isPlain() || cmp.Or(sliding.Share, 1) != 1:
		return full, 0, unsupported("rotary scaling in the sliding layers")
	}
	if full.isPlain() {
		full.Type = "default"
	}
	full.Base = cmp.Or(full.Base, fullBase)
	return full, cmp.Or(sliding.Base, slidingBase), nil
}

func (p rotaryParameters) add(m *model, c decoderConfig) error {
	switch {
	case cmp.Or(p.Share, c.Share, 1) != 1:
		return unsupported("partial_rotary_factor")
	case c.Interleaved:
		return unsupported("rope_interleaved")
	case c.HeadSize%2 != 0:
		return usererr.Errorf("rotary positions need an even head_dim, not %d", c.HeadSize)
	}
	m.meta.Uint(m.key("rope.dimension_count"), c.HeadSize)
	m.meta.Float(m.key("rope.freq_base"), p.Base)

	switch kind := p.kind(); {
	case kind == "default":
	case kind == "linear" && p.Factor > 0:
		m.meta.Text(m.key("rope.scaling.type"), "linear")
		m.meta.Float(m.key("rope.scaling.factor"), p.Factor)
	case kind == "yarn" && p.Factor >= 1:
		return p.addYaRN(m, c)
	case kind == "llama3" && m.architecture != "llama": // no other graph reads the divisors
		return unsupported("the rotary scaling %q in %s", kind, m.architecture)
	case kind == "llama3" && min(p.Factor, p.LowFactor, p.OriginalContext) > 0 && p.HighFactor > p.LowFactor:
		m.add(weight{
			name: "rope_freqs.weight", shape: []int{c.HeadSize / 2}, computed: p.llama3Divisors(p.Base, c.HeadSize),
		})
	case kind == "linear", kind == "yarn", kind == "llama3":
		return usererr.Errorf("the rotary scaling %q has a missing or impossible factor", kind)
	default:
		return unsupported("the rotary scaling %q", kind)
	}
	return nil
}

// addYaRN covers the settings that llama.cpp reads from a file, which the betas
// are not. It scales queries and keys by 1 + ln(factor)/10 times attn_factor.
func (p rotaryParameters) addYaRN(m *model, c decoderConfig) error {
	original := cmp.Or(c.OriginalContext, p.OriginalContext, float64(c.Context))
	switch {
	case cmp.Or(p.BetaFast, 32) != 32 || cmp.Or(p.BetaSlow, 1) != 1:
		return unsupported("YaRN with a beta_fast other than 32 or a beta_slow other than 1")
	case p.Truncate != nil && !*p.Truncate:
		return unsupported("YaRN without truncate")
	case p.Attention == 0 && p.MScale != 0 && p.MScaleAll != 0:
		return unsupported("YaRN with mscale")
	case original < 1 || original > maxSize:
		return usererr.Errorf("original_max_position_embeddings is out of range: %v, want 1 to the limit of %d",
			original, maxSize)
	}
	m.meta.Text(m.key("rope.scaling.type"), "yarn")
	m.meta.Float(m.key("rope.scaling.factor"), p.Factor)
	m.meta.Uint(m.key("rope.scaling.original_context_length"), int(original))
	if p.Attention != 0 {
		m.meta.Float(m.key("rope.scaling.attn_factor"), p.Attention/(1+math.Log(p.Factor)/10))
	}
	return nil
}

// llama3Divisors returns what each frequency is divided by: Factor if it turns
// fewer than LowFactor times over the original context, 1 if more than
// HighFactor times, and a harmonic blend of the two in between.
func (p rotaryParameters) llama3Divisors(base float64, headSize int) []float32 {
	divisors := make([]float32, headSize/2)
	for i := range divisors {
		turns := p.OriginalContext * math.Pow(base, -2*float64(i)/float64(headSize)) / (2 * math.Pi)
		kept := min(max((turns-p.LowFactor)/(p.HighFactor-p.LowFactor), 0), 1)
		divisors[i] = float32(1 / (kept + (1-kept)/p.Factor))
	}
	return divisors
}
