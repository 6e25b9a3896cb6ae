package llama

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unsafe"
)

// Tiny models with random weights put the real llama.cpp through many cases a
// second, and cover kinds of model that are too large to download.
const (
	tinyWidth   = 64
	tinyLayers  = 4 // OLMo needs one with full attention
	tinyContext = 600
	tinyVocab   = 258 // the bytes, "ab" and the EOS token
)

// A ggufWriter assembles a GGUF file of float32 tensors.
type ggufWriter struct {
	architecture        string
	keys, infos, data   bytes.Buffer
	keyCount, infoCount uint64
	random              *rand.Rand
	offsets             map[string]int // of the tensors in data
}

func newGGUF(architecture string) *ggufWriter {
	w := &ggufWriter{architecture: architecture, random: rand.New(rand.NewPCG(1, 2)), offsets: map[string]int{}}
	w.key("general.architecture", ggufString, architecture)
	return w
}

// values gives the first weights of a tensor, to read or change.
func (w *ggufWriter) values(name string, count int) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(&w.data.Bytes()[w.offsets[name]])), count)
}

// GGUF's codes for types.
const (
	ggufUint32  uint32 = 4
	ggufInt32   uint32 = 5
	ggufFloat32 uint32 = 6
	ggufString  uint32 = 8
	ggufArray   uint32 = 9
)

func put(b *bytes.Buffer, values ...any) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			put(b, uint64(len(text)), []byte(text))
		} else if err := binary.Write(b, binary.LittleEndian, value); err != nil {
			panic(err)
		}
	}
}

func (w *ggufWriter) key(name string, typeAndValue ...any) {
	w.keyCount++
	put(&w.keys, name)
	put(&w.keys, typeAndValue...)
}

func (w *ggufWriter) setting(name string, value uint32) {
	w.key(w.architecture+"."+name, ggufUint32, value)
}

// tensor adds normal random weights around mean, and returns their bytes.
func (w *ggufWriter) tensor(name string, mean float64, shape ...uint64) []byte {
	w.infoCount++
	start := w.data.Len()
	w.offsets[name] = start
	put(&w.infos, name, uint32(len(shape)), shape, uint32(0), uint64(start))
	count := uint64(1)
	for _, size := range shape {
		count *= size
	}
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(mean + 0.15*w.random.NormFloat64())
	}
	put(&w.data, values)
	return w.data.Bytes()[start:]
}

func (w *ggufWriter) tokenizer() {
	tokens, types := []any{}, make([]int32, tinyVocab)
	unprintable := rune(256)
	for b := range rune(256) {
		if b <= ' ' || (b >= 127 && b <= 160) || b == 173 {
			b, unprintable = unprintable, unprintable+1
		}
		tokens = append(tokens, string(b))
	}
	for i := range types {
		types[i] = 1
	}
	types[tinyVocab-1] = 3 // control
	w.key("tokenizer.ggml.model", ggufString, "gpt2")
	w.key("tokenizer.ggml.pre", ggufString, "gpt-2")
	w.key("tokenizer.ggml.tokens", append([]any{ggufArray, ggufString, uint64(tinyVocab)}, append(tokens, "ab", "<|endoftext|>")...)...)
	w.key("tokenizer.ggml.token_type", ggufArray, ggufInt32, uint64(tinyVocab), types)
	w.key("tokenizer.ggml.merges", ggufArray, ggufString, uint64(1), "a b")
	w.key("tokenizer.ggml.bos_token_id", ggufUint32, uint32(tinyVocab-1))
	w.key("tokenizer.ggml.eos_token_id", ggufUint32, uint32(tinyVocab-1))
}

func (w *ggufWriter) block(prefix string) {
	const d = tinyWidth
	if w.architecture != "olmo2" {
		w.tensor(prefix+"attn_norm.weight", 1, d)
	}
	if w.architecture == "mamba" {
		w.tensor(prefix+"ssm_in.weight", 0, d, 4*d)
		w.tensor(prefix+"ssm_conv1d.weight", 0.3, 4, 2*d)
		w.tensor(prefix+"ssm_conv1d.bias", 0, 2*d)
		w.tensor(prefix+"ssm_x.weight", 0, 2*d, 4+2*16)
		w.tensor(prefix+"ssm_dt.weight", 0, 4, 2*d)
		w.tensor(prefix+"ssm_dt.bias", -2, 2*d)
		w.tensor(prefix+"ssm_a", -1, 16, 2*d)
		w.tensor(prefix+"ssm_d", 0, 2*d)
		w.tensor(prefix+"ssm_out.weight", 0, 2*d, d)
		return
	}
	for _, name := range strings.Fields("attn_q attn_output ffn_gate ffn_up ffn_down") {
		w.tensor(prefix+name+".weight", 0, d, d)
	}
	w.tensor(prefix+"attn_k.weight", 0, d, d/2)
	w.tensor(prefix+"attn_v.weight", 0, d, d/2)
	if w.architecture == "olmo2" {
		w.tensor(prefix+"attn_q_norm.weight", 1, d)
		w.tensor(prefix+"attn_k_norm.weight", 1, d/2)
		w.tensor(prefix+"post_attention_norm.weight", 1, d)
		w.tensor(prefix+"post_ffw_norm.weight", 1, d)
	} else {
		w.tensor(prefix+"ffn_norm.weight", 1, d)
	}
}

// tinyModel writes a llama, an olmo2 (with a sliding window of 8) or a mamba. The
// bytes in broken have an embedding of NaNs.
func tinyModel(t testing.TB, architecture, broken string) string {
	return tinyWeights(architecture, broken).save(t)
}

func tinyWeights(architecture, broken string) *ggufWriter {
	w := newGGUF(architecture)
	w.setting("context_length", tinyContext)
	w.setting("embedding_length", tinyWidth)
	w.setting("block_count", tinyLayers)
	w.key(architecture+".attention.layer_norm_rms_epsilon", ggufFloat32, float32(1e-5))
	if architecture == "mamba" {
		w.setting("ssm.conv_kernel", 4)
		w.setting("ssm.inner_size", 2*tinyWidth)
		w.setting("ssm.state_size", 16)
		w.setting("ssm.time_step_rank", 4)
	} else {
		w.setting("feed_forward_length", tinyWidth)
		w.setting("attention.head_count", 2)
		w.setting("attention.head_count_kv", 1)
	}
	if architecture == "olmo2" {
		w.setting("attention.sliding_window", 8)
	}
	w.tokenizer()

	embeddings := w.tensor("token_embd.weight", 0, tinyWidth, tinyVocab)
	for _, token := range []byte(broken) {
		for i := range tinyWidth {
			binary.LittleEndian.PutUint32(embeddings[4*(int(token)*tinyWidth+i):], math.Float32bits(float32(math.NaN())))
		}
	}
	w.tensor("output_norm.weight", 1, tinyWidth)
	w.tensor("output.weight", 0, tinyWidth, tinyVocab)
	for layer := range tinyLayers {
		w.block(fmt.Sprintf("blk.%d.", layer))
	}
	return w
}

func (w *ggufWriter) save(t testing.TB) string {
	var file bytes.Buffer
	put(&file, []byte("GGUF"), uint32(3), w.infoCount, w.keyCount, w.keys.Bytes(), w.infos.Bytes())
	put(&file, make([]byte, -file.Len()&31), w.data.Bytes())
	path := filepath.Join(t.TempDir(), w.architecture+".gguf")
	if err := os.WriteFile(path, file.Bytes(), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}
