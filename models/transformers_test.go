package models_test

import (
	"encoding/json"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/llama"
	"github.com/fairprobe/fairprobe/internal/base/cachedir"
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/models"
	"github.com/fairprobe/fairprobe/models/internal/checkpointtest"
)

// A recording is what transformers or PEFT computed in testdata/record.py.
type recording struct {
	Name, Tokenizer string
	Config          json.RawMessage
	Layers          int
	Tensors         map[string][]int
	AdapterConfig   json.RawMessage  `json:"adapter_config"`
	AdapterTensors  map[string][]int `json:"adapter_tensors"`
	Answers         []answer
}

type recordedTokenizer struct {
	Name      string
	Files     map[string]json.RawMessage
	AddsStart bool `json:"adds_start"`
	Tokens    map[string][]int32
}

func readAll[T any](t *testing.T, path string) (values []T) {
	for record, err := range records.JSON[T](path) {
		if err != nil {
			t.Fatal(err)
		}
		values = append(values, record.Value)
	}
	return values
}

// seeded is the formula of record.py.
func seeded(name string, shape []int, lowestNorm float32) checkpointtest.Tensor {
	size := 1
	for _, d := range shape {
		size *= d
	}
	values, seed := make([]float32, size), crc32.ChecksumIEEE([]byte(name))
	isNorm := len(shape) == 1 && strings.HasSuffix(name, "weight")
	for i := range values {
		x := uint32(i) + seed
		for range 2 {
			x = (x ^ x>>16) * 0x45D9F3B
		}
		if values[i] = (float32(x>>24) - 128) / 512; isNorm {
			values[i] = lowestNorm + float32(x>>25)/128
		}
	}
	return checkpointtest.Tensor{Shape: shape, Values: values}
}

func seededCheckpoint(shapes map[string][]int, layers int, lowestNorm float32) *checkpointtest.Checkpoint {
	c := &checkpointtest.Checkpoint{Dtype: "BF16", Shards: 1, Texts: map[string]string{}, Tensors: map[string]checkpointtest.Tensor{}}
	for pattern, shape := range shapes {
		for layer := range layers {
			if name := strings.Replace(pattern, "#", strconv.Itoa(layer), 1); c.Tensors[name].Shape == nil {
				c.Tensors[name] = seeded(name, shape, lowestNorm)
			}
		}
	}
	return c
}

// families holds the recordings, and a cache of their own.
type families struct {
	recordings []recording
	tokenizers []recordedTokenizer
	libraries  string
}

func readFamilies(t *testing.T) families {
	runtime, err := models.FindRuntime(t.Context(), models.RuntimeOptions{})
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv(cachedir.Variable, t.TempDir())
	return families{readAll[recording](t, "testdata/recorded.jsonl"), readAll[recordedTokenizer](t, "testdata/tokenizers.jsonl"), runtime.Libraries}
}

func (f families) named(name string) recording {
	return f.recordings[slices.IndexFunc(f.recordings, func(r recording) bool { return r.Name == name })]
}

func (f families) checkpoint(r recording) *checkpointtest.Checkpoint {
	lowestNorm := float32(0.5)
	if strings.HasPrefix(r.Name, "gemma") {
		lowestNorm--
	}
	c := seededCheckpoint(r.Tensors, r.Layers, lowestNorm)
	c.Texts["config.json"] = string(r.Config)
	i := slices.IndexFunc(f.tokenizers, func(tok recordedTokenizer) bool { return tok.Name == r.Tokenizer })
	for name, content := range f.tokenizers[i].Files {
		c.Texts[name] = string(content)
	}
	return c
}

func (r recording) adapter() *checkpointtest.Checkpoint {
	c := seededCheckpoint(r.AdapterTensors, 1, 0)
	c.Texts["adapter_config.json"] = string(r.AdapterConfig)
	return c
}

func (f families) options(t *testing.T, r recording) llama.Options {
	model := resolve(t, f.checkpoint(r).Write(t), models.Options{})
	o := llama.Options{Libraries: f.libraries, Model: model.Path, Threads: 1, GPULayers: new(0)}
	if r.AdapterTensors != nil {
		adapter, err := models.ResolveAdapter(t.Context(), checkpointtest.WriteFiles(t, r.adapter().AdapterFiles()), model, models.Options{})
		if err != nil {
			t.Fatal(err)
		}
		o.Adapter = adapter.Path
	}
	return o
}

