package convert

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/models/internal/gguf"
)

// architectures maps the model_type of config.json to the function that
// describes such a model. A new architecture is one file and one line here.
var architectures = map[string]func(config) (*model, error){
	"gpt2":        describeGPT2,
	"gpt_neox":    describeGPTNeoX,
	"llama":       describeLlama,
	"mistral":     describeMistral,
	"smollm3":     describeSmolLM3,
	"qwen2":       describeQwen2,
	"qwen3":       describeQwen3,
	"gemma2":      describeGemma2,
	"gemma3":      describeMultimodalGemma3,
	"gemma3_text": describeGemma3,
	"olmo2":       describeOLMo2,
	"olmo3":       describeOLMo3,
}

// A model is what a configuration says that the checkpoint must hold.
type model struct {
	architecture string // as llama.cpp names it
	meta         gguf.Metadata
	vocabulary   int      // rows of the token embedding
	weights      []weight // all are required
	buffers      []string // suffixes of stored tensors that are not weights
	prefix       string   // that names have or lack, by how the model was saved
	spareToken   string   // that the tokenizer may have beyond the last row

	// rename, if not nil, respells a stored tensor's name, and gives "" for one to leave out.
	rename func(string) string
}

func (m *model) key(name string) string { return m.architecture + "." + name }

// stored returns the checkpoint's tensors by the names that weights use.
func (m *model) stored(source *shards) (map[string]tensor, error) {
	if m.rename == nil {
		return maps.Clone(source.tensors), nil
	}
	tensors := map[string]tensor{}
	for name, t := range source.tensors {
		name = m.rename(name)
		if _, seen := tensors[name]; seen {
			return nil, usererr.Errorf("the weights hold the tensor %s under two names", name)
		}
		if name != "" {
			tensors[name] = t
		}
	}
	return tensors, nil
}

// A config is config.json, with the keys that all architectures share.
type config struct {
	raw []byte

	Type          string           `json:"model_type"`
	Architectures []string         `json:"architectures"`
	CustomCode    *json.RawMessage `json:"auto_map"`
	Quantization  *json.RawMessage `json:"quantization_config"`
	Start         tokenIDs         `json:"bos_token_id"`
	End           tokenIDs         `json:"eos_token_id"`
}

// decode reads an architecture's own keys over the defaults in v, and checks
// that the checkpoint is of the class that predicts text.
func (c config) decode(class string, v any) error {
	if len(c.Architectures) > 0 && !slices.Contains(c.Architectures, class) {
		return unsupported("the architecture %s", strings.Join(c.Architectures, ", "))
	}
	if err := json.Unmarshal(c.raw, v); err != nil {
		return usererr.Errorf("%w", err)
	}
	return nil
}

// maxSize bounds every size in a configuration, far above real ones.
const maxSize = 1 << 24

// checkSizes refuses sizes, named by their keys, that are missing or absurd.
func checkSizes(layers int, sizes map[string]int) error {
	if layers < 1 || layers > 512 { // llama.cpp's limit
		return usererr.Errorf("the number of layers is %d, want 1 to 512", layers)
	}
	for _, key := range slices.Sorted(maps.Keys(sizes)) {
		if n := sizes[key]; n < 1 || n > maxSize {
			return usererr.Errorf("%s is missing or out of range: %d, want 1 to the limit of %d", key, n, maxSize)
		}
	}
	return nil
}

// describe reads all of a checkpoint but its weights.
func describe(dir string) (*model, error) {
	m, c, err := describeConfig(dir)
	if err != nil {
		return nil, err
	}
	return m, addTokenizer(m, dir, c)
}

func describeConfig(dir string) (*model, config, error) {
	var c config
	if In(dir)(adapterFile) { // transformers would apply it
		return nil, c, usererr.Errorf("%s holds an adapter (%s): name that as --adapter, "+
			"and as --model a checkpoint without one, or use a GGUF", dir, adapterFile)
	}
	path := filepath.Join(dir, configFile)
	raw, err := readText(path)
	if err == nil {
		err = parseJSON(path, raw, &c)
	}
	if err != nil {
		return nil, c, err
	}
	c.raw = raw
	m, err := c.model()
	if err != nil {
		return nil, c, fmt.Errorf("%s: %w", path, err)
	}
	return m, c, nil
}

func (c config) model() (*model, error) {
	describeModel, known := architectures[c.Type]
	switch {
	case !known:
		return nil, unsupported("the architecture %q (it knows %s)",
			c.Type, strings.Join(slices.Sorted(maps.Keys(architectures)), ", "))
	case c.CustomCode != nil:
		return nil, unsupported("a model with its own code (auto_map)")
	case c.Quantization != nil:
		return nil, unsupported("a quantised checkpoint (quantization_config)")
	}
	return describeModel(c)
}

// bind finds each weight in the checkpoint, which must hold nothing else.
func (m *model) bind(source *shards) ([]weight, error) {
	left, err := m.stored(source)
	if err != nil {
		return nil, err
	}
	take := func(name string) (tensor, bool) {
		if _, ok := left[name]; !ok {
			name = strings.TrimPrefix(name, m.prefix)
		}
		t, ok := left[name]
		delete(left, name)
		return t, ok
	}
	weights := slices.Clone(m.weights)
	for i := range weights {
		w := &weights[i]
		if w.computed != nil || w.zero {
			continue
		}
		t, found := take(w.from)
		if twin, hasTwin := take(w.tiedTo); hasTwin && !found {
			t, found = twin, true
		} else if hasTwin && !sameTensor(t, twin) {
			return nil, unsupported("tie_word_embeddings when %s differs from %s", twin.Name, t.Name)
		}
		if !found {
			return nil, usererr.Errorf("the weights lack the tensor %s", w.from)
		}
		if err := w.bind(t); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		if !slices.ContainsFunc(m.buffers, func(suffix string) bool { return strings.HasSuffix(name, suffix) }) {
			return nil, unsupported("the tensor %s, which %s does not call for", name, configFile)
		}
	}
	return weights, nil
}

// addEmbeddings adds the token embedding, and the output matrix unless it is
// the same one.
func (m *model) addEmbeddings(from string, width int, tied bool) {
	shape := []int{m.vocabulary, width}
	if tied {
		m.add(weight{name: "token_embd.weight", from: from, tiedTo: "lm_head.weight", shape: shape})
		return
	}
	m.add(weight{name: "token_embd.weight", from: from, shape: shape},
		weight{name: "output.weight", from: "lm_head.weight", shape: shape})
}

func (m *model) add(weights ...weight) { m.weights = append(m.weights, weights...) }

// addBlocks adds the same weights for each layer, whose number fills the
// pattern of the checkpoint's names.
func (m *model) addBlocks(layers int, pattern string, block []weight) {
	for layer := range layers {
		for _, w := range block {
			w.name = fmt.Sprintf("blk.%d.%s", layer, w.name)
			w.from = fmt.Sprintf(pattern, layer) + w.from
			m.add(w)
		}
	}
}
