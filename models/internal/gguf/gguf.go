// Package gguf writes llama.cpp's model files, and checks with Ollama's reader
// that they are whole.
package gguf

import (
	"fmt"
	"os"
	"reflect"
	"strings"

	ollama "github.com/ollama/ollama/fs/gguf"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

const magic = "GGUF"

// A Type is ggml's number for a way to store a tensor's elements.
type Type ollama.TensorType

// The types that hold one floating-point number an element.
const (
	F32  = Type(ollama.TensorTypeF32)
	F16  = Type(ollama.TensorTypeF16)
	BF16 = Type(ollama.TensorTypeBF16)
)

func (t Type) String() string { return strings.ToUpper(ollama.TensorType(t).String()) }

// Quantized reports whether the type packs elements in lossy blocks, so that no
// tensor of it can hold a single one.
func (t Type) Quantized() bool {
	return ollama.TensorInfo{Type: ollama.TensorType(t), Shape: []uint64{1}}.NumBytes() < 0
}

// A Header is what a file says about itself, less its arrays.
type Header struct {
	Texts   map[string]string
	Numbers map[string]uint64 // whole numbers, and booleans as 0 or 1
	Arrays  []string          // only their keys
	Tensors []Stored
}

// Stored is the place of one tensor in a file.
type Stored struct {
	Name         string
	Type         Type
	Shape        []uint64 // innermost first
	Offset, Size uint64   // from the start of the file; Size is 0 for an unknown type
}

// Bounds far above any real model. The library bounds each text and array.
const (
	maxHeader  = 256 << 20
	maxEntries = 1 << 16
)

// ReadHeader reads a file's header and checks that every tensor is there.
// A damaged or truncated file is bad input.
func ReadHeader(path string) (Header, error) {
	f, err := os.Open(path)
	if err != nil {
		return Header{}, usererr.Errorf("%w", err)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return Header{}, err
	}
	start := make([]byte, 16)
	_, _ = f.ReadAt(start, 0) // a shorter file fails below
	if string(start) == "version https://" {
		return Header{}, usererr.Errorf(`%s: this is a Git LFS pointer, not the model: run "git lfs pull"`, path)
	}
	if string(start[:len(magic)]) != magic {
		return Header{}, usererr.Errorf("%s: not a GGUF file", path)
	}
	h, err := parse(path)
	if err != nil {
		return Header{}, usererr.Errorf("%s: the header is damaged or cut short: %w", path, err)
	}
	var end uint64
	for _, t := range h.Tensors {
		end = max(end, t.Offset+t.Size)
	}
	if end > uint64(info.Size()) {
		return Header{}, usererr.Errorf("%s: the file is cut short: it has %d bytes, and its tensors need %d",
			path, info.Size(), end)
	}
	return h, nil
}

// parse does without the library's ReadFileMetadata, which refuses the types
// that Ollama lacks and llama.cpp runs, such as TQ1_0.
func parse(path string) (Header, error) {
	f, err := ollama.Open(path)
	if err != nil {
		return Header{}, err
	}
	defer f.Close()
	if f.Version != 2 && f.Version != 3 {
		return Header{}, fmt.Errorf("GGUF version %d is not supported, only 2 and 3", f.Version)
	}
	if max(f.NumTensors(), f.NumKeyValues()) > maxEntries {
		return Header{}, fmt.Errorf("%d tensors and %d keys, where the limit is %d",
			f.NumTensors(), f.NumKeyValues(), maxEntries)
	}
	h := Header{Texts: map[string]string{}, Numbers: map[string]uint64{}}
	for _, kv := range f.KeyValues() {
		h.add(kv)
	}
	start := uint64(f.TensorDataOffset())
	if start > maxHeader {
		return Header{}, fmt.Errorf("it is longer than the limit of %d MiB", maxHeader>>20)
	}
	for _, t := range f.TensorInfos() {
		size := uint64(max(t.NumBytes(), 0))
		if max(t.Offset, size) > 1<<60 { // so that no sum overflows
			return Header{}, fmt.Errorf("tensor %q has %d bytes from byte %d", t.Name, size, t.Offset)
		}
		h.Tensors = append(h.Tensors, Stored{t.Name, Type(t.Type), t.Shape, start + t.Offset, size})
	}
	return h, f.Err()
}

func (h *Header) add(kv ollama.KeyValue) {
	switch value := reflect.ValueOf(kv.Any()); {
	case value.Kind() == reflect.String:
		h.Texts[kv.Key] = value.String()
	case value.Kind() == reflect.Slice:
		h.Arrays = append(h.Arrays, kv.Key)
	case value.CanUint():
		h.Numbers[kv.Key] = value.Uint()
	case value.CanInt():
		h.Numbers[kv.Key] = uint64(value.Int())
	case kv.Bool():
		h.Numbers[kv.Key] = 1
	}
}