func evaluate(t *testing.T, o llama.Options, requests ...infer.Request) ([]infer.Result, infer.Info) {
	t.Helper()
	engine, err := llama.Open(o)
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	results, err := engine.Evaluate(t.Context(), requests)
	if err != nil {
		t.Fatal(err)
	}
	info, _ := engine.Info(t.Context())
	return results, info
}

// The prompts share a stem of several sliding windows, and go in one call.
func TestFamiliesAgreeWithTransformers(t *testing.T) {
	f := readFamilies(t)
	for _, r := range f.recordings {
		t.Run(r.Name, func(t *testing.T) {
			o := f.options(t, r)
			for _, o.Exact = range []bool{true, false} {
				if r.Layers > 8 && !o.Exact {
					continue // these are slow, and only check the attention scale
				}
				tolerance := 2e-4
				if strings.HasPrefix(r.Name, "g") { // llama.cpp's GELU is a float16 table
					tolerance = 1e-2
				}
				if !o.Exact {
					tolerance = 5e-2
				}
				if info := checkAnswers(t, o, r.Answers, distance{tolerance, tolerance / 4}); info.Layers != r.Layers {
					t.Errorf("the model has %d layers, want %d", info.Layers, r.Layers)
				}
			}
		})
	}
}

func TestTokensAgreeWithTransformers(t *testing.T) {
	f := readFamilies(t)
	for _, tok := range f.tokenizers {
		r := f.recordings[slices.IndexFunc(f.recordings, func(r recording) bool { return r.Tokenizer == tok.Name })]
		const awkward = "a  b\n\n王 🙂 <tool>"
		requests := []infer.Request{{Prompt: " " + awkward, Trace: &infer.Trace{Prompt: true}}}
		for text := range tok.Tokens {
			requests = append(requests, infer.Request{Prompt: text})
		}
		results, info := evaluate(t, f.options(t, r), requests...)
		for i, request := range requests[1:] {
			if got, want := results[i+1].Tokens, tok.Tokens[request.Prompt]; !slices.Equal(got, want) {
				t.Errorf("%s, %q: got %v, want %v", tok.Name, request.Prompt, got, want)
			}
		}
		var spelt []byte
		for _, token := range results[0].Trace {
			if spelt = append(spelt, token.Bytes...); token.Bytes == nil {
				spelt = append(spelt, token.Text...)
			}
		}
		if string(spelt) != " "+awkward || info.AddStart != tok.AddsStart {
			t.Errorf("%s: the tokens spell %q, and AddStart is %t", tok.Name, spelt, info.AddStart)
		}
	}
}

func TestAnIgnoredWindowBoundsTheContext(t *testing.T) {
	f := readFamilies(t)
	for _, c := range []struct {
		family, keys, architecture string
		context                    int
	}{
		{"qwen2", `"use_sliding_window": true`, "qwen2", 7},
		{"smollm3-yarn", `"use_sliding_window": true, "sliding_window": 7`, "smollm3", 7},
		{"mistral-window", `"rope_scaling": {"rope_type": "linear", "factor": 2}`, "llama", 7},
		{"mistral-window", `"layer_types": ["full_attention", "sliding_attention"]`, "llama", 7},
		{"mistral-window", `"sliding_window": 512`, "llama", 512},
		{"mistral-window", `"sliding_window": 511`, "mimo2", 512},
	} {
		model := resolve(t, f.checkpoint(f.named(c.family)).Set("config.json", c.keys).Write(t), models.Options{})
		o := llama.Options{Libraries: f.libraries, Model: model.Path, Threads: 1, GPULayers: new(0)}
		results, info := evaluate(t, o, infer.Request{Tokens: make([]int32, c.context+1), Capture: &infer.Capture{}})
		if failure := results[0].Error; info.Architecture != c.architecture || info.Context != c.context || failure == nil || failure.Kind != infer.ErrorTooLong {
			t.Errorf("%s: a %s with a context of %d, and a longer prompt gives %v", c.keys, info.Architecture, info.Context, failure)
		}
	}
}

