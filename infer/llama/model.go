package llama

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/ollama/ollama/fs/gguf"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/llama/internal/native"
	"github.com/fairprobe/fairprobe/internal/base/buildnumber"
	"github.com/fairprobe/fairprobe/internal/base/pretoken"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// A model is a GGUF file's weights, loaded onto hardware.
type model struct {
	kept     keptWeights
	lib      *library
	handle   native.Model
	adapter  native.Adapter  // or 0
	devices  []native.Device // for C to read, so ending in 0
	vocab    *vocabulary
	hardware hardware
	sizes    layerSizes
	info     infer.Info
	// recurrent models keep one state for a sequence, and cannot fork it midway.
	recurrent bool
	// float32Cache keeps the KV cache in float32, and turns flash attention off.
	float32Cache bool
	// parallelResidual means that attention and the MLP read the same input.
	parallelResidual bool
}

var outOfMemory = regexp.MustCompile(`(?i)out of (device )?memory|(unable|failed) to allocate|cannot allocate`)

func loadModel(lib *library, options Options, header func() outline) (*model, error) {
	if stat, err := os.Stat(options.Model); err != nil {
		return nil, usererr.Errorf("model: %w", err)
	} else if stat.IsDir() {
		return nil, usererr.Errorf("model %s is a folder, want a GGUF file", options.Model)
	}
	found, err := findHardware(lib, options)
	if err != nil {
		return nil, err
	}
	m := &model{lib: lib, hardware: found, sizes: header().sizes}
	m.hardware.anyWeights = found.takesAnyWeights(lib, header())
	if err := found.capacity.check(options.Model, m.sizes); err != nil {
		return nil, err
	}
	params := native.ModelOptions{GPULayers: -1, NoRepacking: m.hardware.anyWeights}
	if options.GPULayers != nil {
		params.GPULayers = min(*options.GPULayers, 1<<20)
	}
	if !m.hardware.gpu {
		params.GPULayers = 0
	}
	// Left to choose, llama.cpp drops a card's second entry under another driver.
	if !m.hardware.gpu || options.Devices != "" {
		for _, d := range m.hardware.gpus {
			m.devices = append(m.devices, d.handle)
		}
		m.devices = append(m.devices, 0)
		params.Devices = m.devices
	}
	if m.handle = native.LoadModel(options.Model, params); m.handle == 0 {
		return nil, m.explainFailure(options.Model, takeLoggedErrors())
	}
	if err := m.describe(options); err != nil {
		m.free()
		return nil, usererr.Errorf("model %s: %w", options.Model, err)
	}
	if err := m.loadAdapter(options); err != nil {
		m.free()
		return nil, err
	}
	return m, nil
}

var unknownKind = regexp.MustCompile(`unknown (?:model )?(architecture|pre-tokenizer)(?: type)?: '([^']*)'`)

// explainFailure is the error for a file that llama.cpp did not load, for the reason that it logged.
func (m *model) explainFailure(path, reason string) error {
	unknown := unknownKind.FindStringSubmatch(reason)
	switch {
	case outOfMemory.MatchString(reason):
		return fmt.Errorf("model %s does not fit in the memory of %s (%s): %s",
			path, m.hardware.name, m.describeNeeds(), reason)
	case unknown == nil:
		return usererr.Errorf("model %s is damaged, or of a kind that %s cannot load: %s", path, m.lib.Version, reason)
	}
	advice := fmt.Sprintf("--runtime b%d installs and uses a newer build", buildnumber.Current)
	if m.lib.Current {
		advice = "that is the newest build that this fairprobe loads, so update fairprobe, " +
			"or serve the file with a newer llama-server and name its URL as the model"
	}
	return usererr.Errorf("model %s has the %s %q, which %s lacks: %s", path, unknown[1], unknown[2], m.lib.Version, advice)
}

func (m *model) free() {
	m.kept.free()
	native.FreeModel(m.handle)
}

