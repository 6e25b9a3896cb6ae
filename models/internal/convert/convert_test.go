package convert

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/models/internal/checkpointtest"
	"github.com/fairprobe/fairprobe/models/internal/gguf"
)

type checkpoint = checkpointtest.Checkpoint

type converted struct {
	gguf.Header
	file []byte
}

func convert(t *testing.T, c *checkpoint, widen bool) converted {
	t.Helper()
	plan, err := Open(c.Write(t))
	if err != nil {
		t.Fatal(err)
	}
	defer plan.Close()
	var out bytes.Buffer
	if err := plan.Write(t.Context(), &out, widen, progress.Reporter{}); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "model.gguf")
	if err := os.WriteFile(path, out.Bytes(), 0o666); err != nil {
		t.Fatal(err)
	}
	h, err := gguf.ReadHeader(path)
	if err != nil {
		t.Fatal(err)
	}
	return converted{h, out.Bytes()}
}

func (c converted) tensor(name string) ([]float32, gguf.Type) {
	i := slices.IndexFunc(c.Tensors, func(s gguf.Stored) bool { return s.Name == name })
	if i < 0 {
		return nil, 0
	}
	s := c.Tensors[i]
	data := c.file[s.Offset:][:s.Size]
	if s.Type != gguf.F32 {
		data = widen(nil, data, s.Type)
	}
	values := make([]float32, len(data)/4)
	_, _ = binary.Decode(data, binary.LittleEndian, values)
	return values, s.Type
}

func TestLlamaWeights(t *testing.T) {
	for dtype, sourceType := range sourceTypes {
		for widen, wantType := range map[bool]gguf.Type{true: gguf.F32, false: sourceType} {
			c := checkpointtest.Llama()
			c.Dtype = dtype
			out := convert(t, c, widen)

			var want []float32
			for _, row := range []int{0, 4, 1, 5, 2, 6, 3, 7, 8, 12, 9, 13, 10, 14, 11, 15} {
				want = append(want, c.Tensors["model.layers.0.self_attn.k_proj.weight"].Values[row*32:][:32]...)
			}
			if got, kind := out.tensor("blk.0.attn_k.weight"); !slices.Equal(got, want) || kind != wantType {
				t.Errorf("%s to %s: the keys are %s, or their rows are not interleaved", dtype, wantType, kind)
			}
			if got, _ := out.tensor("blk.0.attn_v.weight"); !slices.Equal(got, c.Tensors["model.layers.0.self_attn.v_proj.weight"].Values) {
				t.Errorf("%s to %s: the values changed", dtype, wantType)
			}
			if got, kind := out.tensor("output_norm.weight"); kind != gguf.F32 || !slices.Equal(got, c.Tensors["model.norm.weight"].Values) {
				t.Errorf("%s to %s: the norm changed, or is %s", dtype, wantType, kind)
			}
		}
	}
}

func TestGPT2IsTransposed(t *testing.T) {
	c := checkpointtest.GPT2()
	got, _ := convert(t, c, true).tensor("blk.0.ffn_down.weight")
	for i, want := range c.Tensors["h.0.mlp.c_proj.weight"].Values {
		if in, out := i/12, i%12; got[out*48+in] != want {
			t.Fatalf("input %d, output %d: got %v, want %v", in, out, got[out*48+in], want)
		}
	}
}

func TestOneModelSavedInManyWays(t *testing.T) {
	want := convert(t, checkpointtest.GPT2(), true).file
	for name, edit := range map[string]func(*checkpoint){
		"sharded":         func(c *checkpoint) { c.Shards = 3 },
		"float32":         func(c *checkpoint) { c.Dtype = "F32" },
		"tied copy":       func(c *checkpoint) { c.Tensors["lm_head.weight"] = c.Tensors["wte.weight"] },
		"byte-order mark": func(c *checkpoint) { c.Texts[configFile] = "\ufeff" + c.Texts[configFile] },
		"merges as pairs": func(c *checkpoint) { c.Set(tokenizerFile, `"model": {"merges": [["a", "b"]]}`) },
		"named templates": func(c *checkpoint) {
			c.Set(tokenizerConfigFile, `"chat_template": [{"name": "rag", "template": "x"}, {"name": "default", "template": "from the config"}]`)
		},
		"prefixed names": func(c *checkpoint) {
			clear(c.Tensors)
			for name, tensor := range checkpointtest.GPT2().Tensors {
				c.Tensors["transformer."+name] = tensor
			}
		},
	} {
		c := checkpointtest.GPT2()
		if edit(c); !bytes.Equal(convert(t, c, true).file, want) {
			t.Errorf("%s gives another file", name)
		}
	}
}

const addsStart = `"post_processor": {"type": "Sequence", "processors": [{"type": "ByteLevel"}, {"type": "TemplateProcessing",
	"single": [{"SpecialToken": {"id": "<s>"}}, {"Sequence": {"id": "A"}}], "special_tokens": {"<s>": {"ids": [4]}}}]}`

