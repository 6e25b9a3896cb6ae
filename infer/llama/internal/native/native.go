// Package native binds the functions of llama.cpp that the engine calls, in
// both versions of its API. Each follows its namesake in llama.h or
// ggml-backend.h, and can be called once Bind has succeeded.
package native

import (
	"cmp"

	"github.com/fairprobe/fairprobe/internal/base/llamalib"
)

// A Model is a llama_model *, and 0 for NULL. The other handles are alike.
type Model uintptr

// A Context is a llama_context *.
type Context uintptr

// A Memory is a context's KV cache or recurrent state.
type Memory uintptr

// A Vocab is a llama_vocab *.
type Vocab uintptr

// An Adapter is a llama_adapter_lora *.
type Adapter uintptr

// A Device is a ggml_backend_dev_t.
type Device uintptr

// A DeviceType is an enum ggml_backend_dev_type.
type DeviceType int32

// The types of device.
const (
	CPU DeviceType = iota
	GPU
	IntegratedGPU
	Accelerator // such as BLAS
)

// Values of the enums ggml_type, ggml_log_level, llama_vocab_type and llama_token_attr.
const (
	TypeF32   = 0
	TypeF16   = 1
	TypeI32   = 26
	TypeI64   = 27
	LogDebug  = 1
	LogError  = 4
	VocabNone = 0
	VocabBPE  = 2

	TokenUnknown     = 1 << 0
	TokenControl     = 1 << 3
	TokenUserDefined = 1 << 4
	TokenStripsLeft  = 1 << 7
	TokenStripsRight = 1 << 8
)

// The functions of devices.
var (
	DeviceCount       func() uint64
	DeviceAt          func(index uint64) Device
	DeviceKind        func(Device) DeviceType
	DeviceName        func(Device) string
	DeviceDescription func(Device) string
	deviceMemory      func(d Device, free, total *uint64)
)

// The functions of models and adapters.
var (
	FreeModel        func(Model)
	Layers           func(Model) int32
	Width            func(Model) int32
	Heads            func(Model) int32
	KVHeads          func(Model) int32
	TrainedContext   func(Model) int32
	Window           func(Model) int32
	HasEncoder       func(Model) bool
	HasDecoder       func(Model) bool
	IsDiffusion      func(Model) bool
	IsRecurrent      func(Model) bool
	IsHybrid         func(Model) bool
	ChatTemplate     func(m Model, name *byte) string
	VocabOf          func(Model) Vocab
	LoadAdapter      func(m Model, path string) Adapter
	InvocationTokens func(Adapter) uint64

	describe          func(m Model, buffer *byte, size uint64) int32
	modelKey, loraKey func(handle uintptr, key string, buffer *byte, size uint64) int32
	setAdapters       func(c Context, adapters *Adapter, count uint64, scales *float32) int32
)

// The functions of vocabularies.
var (
	VocabType       func(Vocab) int32
	VocabSize       func(Vocab) int32
	BOS             func(Vocab) int32
	EOS             func(Vocab) int32
	AddsBOS         func(Vocab) bool
	TokenAttributes func(v Vocab, token int32) int32
	EndsGeneration  func(v Vocab, token int32) bool

	Tokenize func(v Vocab, text *byte, length int32, tokens *int32, size int32, addSpecial, parseSpecial bool) int32
	Piece    func(v Vocab, token int32, buffer *byte, size, strip int32, special bool) int32
)

// The functions of contexts.
var (
	FreeContext    func(Context)
	Logits         func(c Context, row int32) *float32
	MemoryOf       func(Context) Memory
	ClearMemory    func(m Memory, data bool)
	CopySequence   func(m Memory, from, to, start, end int32)
	RemoveSequence func(m Memory, sequence, start, end int32) bool
	FirstPosition  func(m Memory, sequence int32) int32
	LastPosition   func(m Memory, sequence int32) int32
	SetLog         func(callback, data uintptr)
)