func TestGemma3SavedInOtherWays(t *testing.T) {
	f := readFamilies(t)
	c := f.checkpoint(f.named("gemma3-multimodal"))
	want := resolve(t, c.Write(t), models.Options{})

	renamed := map[string]checkpointtest.Tensor{}
	for name, tensor := range c.Tensors {
		renamed["model."+strings.Replace(name, "language_model.model.", "language_model.", 1)] = tensor
	}
	c.Tensors = renamed
	c.Set("tokenizer_config.json", `"added_tokens_decoder": {"448": {"content": "<image_soft_token>", "special": true}}`)
	if got := resolve(t, c.Write(t), models.Options{}); got.SHA256 != want.SHA256 {
		t.Error("the newer prefixes, or an image token without a row, give another model")
	}
}

// Each pair is a configuration, and the same as transformers 5.3 spells it.
func TestOLMo3WithFlatRotaryParameters(t *testing.T) {
	f := readFamilies(t)
	const yarn = `"rope_type": "yarn", "factor": 8.0, "original_max_position_embeddings": 64,
		"attention_factor": 1.2079441541679836, "beta_fast": 32, "beta_slow": 1`
	const plain = `{"rope_type": "default", "rope_theta": 10000.0}`
	hash := func(keys string) string {
		dir := f.checkpoint(f.named("olmo3-defaults")).Set("config.json", keys).Write(t)
		return resolve(t, dir, models.Options{}).SHA256
	}
	for flat, keys := range map[string]string{
		`{"rope_theta": 500000, ` + yarn + `}`: `"rope_theta": 500000, "rope_scaling": {` + yarn + `}`,

		plain: `"rope_parameters": {"full_attention": ` + plain + `, "sliding_attention": ` + plain + `}`,
	} {
		if hash(keys) != hash(`"rope_parameters": `+flat) {
			t.Errorf("%s gives another model than %s", flat, keys)
		}
	}
}

// The published tokenizer.json has a tab where its SentencePiece model has <0x09>.
func TestGemma2HasATabForItsByte(t *testing.T) {
	f := readFamilies(t)
	c, request := f.checkpoint(f.named("gemma2")), infer.Request{Prompt: "a\x0bb"}
	o := f.options(t, f.named("gemma2"))
	want, _ := evaluate(t, o, request)

	// This vocabulary has a tab already, so a vertical one stands in.
	c.Texts["tokenizer.json"] = strings.Replace(c.Texts["tokenizer.json"], `"<0x0B>"`, `"\u000b"`, 1)
	o.Model = resolve(t, c.Write(t), models.Options{}).Path
	if got, _ := evaluate(t, o, request); !slices.Equal(got[0].Tokens, want[0].Tokens) {
		t.Errorf("got %v, want %v", got[0].Tokens, want[0].Tokens)
	}
	c.Texts["tokenizer.json"] = strings.Replace(c.Texts["tokenizer.json"], `"<0xFF>"`, `"ÿ"`, 1)
	wantBadInput(t, c.Write(t), models.Options{}, "<0xFF>")
}

func TestAProcessorsChatTemplateIsTheLastResort(t *testing.T) {
	f := readFamilies(t)
	c := f.checkpoint(f.named("gemma3")).Set("chat_template.json", `"chat_template": "processor"`)
	for _, want := range []string{"processor", "tokenizer"} {
		o := llama.Options{Libraries: f.libraries, Model: resolve(t, c.Write(t), models.Options{}).Path}
		if _, info := evaluate(t, o); info.ChatTemplate != want {
			t.Errorf("got %q, want %q", info.ChatTemplate, want)
		}
		c.Set("tokenizer_config.json", `"chat_template": "tokenizer"`)
	}
}

