// Package checkpointtest makes tiny checkpoints for tests.
package checkpointtest

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/x448/float16"

	"github.com/fairprobe/fairprobe/internal/base/safetensors"
)

// A Checkpoint can be edited before it is written.
type Checkpoint struct {
	Texts   map[string]string // the small files
	Tensors map[string]Tensor
	Dtype   string
	Shards  int
}

// A Tensor holds values that every dtype stores exactly.
type Tensor struct {
	Shape  []int
	Values []float32
}

func start(config string) *Checkpoint {
	return &Checkpoint{Dtype: "BF16", Shards: 1, Tensors: map[string]Tensor{}, Texts: map[string]string{
		"config.json":           config,
		"tokenizer_config.json": `{"bos_token": "<s>", "eos_token": {"content": "</s>"}, "chat_template": "from the config"}`,
		"tokenizer.json": `{"normalizer": null, "post_processor": null,
			"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
			"added_tokens": [{"id": 4, "content": "<s>", "special": true}, {"id": 5, "content": "</s>", "special": true}],
			"model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2, "Ċ": 3}, "merges": ["a b"]}}`,
	}}
}

// Llama has one layer of hidden size 32, with four heads that share two.
func Llama() *Checkpoint {
	c := start(`{"model_type": "llama", "architectures": ["LlamaForCausalLM"], "vocab_size": 8, "hidden_size": 32,
		"intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 4, "num_key_value_heads": 2,
		"tie_word_embeddings": true}`)
	c.Add("model.embed_tokens.weight", 8, 32)
	c.Add("model.norm.weight", 32)
	for name, shape := range map[string][]int{
		"input_layernorm": {32}, "post_attention_layernorm": {32},
		"self_attn.q_proj": {32, 32}, "self_attn.k_proj": {16, 32}, "self_attn.v_proj": {16, 32}, "self_attn.o_proj": {32, 32},
		"mlp.gate_proj": {64, 32}, "mlp.up_proj": {64, 32}, "mlp.down_proj": {32, 64},
	} {
		c.Add("model.layers.0."+name+".weight", shape...)
	}
	return c
}

// GPT2 has one layer of hidden size 12.
func GPT2() *Checkpoint {
	c := start(`{"model_type": "gpt2", "vocab_size": 8, "n_embd": 12, "n_layer": 1, "n_head": 2, "n_positions": 16}`)
	c.Add("wte.weight", 8, 12)
	c.Add("wpe.weight", 16, 12)
	c.Add("h.0.attn.bias", 1, 1, 16, 16)
	for name, shape := range map[string][]int{
		"ln_f": {12}, "h.0.ln_1": {12}, "h.0.ln_2": {12},
		"h.0.attn.c_attn": {12, 36}, "h.0.attn.c_proj": {12, 12}, "h.0.mlp.c_fc": {12, 48}, "h.0.mlp.c_proj": {48, 12},
	} {
		c.Add(name+".weight", shape...)
		c.Add(name+".bias", shape[len(shape)-1])
	}
	return c
}

// Add adds a tensor of values seeded by its name.
func (c *Checkpoint) Add(name string, shape ...int) {
	var seed [32]byte
	copy(seed[:], name)
	random, n := rand.New(rand.NewChaCha8(seed)), 1
	for _, d := range shape {
		n *= d
	}
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(random.IntN(256)-128) / 128
	}
	c.Tensors[name] = Tensor{shape, values}
}

// Set adds members to a JSON file's outer object. They outrank earlier ones.
func (c *Checkpoint) Set(file, members string) *Checkpoint {
	if old, ok := c.Texts[file]; ok {
		members = old[1:len(old)-1] + ", " + members
	}
	c.Texts[file] = "{" + members + "}"
	return c
}

// Files returns the content of every file.
func (c *Checkpoint) Files() map[string][]byte {
	files := map[string][]byte{}
	for name, text := range c.Texts {
		files[name] = []byte(text)
	}
	names := slices.Sorted(maps.Keys(c.Tensors))
	if c.Shards == 1 {
		files["model.safetensors"] = c.encode(names)
		return files
	}
	index := map[string]string{}
	for i := range c.Shards {
		file := fmt.Sprintf("model-%05d-of-%05d.safetensors", i+1, c.Shards)
		part := names[i*len(names)/c.Shards : (i+1)*len(names)/c.Shards]
		files[file] = c.encode(part)
		for _, name := range part {
			index[name] = file
		}
	}
	files["model.safetensors.index.json"], _ = json.Marshal(map[string]map[string]string{"weight_map": index})
	return files
}

// AdapterFiles is Files with the weights under the name that PEFT gives them.
func (c *Checkpoint) AdapterFiles() map[string][]byte {
	files := c.Files()
	files["adapter_model.safetensors"] = files["model.safetensors"]
	delete(files, "model.safetensors")
	return files
}

func (c *Checkpoint) encode(names []string) []byte {
	le := binary.LittleEndian
	var tensors []safetensors.Tensor
	var data []byte
	for _, name := range names {
		tensors = append(tensors, safetensors.Tensor{Name: name, Dtype: c.Dtype, Shape: c.Tensors[name].Shape})
		for _, v := range c.Tensors[name].Values {
			switch c.Dtype {
			case "F16":
				data = le.AppendUint16(data, float16.Fromfloat32(v).Bits())
			case "BF16":
				data = le.AppendUint16(data, uint16(math.Float32bits(v)>>16))
			default:
				data = le.AppendUint32(data, math.Float32bits(v))
			}
		}
	}
	return append(safetensors.Header(map[string]string{"format": "pt"}, tensors...), data...)
}

// Write writes the checkpoint into a new folder.
func (c *Checkpoint) Write(t testing.TB) string {
	t.Helper()
	return WriteFiles(t, c.Files())
}

// WriteFiles writes files into a new folder.
func WriteFiles(t testing.TB, files map[string][]byte) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}
