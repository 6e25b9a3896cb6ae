// Package ggml builds and computes graphs with the ggml that llama.cpp has loaded.
//
// Nothing here is safe for concurrent use, and a tensor of the wrong shape aborts
// the process.
package ggml

import (
	"bytes"
	"fmt"
	"unsafe"

	"github.com/ebitengine/purego"
	"github.com/jupiterrider/ffi"

	"github.com/fairprobe/fairprobe/infer/llama/internal/native"
	"github.com/fairprobe/fairprobe/internal/base/llamalib"
)

// A Tensor is the start of struct ggml_tensor. It lives in C's memory.
type Tensor struct {
	kind   int32
	buffer uintptr
	Size   [4]int // the fastest dimension first
	stride [4]int // in bytes
	op     int32
	Params [16]int32
	flags  int32
	// Sources are the operands, and then nil.
	Sources [10]*Tensor
	_       [3]uintptr // view, data
	name    [64]byte
}

var lib struct {
	*llamalib.Library
	symbols map[string]uintptr

	// These take floats or return strings, which call cannot.
	scaleBias func(context uintptr, x *Tensor, scale, bias float32) *Tensor
	clamp     func(context uintptr, x *Tensor, low, high float32) *Tensor
	rmsNorm   func(context uintptr, x *Tensor, epsilon float32) *Tensor
	softmax   func(context uintptr, x, mask *Tensor, scale, alibi float32) *Tensor
	rope      func(context uintptr, x, positions, factors *Tensor, dimensions, mode, length int32,
		base, scale, extrapolation, attention, fast, slow float32) *Tensor
	opName  func(*Tensor) string
	address func(registry uintptr, name string) uintptr

	// ggml_init takes a struct by value, which needs libffi. Only C points to its types.
	initCall      ffi.Cif
	initArguments []*ffi.Type
}

// Load binds the ggml of the llama.cpp that is in use.
func Load(l *llamalib.Library) {
	if lib.Library != nil {
		return
	}
	lib.Library, lib.symbols = l, map[string]uintptr{}
	purego.RegisterFunc(&lib.scaleBias, symbol("scale_bias"))
	purego.RegisterFunc(&lib.clamp, symbol("clamp"))
	purego.RegisterFunc(&lib.rmsNorm, symbol("rms_norm"))
	purego.RegisterFunc(&lib.softmax, symbol("soft_max_ext"))
	purego.RegisterFunc(&lib.rope, symbol("rope_ext"))
	purego.RegisterFunc(&lib.opName, symbol("op_desc"))
	purego.RegisterFunc(&lib.address, symbol("backend_reg_get_proc_address"))
	lib.initArguments = []*ffi.Type{new(ffi.NewType(&ffi.TypeUint64, &ffi.TypePointer, &ffi.TypeUint8))}
	ffi.PrepCif(&lib.initCall, ffi.DefaultAbi, 1, &ffi.TypePointer, lib.initArguments...)
}

// symbol panics on a name that is missing, since every build that fairprobe accepts has them all.
func symbol(name string) uintptr {
	address := lib.symbols[name]
	if address == 0 {
		var err error
		if address, err = llamalib.Address(lib.Base, "ggml_"+name); err != nil {
			panic(fmt.Sprintf("ggml has no function ggml_%s", name))
		}
		lib.symbols[name] = address
	}
	return address
}

// call is for functions whose arguments are all integers or pointers.
//
//go:uintptrescapes
func call(name string, arguments ...uintptr) uintptr {
	result, _, _ := purego.SyscallN(symbol(name), arguments...)
	return result
}

// newContext has room for that many bytes of tensors' descriptions, without their data.
func newContext(size uintptr) (context uintptr) {
	parameters := struct {
		size, buffer uintptr
		noAlloc      bool
	}{size: size, noAlloc: true}
	ffi.Call(&lib.initCall, symbol("init"), unsafe.Pointer(&context), unsafe.Pointer(&parameters))
	return context
}

func asTensor(address uintptr) *Tensor { return *(**Tensor)(unsafe.Pointer(&address)) }

func (t *Tensor) address() uintptr { return uintptr(unsafe.Pointer(t)) }

// Name is the name that llama.cpp gave the tensor.
func (t *Tensor) Name() string {
	name, _, _ := bytes.Cut(t.name[:], []byte{0})
	return string(name)
}

// Op names the operation that computes the tensor, such as MUL_MAT.
func (t *Tensor) Op() string { return lib.opName(t) }

// IsLeaf reports whether the tensor is a weight or an input.
func (t *Tensor) IsLeaf() bool { return t.op == 0 }

// IsFloat32 reports whether the tensor's values are float32.
func (t *Tensor) IsFloat32() bool { return t.kind == native.TypeF32 }

// IsRepacked reports whether the CPU has rearranged a weight, which can then only be multiplied by.
func (t *Tensor) IsRepacked() bool {
	const cpu = 0 // GGML_BACKEND_DEVICE_TYPE_CPU
	device := call("backend_buft_get_device", t.bufferType())
	return !t.IsOnHost() && device != 0 && int32(call("backend_dev_type", device)) == cpu
}

// IsOnHost reports whether the tensor's values are in ordinary memory.
func (t *Tensor) IsOnHost() bool { return byte(call("backend_buffer_is_host", t.buffer)) != 0 }

// MarkAsWeights has the operations on t, and on all else in its buffer, run where that is.
func (t *Tensor) MarkAsWeights() {
	const weights = 1 // GGML_BACKEND_BUFFER_USAGE_WEIGHTS
	call("backend_buffer_set_usage", t.buffer, weights)
}

func (t *Tensor) bufferType() uintptr { return call("backend_buffer_get_type", t.buffer) }

// Skip has the backend pass over a tensor that it is about to compute.
func (t *Tensor) Skip() {
	const compute = 16 // GGML_TENSOR_FLAG_COMPUTE
	t.flags &^= compute
}

// Len is the number of values.
func (t *Tensor) Len() int { return t.Size[0] * t.Size[1] * t.Size[2] * t.Size[3] }

// Read returns a float32 tensor's values, in buffer if that has room.
func (t *Tensor) Read(buffer []float32) []float32 {
	if cap(buffer) < t.Len() {
		buffer = make([]float32, t.Len())
	}
	buffer = buffer[:t.Len()]
	call("backend_tensor_get", t.address(), uintptr(unsafe.Pointer(&buffer[0])), 0, uintptr(4*len(buffer)))
	return buffer
}

// Write sets a tensor's values.
func Write[E int32 | float32](t *Tensor, values []E) {
	call("backend_tensor_set", t.address(), uintptr(unsafe.Pointer(&values[0])), 0, uintptr(4*len(values)))
}