// Bind fails if the library lacks a function, or lays its structs out in another way.
func Bind(l *llamalib.Library) error {
	return cmp.Or(
		bindStructCalls(l),

		llamalib.Bind(&DeviceCount, l.Registry, "ggml_backend_dev_count"),
		llamalib.Bind(&DeviceAt, l.Registry, "ggml_backend_dev_get"),
		llamalib.Bind(&DeviceKind, l.Base, "ggml_backend_dev_type"),
		llamalib.Bind(&DeviceName, l.Base, "ggml_backend_dev_name"),
		llamalib.Bind(&DeviceDescription, l.Base, "ggml_backend_dev_description"),
		llamalib.Bind(&deviceMemory, l.Base, "ggml_backend_dev_memory"),

		llamalib.Bind(&FreeModel, l.Main, "llama_model_free"),
		llamalib.Bind(&Layers, l.Main, "llama_model_n_layer"),
		llamalib.Bind(&Width, l.Main, "llama_model_n_embd"),
		llamalib.Bind(&Heads, l.Main, "llama_model_n_head"),
		llamalib.Bind(&KVHeads, l.Main, "llama_model_n_head_kv"),
		llamalib.Bind(&TrainedContext, l.Main, "llama_model_n_ctx_train"),
		llamalib.Bind(&Window, l.Main, "llama_model_n_swa"),
		llamalib.Bind(&HasEncoder, l.Main, "llama_model_has_encoder"),
		llamalib.Bind(&HasDecoder, l.Main, "llama_model_has_decoder"),
		llamalib.Bind(&IsDiffusion, l.Main, "llama_model_is_diffusion"),
		llamalib.Bind(&IsRecurrent, l.Main, "llama_model_is_recurrent"),
		llamalib.Bind(&IsHybrid, l.Main, "llama_model_is_hybrid"),
		llamalib.Bind(&ChatTemplate, l.Main, "llama_model_chat_template"),
		llamalib.Bind(&VocabOf, l.Main, "llama_model_get_vocab"),
		llamalib.Bind(&describe, l.Main, "llama_model_desc"),
		llamalib.Bind(&modelKey, l.Main, "llama_model_meta_val_str"),
		llamalib.Bind(&LoadAdapter, l.Main, "llama_adapter_lora_init"),
		llamalib.Bind(&InvocationTokens, l.Main, "llama_adapter_get_alora_n_invocation_tokens"),
		llamalib.Bind(&loraKey, l.Main, "llama_adapter_meta_val_str"),
		llamalib.Bind(&setAdapters, l.Main, "llama_set_adapters_lora"),

		llamalib.Bind(&VocabType, l.Main, "llama_vocab_type"),
		llamalib.Bind(&VocabSize, l.Main, "llama_vocab_n_tokens"),
		llamalib.Bind(&BOS, l.Main, "llama_vocab_bos"),
		llamalib.Bind(&EOS, l.Main, "llama_vocab_eos"),
		llamalib.Bind(&AddsBOS, l.Main, "llama_vocab_get_add_bos"),
		llamalib.Bind(&TokenAttributes, l.Main, "llama_vocab_get_attr"),
		llamalib.Bind(&EndsGeneration, l.Main, "llama_vocab_is_eog"),
		llamalib.Bind(&Tokenize, l.Main, "llama_tokenize"),
		llamalib.Bind(&Piece, l.Main, "llama_token_to_piece"),

		llamalib.Bind(&FreeContext, l.Main, "llama_free"),
		llamalib.Bind(&Logits, l.Main, "llama_get_logits_ith"),
		llamalib.Bind(&MemoryOf, l.Main, "llama_get_memory"),
		llamalib.Bind(&ClearMemory, l.Main, "llama_memory_clear"),
		llamalib.Bind(&CopySequence, l.Main, "llama_memory_seq_cp"),
		llamalib.Bind(&RemoveSequence, l.Main, "llama_memory_seq_rm"),
		llamalib.Bind(&FirstPosition, l.Main, "llama_memory_seq_pos_min"),
		llamalib.Bind(&LastPosition, l.Main, "llama_memory_seq_pos_max"),
		llamalib.Bind(&SetLog, l.Main, "llama_log_set"),
	)
}

// DeviceMemory is in bytes, and 0 where it is unknown.
func DeviceMemory(d Device) (free, total uint64) {
	deviceMemory(d, &free, &total)
	return free, total
}

// Describe returns a text such as "llama 8B Q4_K - Medium".
func Describe(m Model) string {
	return printed(func(buffer *byte, size uint64) int32 { return describe(m, buffer, size) })
}

// ModelKey returns a value of the GGUF file's metadata, or "".
func ModelKey(m Model, key string) string {
	return printed(func(buffer *byte, size uint64) int32 { return modelKey(uintptr(m), key, buffer, size) })
}

// AdapterKey is ModelKey for an adapter, which may be 0.
func AdapterKey(a Adapter, key string) string {
	if a == 0 {
		return ""
	}
	return printed(func(buffer *byte, size uint64) int32 { return loraKey(uintptr(a), key, buffer, size) })
}

// printed returns the text of a function that works like snprintf.
func printed(write func(buffer *byte, size uint64) int32) string {
	for size := 256; ; {
		buffer := make([]byte, size)
		length := int(write(&buffer[0], uint64(size)))
		if length < size {
			return string(buffer[:max(length, 0)])
		}
		size = length + 1
	}
}

// SetAdapter applies an adapter at full strength, and reports whether it could.
func SetAdapter(c Context, a Adapter) bool { return setAdapters(c, &a, 1, new(float32(1))) == 0 }
