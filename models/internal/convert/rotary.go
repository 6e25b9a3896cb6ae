package convert

import (
	"cmp"
	"math"

	"github.com/fairprobe/fairprobe/internal/fault"
)

// rotaryConfig holds the keys of config.json that describe rotary positions.
// transformers 5 gathers them in rope_parameters.
type rotaryConfig struct {
	Base        float64           `json:"rope_theta"`
	Share       float64           `json:"partial_rotary_factor"`
	Interleaved bool              `json:"rope_interleaved"`
	Scaling     *rotaryParameters `json:"rope_scaling"`
	Parameters  *rotaryParameters `json:"rope_parameters"`
}

type rotaryParameters struct {
	Type            string  `json:"rope_type"`
	OlderType       string  `json:"type"`
	Base            float64 `json:"rope_theta"`
	Share           float64 `json:"partial_rotary_factor"`
	Factor          float64 `json:"factor"`
	LowFactor       float64 `json:"low_freq_factor"`
	HighFactor      float64 `json:"high_freq_factor"`
	OriginalContext float64 `json:"original_max_position_embeddings"`
}

func (c rotaryConfig) addRotary(m *model, architecture string, headSize int) error {
	p := cmp.Or(c.Scaling, c.Parameters, &rotaryParameters{Type: "default"})
	switch {
	case c.Scaling != nil && c.Parameters != nil && *c.Scaling != *c.Parameters:
		return unsupported("rope_scaling and rope_parameters that differ")
	case cmp.Or(p.Share, c.Share, 1) != 1:
		return unsupported("partial_rotary_factor")
	case c.Interleaved:
		return unsupported("rope_interleaved")
	case headSize%2 != 0:
		return fault.Input("rotary positions need an even head_dim, not %d", headSize)
	}
	base := cmp.Or(p.Base, c.Base, 10000)
	m.meta.Uint(architecture+".rope.dimension_count", headSize)
	m.meta.Float(architecture+".rope.freq_base", base)

	switch kind := cmp.Or(p.Type, p.OlderType); {
	case kind == "default", kind == "" && *p == rotaryParameters{Base: p.Base} && p.Base > 0:
	case kind == "linear" && p.Factor > 0:
		m.meta.Text(architecture+".rope.scaling.type", "linear")
		m.meta.Float(architecture+".rope.scaling.factor", p.Factor)
	case kind == "llama3" && min(p.Factor, p.LowFactor, p.OriginalContext) > 0 && p.HighFactor > p.LowFactor:
		m.add(weight{name: "rope_freqs.weight", shape: []int{headSize / 2}, computed: p.llama3Divisors(base, headSize)})
	case kind == "linear", kind == "llama3":
		return fault.Input("the rotary scaling %q has a missing or impossible factor", kind)
	default:
		return unsupported("the rotary scaling %q", kind)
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