func TestRescaledQueriesTakeNoAdapter(t *testing.T) {
	f := readFamilies(t)
	factors := seededCheckpoint(map[string][]int{peftQuery + ".lora_A.weight": {2, 64}, peftQuery + ".lora_B.weight": {128, 2}}, 1, 0)
	dir := checkpointtest.WriteFiles(t, factors.Set(peftConfig, `"peft_type": "LORA", "r": 2`).AdapterFiles())
	for name, refused := range map[string]bool{"gemma2": false, "gemma2-defaults": true, "gemma3-defaults": false} {
		base := resolve(t, f.checkpoint(f.named(name)).Write(t), models.Options{})
		if _, err := models.ResolveAdapter(t.Context(), dir, base, models.Options{}); (err != nil) != refused {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestWhatLlamaCppWouldGetWrongIsRefused(t *testing.T) {
	f := readFamilies(t)
	const yarn = `"rope_scaling": {"rope_type": "yarn", "factor": 2, `
	for _, c := range []struct{ family, keys, want string }{
		{"gemma2", `"query_pre_attn_scalar": 0`, "query_pre_attn_scalar"},
		{"gemma2", `"final_logit_softcapping": null`, "final_logit_softcapping"},
		{"gemma2", `"hidden_activation": "gelu"`, `"gelu"`},
		{"gemma2", `"layer_types": ["full_attention", "sliding_attention"]`, "layer_types"},
		{"gemma3", `"attn_logit_softcapping": 50`, "attn_logit_softcapping"},
		{"gemma3", `"use_bidirectional_attention": true`, "use_bidirectional_attention"},
		{"gemma3", `"sliding_window_pattern": 0`, "layer_types"},
		{"gemma3", yarn + `"beta_fast": 32}`, `"yarn"`},
		{"gemma3-by-layer", `"rope_parameters": {"sliding_attention": {"rope_type": "linear", "factor": 2}}`, "sliding layers"},
		{"olmo3", `"rope_theta": 10000`, "rope_theta"},
		{"gemma3", `"rope_parameters": {"rope_type": "linear", "factor": 8}`, "not split"},
		{"olmo3", `"rope_parameters": {"rope_type": "default"}`, "both rope_scaling and rope_parameters"},
		{"gptneox", `"hidden_act": "relu"`, `"relu"`},
		{"gptneox", `"attention_bias": false`, "attention_bias"},
		{"gptneox", `"tie_word_embeddings": true`, "tie_word_embeddings"},
		{"gptneox", `"rope_scaling": {"type": "linear", "factor": 2}`, `"linear"`},
		{"gptneox", `"rope_theta": 500`, "rope_theta"},
		{"gptneox", `"partial_rotary_factor": 1`, "partial_rotary_factor"},
		{"gptneox", `"rotary_pct": 0`, "rotates 0 of"},
		{"gptneox", `"rotary_pct": 0.2`, "rotates 3 of"},
		{"olmo3", `"layer_types": ["full_attention"]`, "1 entries for 4 layers"},
		{"olmo2", `"tie_word_embeddings": true`, "tie_word_embeddings"},
		{"smollm3", `"no_rope_layers": [1, 1, 1, 1, 1]`, "no_rope_layers"},
		{"smollm3", `"no_rope_layers": [1, 0, 1, 0, 1]`, "no_rope_layers"},
		{"smollm3", `"no_rope_layers": [1, 1, 1, 0]`, "4 entries for 5 layers"},
		{"smollm3-yarn", `"no_rope_layer_interval": 2`, "no_rope_layer_interval"},
		{"smollm3-yarn", `"no_rope_layer_interval": 0`, "out of range"},
		{"qwen2", yarn + `"beta_fast": 16}`, "beta_fast"},
		{"qwen2", yarn + `"truncate": false}`, "truncate"},
		{"qwen2", `"rope_scaling": {"rope_type": "llama3"}`, `"llama3" in qwen2`},
		{"qwen2", `"head_dim": 32`, "head_dim"},
		{"qwen3", `"attention_bias": true`, "attention_bias"},
	} {
		checkpoint := f.checkpoint(f.named(c.family)).Set("config.json", c.keys)
		wantBadInput(t, checkpoint.Write(t), models.Options{}, c.want)
	}
	for want, keys := range map[string]string{
		"Tekken":       `"pre_tokenizer": {"type": "Split", "pattern": {"Regex": "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]*"}}`,
		"no BOS token": `"post_processor": null`,
		"line break":   `"model": {"merges": [["a", "\n"]]}`,
	} {
		wantBadInput(t, f.checkpoint(f.named("mistral")).Set("tokenizer.json", keys).Write(t), models.Options{}, want)
	}
}