func TestSpecialTokens(t *testing.T) {
	c := checkpointtest.Llama().Set(tokenizerConfigFile, `"add_bos_token": true`)
	if out := convert(t, c, true); out.Numbers["tokenizer.ggml.add_bos_token"] != 0 || out.Texts["tokenizer.chat_template"] != "from the config" {
		t.Errorf("got %v and %v", out.Numbers, out.Texts)
	}

	c = checkpointtest.Llama().Set(tokenizerFile, addsStart).Set(generationFile, `"eos_token_id": [1, 5, 2]`)
	c.Texts[templateFile] = "from its own file"
	out := convert(t, c, true)
	for key, want := range map[string]uint64{"add_bos_token": 1, "bos_token_id": 4, "eos_token_id": 5, "eot_token_id": 1, "eom_token_id": 2} {
		if got := out.Numbers["tokenizer.ggml."+key]; got != want {
			t.Errorf("%s is %d, want %d", key, got, want)
		}
	}
	if got := out.Texts["tokenizer.chat_template"]; got != "from its own file" {
		t.Errorf("the template is %q", got)
	}
}

func TestLlama3Scaling(t *testing.T) {
	const scaling = `"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4, "original_max_position_embeddings": 128`
	want := []float32{1, 2.339117, 8, 8} // plain frequencies over those of transformers
	for _, keys := range []string{`"rope_theta": 10000, "rope_scaling": {` + scaling + `}`, `"rope_parameters": {"rope_theta": 10000, ` + scaling + `}`} {
		got, _ := convert(t, checkpointtest.Llama().Set(configFile, keys), true).tensor("rope_freqs.weight")
		if !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-5 }) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func wantRefusal(t *testing.T, c *checkpoint, texts ...string) {
	t.Helper()
	plan, err := Open(c.Write(t))
	if err == nil {
		plan.Close()
	}
	for _, text := range texts {
		if !usererr.Is(err) || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want bad input that says %q", err, text)
		}
	}
}

func TestUnknownThingsAreRefusedByName(t *testing.T) {
	llama, gpt2 := checkpointtest.Llama, checkpointtest.GPT2
	for name, c := range map[string]*checkpoint{
		`"mamba"`:                        llama().Set(configFile, `"model_type": "mamba"`),
		"LlamaForSequenceClassification": llama().Set(configFile, `"architectures": ["LlamaForSequenceClassification"]`),
		"auto_map":                       llama().Set(configFile, `"auto_map": {}`),
		"quantization_config":            llama().Set(configFile, `"quantization_config": {}`),
		`"gelu"`:                         llama().Set(configFile, `"hidden_act": "gelu"`),
		"attention_bias":                 llama().Set(configFile, `"attention_bias": true`),
		`"dynamic"`:                      llama().Set(configFile, `"rope_scaling": {"type": "dynamic", "factor": 4}`),
		"partial_rotary_factor":          llama().Set(configFile, `"partial_rotary_factor": 0.5`),
		"adapter":                        llama().Set(adapterFile, `"r": 8`),
		"4 EOS tokens":                   llama().Set(generationFile, `"eos_token_id": [0, 1, 2]`),
		"Metaspace":                      llama().Set(tokenizerFile, `"pre_tokenizer": {"type": "Metaspace"}`),
		"NFKC":                           llama().Set(tokenizerFile, `"normalizer": {"type": "NFKC"}`),
		"prefix=true":                    llama().Set(tokenizerFile, `"pre_tokenizer": {"add_prefix_space": true}`),
		"Unigram":                        llama().Set(tokenizerFile, `"model": {"type": "Unigram", "vocab": [["a", 0]]}`),
		"RobertaProcessing":              llama().Set(tokenizerFile, `"post_processor": {"type": "RobertaProcessing"}`),
		"rstrip":                         llama().Set(tokenizerConfigFile, `"added_tokens_decoder": {"6": {"content": "<x>", "rstrip": true}}`),
		`"relu"`:                         gpt2().Set(configFile, `"activation_function": "relu"`),
		"inverse_layer_idx":              gpt2().Set(configFile, `"scale_attn_by_inverse_layer_idx": true`),
	} {
		wantRefusal(t, c, name, "use a GGUF")
	}
}

func TestFaultyCheckpoints(t *testing.T) {
	for want, edit := range map[string]func(*checkpoint){
		"lack the tensor model.norm.weight": func(c *checkpoint) { delete(c.Tensors, "model.norm.weight") },
		"lack the tensor lm_head.weight":    func(c *checkpoint) { c.Set(configFile, `"tie_word_embeddings": false`) },
		"lm_head.weight differs":            func(c *checkpoint) { c.Add("lm_head.weight", 8, 32) },
		"tensor model.layers.0.q_norm":      func(c *checkpoint) { c.Add("model.layers.0.q_norm.weight", 8) },
		"calls for [48 32]":                 func(c *checkpoint) { c.Set(configFile, `"intermediate_size": 48`) },
		"dtype I32":                         func(c *checkpoint) { c.Dtype = "I32" },
		"num_attention_heads is missing":    func(c *checkpoint) { c.Set(configFile, `"num_attention_heads": 0, "head_dim": 8`) },
		"config.json:2:":                    func(c *checkpoint) { c.Texts[configFile] = "{\n,}" },
		"without tokenizer.json":            func(c *checkpoint) { delete(c.Texts, tokenizerFile) },
		"vocab_size in config.json is 5":    func(c *checkpoint) { c.Set(configFile, `"vocab_size": 5`) },
		`"<end>" is not in the vocabulary`:  func(c *checkpoint) { c.Set(tokenizerConfigFile, `"eos_token": "<end>"`) },
	} {
		c := checkpointtest.Llama()
		edit(c)
		wantRefusal(t, c, want)
	}
}