// describe fills in m.info, and refuses a model that cannot serve the options.
func (m *model) describe(options Options) error {
	architecture := native.ModelKey(m.handle, "general.architecture")
	// A float16 cache moves the hidden states of Pythia by several percent.
	m.float32Cache = options.Exact || architecture == "gptneox"
	m.hardware.chooseKernels(m.lib, precision(native.Describe(m.handle)), m.float32Cache)
	m.info = infer.Info{
		Name:         options.Name,
		Weights:      options.Weights,
		Architecture: architecture,
		Precision:    precision(native.Describe(m.handle)),
		Runtime:      m.lib.Version,
		Device:       m.hardware.name,
		Exact:        options.Exact,
		Layers:       int(native.Layers(m.handle)),
		Width:        int(native.Width(m.handle)),
		Context:      int(native.TrainedContext(m.handle)),
		ChatTemplate: native.ChatTemplate(m.handle, nil),
		Can: infer.Abilities{
			Score: true, Generate: true, Capture: true, Edit: true,
			ScoreAny: true, Stop: true, Trace: true, CaptureMean: true, TokenIDs: true, Parts: true,
		},
	}
	if m.setting("fairprobe.idle_blocks") == "1" { // of zeros, which the converter added
		m.info.Layers--
	}
	if m.info.Heads = int(native.Heads(m.handle)); m.info.Heads > 0 {
		size, _ := strconv.Atoi(m.setting("attention.value_length"))
		m.info.HeadSize = cmp.Or(size, m.info.Width/m.info.Heads)
	}
	m.info.Can.Gradient = m.hasGradients()
	vocab := native.VocabOf(m.handle)
	switch {
	case native.HasEncoder(m.handle), !native.HasDecoder(m.handle), native.IsDiffusion(m.handle),
		m.setting("attention.causal") == "false":
		return fmt.Errorf("%s is not a left-to-right language model", architecture)
	case native.VocabType(vocab) == native.VocabNone:
		return fmt.Errorf("the file has no tokenizer")
	case options.Exact && m.info.Precision != "F32":
		return fmt.Errorf("exact evaluation needs float32 weights, and these are %s", m.info.Precision)
	case options.Context > m.info.Context:
		return fmt.Errorf("a context of %d tokens is more than the model's limit of %d",
			options.Context, m.info.Context)
	case options.Context > 0:
		m.info.Context = options.Context
	}
	m.parallelResidual = m.setting("use_parallel_residual") == "true"
	m.recurrent = native.IsRecurrent(m.handle) || native.IsHybrid(m.handle)
	encoded := native.ModelKey(m.handle, pretoken.Key)
	steps, err := pretoken.Decode(encoded)
	if err != nil {
		return err
	}
	if m.vocab, err = newVocabulary(vocab, steps); err != nil {
		return err
	}
	m.info.ControlTokens = m.vocab.control.pattern
	m.info.StartToken = m.vocab.piece(native.BOS(vocab))
	m.info.EndToken = m.vocab.piece(native.EOS(vocab))
	m.info.AddStart = native.AddsBOS(vocab)
	preTokenizer := native.ModelKey(m.handle, "tokenizer.ggml.pre")
	return m.vocab.checkPreTokenizer(preTokenizer)
}

// setting returns one of the architecture's keys, or "".
func (m *model) setting(key string) string {
	return native.ModelKey(m.handle, m.info.Architecture+"."+key)
}

// shortContext is the length at which a LongRoPE model, such as Phi-3, changes
// its position encoding, or 0. llama.cpp goes by the size of the cache instead
// of the prompt's, so shorter prompts must never meet a larger cache.
func (m *model) shortContext() int {
	length, _ := strconv.Atoi(m.setting("rope.scaling.original_context_length"))
	return length
}

// cellBytes estimates the KV cache's size for one token.
func (m *model) cellBytes() int {
	heads, cached := max(1, int(native.Heads(m.handle))), max(1, int(native.KVHeads(m.handle)))
	numbers := 2 * m.info.Layers * m.info.Width * cached / heads
	if m.float32Cache {
		return 4 * numbers
	}
	return 2 * numbers
}

var precisionName = regexp.MustCompile(`\b(B?F16|F32|[IT]?Q\d\w*|[A-Z]+FP4)\b(?: - ([SML]))?`)

// precision turns "llama 8B Q4_K - Medium" into "Q4_K_M".
func precision(description string) string {
	match := precisionName.FindStringSubmatch(description)
	switch {
	case match == nil:
		return "unknown"
	case match[2] != "":
		return match[1] + "_" + match[2]
	}
	return match[1]
}

// loadAdapter reads a LoRA, which llama.cpp frees with the model. Each context
// must then be given it.
func (m *model) loadAdapter(options Options) error {
	if options.Adapter == "" {
		return nil
	}
	if err := checkAdapter(options.Adapter, m.info.Architecture); err != nil {
		return usererr.Errorf("adapter %s: %w", options.Adapter, err)
	}
	m.adapter = native.LoadAdapter(m.handle, options.Adapter)
	if m.adapter == 0 {
		reason := takeLoggedErrors()
		if outOfMemory.MatchString(reason) {
			return fmt.Errorf("adapter %s does not fit in the memory of %s: %s",
				options.Adapter, m.hardware.name, reason)
		}
		return usererr.Errorf("adapter %s is damaged, or was made for another model than %s: %s",
			options.Adapter, options.Model, reason)
	}
	if native.InvocationTokens(m.adapter) > 0 {
		return usererr.Errorf("adapter %s is an activated LoRA, which acts on only part of a prompt: "+
			"fairprobe applies an adapter to every token", options.Adapter)
	}
	m.info.Adapter = options.AdapterSHA256
	return nil
}

// checkAdapter also refuses what llama.cpp would load, and then apply only in part.
func checkAdapter(path, architecture string) error {
	if stat, err := os.Stat(path); err != nil {
		return err
	} else if stat.IsDir() {
		return errors.New("it is a folder, want a GGUF file")
	}
	header, err := gguf.ReadFileMetadata(path, 0)
	if err != nil {
		return fmt.Errorf("it is damaged, or not a GGUF file: %w", err)
	}
	switch {
	case header.Kind() != "adapter":
		return errors.New("it is not a LoRA adapter, and may be a whole model")
	case header.Architecture() != architecture:
		return fmt.Errorf("it is for the architecture %s, and the model's is %s", header.Architecture(), architecture)
	case header.NumTensors() == 0:
		return errors.New("it has no weights")
	}
	for _, t := range header.TensorInfos() {
		if !strings.HasSuffix(t.Name, ".lora_a") && !strings.HasSuffix(t.Name, ".lora_b") {
			return fmt.Errorf("llama.cpp cannot apply its tensor %s: merge the adapter into the model instead", t.Name)
		}
	}
	return nil
}
