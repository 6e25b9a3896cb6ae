package convert

import (
	"cmp"
	"reflect"
	"slices"
)

func readOLMo(file config, class string, period int) (decoderConfig, *model, error) {
	c := decoderConfig{Context: 2048, Epsilon: 1e-5, Activation: "silu", Window: new(4096)}
	if err := file.decode(class, &c); err != nil {
		return c, nil, err
	}
	if err := c.complete("silu"); err != nil {
		return c, nil, err
	}
	if c.Tied {
		return c, nil, unsupported("OLMo with tie_word_embeddings")
	}
	c.ensureFullLayer(period)
	m := c.start("olmo2")
	c.addWeights(m, slices.Concat(c.attention(), queryKeyNorms(c.HiddenSize, c.KeyValueHeads*c.HeadSize),
		c.feedForward(), c.postNorms()))
	return c, m, c.checkHeadsFillWidth()
}

func describeOLMo2(file config) (*model, error) {
	c, m, err := readOLMo(file, "Olmo2ForCausalLM", 1)
	if err != nil {
		return nil, err
	}
	return m, c.addRotary(m)
}

// describeOLMo3 adds sliding layers, whose positions are never scaled.
func describeOLMo3(file config) (*model, error) {
	const period = 4
	c, m, err := readOLMo(file, "Olmo3ForCausalLM", period)
	if err != nil {
		return nil, err
	}
	slides, err := c.addWindow(m, period)
	if err != nil {
		return nil, err
	}
	const usualBase = 500000
	c.splitFlatRotary()
	full, slidingBase, err := c.rotaryByLayer(usualBase, usualBase)
	if err != nil {
		return nil, err
	}
	// llama.cpp has one base for both kinds. Versions of transformers disagree
	// on whether a lone rope_theta reaches the sliding layers.
	if slides && slidingBase != full.Base {
		return nil, unsupported("OLMo 3 with a rope_theta of %v in its full layers and of %v in its sliding ones",
			full.Base, slidingBase)
	}
	return m, full.add(m, c)
}

// splitFlatRotary reads the one set of rope_parameters into which transformers
// 5.3 gathers rope_theta and rope_scaling. They keep the meaning that OLMo 3 was
// trained with: one base, and scaling in the full layers only. That version also
// scales the sliding layers, a bug that later ones have fixed.
func (c *decoderConfig) splitFlatRotary() {
	flat := c.Parameters
	if flat == nil || flat.Full != nil || flat.Sliding != nil {
		return
	}
	sliding := &rotaryParameters{Type: "default", Base: cmp.Or(flat.Base, c.Base)}
	c.Parameters = &rotaryParameters{Full: flat, Sliding: sliding}
	if reflect.DeepEqual(c.Scaling, flat) {
		c.Scaling = nil
	}
}
