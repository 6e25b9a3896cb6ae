package gguf

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	ollama "github.com/ollama/ollama/fs/gguf"
)

var le = binary.LittleEndian

const defaultAlignment = 32

// The kinds of metadata value.
const (
	kindUint16  uint32 = 2
	kindUint32  uint32 = 4
	kindInt32   uint32 = 5
	kindFloat32 uint32 = 6
	kindBool    uint32 = 7
	kindString  uint32 = 8
	kindArray   uint32 = 9
)

func aligned(n, alignment uint64) uint64 { return (n + alignment - 1) / alignment * alignment }

// Metadata is the keys and values of a header, in the order of their adding.
type Metadata struct {
	count   uint64
	encoded []byte
}

func appendString(b []byte, s string) []byte {
	return append(le.AppendUint64(b, uint64(len(s))), s...)
}

func (m *Metadata) add(key string, kind uint32, value []byte) {
	m.count++
	m.encoded = append(le.AppendUint32(appendString(m.encoded, key), kind), value...)
}

func addArray[T any](m *Metadata, key string, kind uint32, values []T, encode func([]byte, T) []byte) {
	b := le.AppendUint64(le.AppendUint32(nil, kind), uint64(len(values)))
	for _, v := range values {
		b = encode(b, v)
	}
	m.add(key, kindArray, b)
}

func appendFloat(b []byte, v float32) []byte { return le.AppendUint32(b, math.Float32bits(v)) }

// Text adds a string.
func (m *Metadata) Text(key, v string) { m.add(key, kindString, appendString(nil, v)) }

// Uint adds a uint32.
func (m *Metadata) Uint(key string, v int) { m.add(key, kindUint32, le.AppendUint32(nil, uint32(v))) }

// Uint16 adds a uint16, as the numbers of shards are.
func (m *Metadata) Uint16(key string, v int) { m.add(key, kindUint16, le.AppendUint16(nil, uint16(v))) }

// Float adds a float32.
func (m *Metadata) Float(key string, v float64) {
	m.add(key, kindFloat32, appendFloat(nil, float32(v)))
}

// Bool adds a boolean.
func (m *Metadata) Bool(key string, v bool) {
	value := []byte{0}
	if v {
		value[0] = 1
	}
	m.add(key, kindBool, value)
}

// Texts adds an array of strings.
func (m *Metadata) Texts(key string, v []string) { addArray(m, key, kindString, v, appendString) }

// Floats adds an array of float32.
func (m *Metadata) Floats(key string, v []float32) { addArray(m, key, kindFloat32, v, appendFloat) }

// Ints adds an array of int32.
func (m *Metadata) Ints(key string, v []int32) {
	addArray(m, key, kindInt32, v, func(b []byte, v int32) []byte { return le.AppendUint32(b, uint32(v)) })
}

// A Tensor is one tensor to write.
type Tensor struct {
	Name  string
	Shape []int                 // outermost first, as in PyTorch
	Type  Type                  // not a quantized one
	Data  func(io.Writer) error // streams the elements, little-endian
}

// Size returns the number of bytes that Data must write.
func (t Tensor) Size() int64 {
	n := int64(ollama.TensorType(t.Type).NumBytes())
	for _, d := range t.Shape {
		n *= int64(d)
	}
	return n
}

// Write streams a whole file of version 3.
func Write(w io.Writer, meta *Metadata, tensors []Tensor) error {
	header := le.AppendUint32([]byte(magic), 3)
	header = le.AppendUint64(le.AppendUint64(header, uint64(len(tensors))), meta.count)
	header = append(header, meta.encoded...)
	var offset uint64
	for _, t := range tensors {
		header = le.AppendUint32(appendString(header, t.Name), uint32(len(t.Shape)))
		for _, d := range slices.Backward(t.Shape) {
			header = le.AppendUint64(header, uint64(d))
		}
		header = le.AppendUint64(le.AppendUint32(header, uint32(t.Type)), offset)
		offset += aligned(uint64(t.Size()), defaultAlignment)
	}

	buffered := bufio.NewWriterSize(w, 1<<20) // keeps the first error for Flush
	out := &counter{w: buffered}
	_, _ = out.Write(header)
	out.pad()
	for _, t := range tensors {
		start := out.n
		if err := t.Data(out); err != nil {
			return fmt.Errorf("tensor %s: %w", t.Name, err)
		}
		if got := int64(out.n - start); got != t.Size() {
			return fmt.Errorf("tensor %s: wrote %d bytes, want %d", t.Name, got, t.Size())
		}
		out.pad()
	}
	return buffered.Flush()
}

type counter struct {
	w io.Writer
	n uint64
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	c.n += uint64(n)
	return n, err
}

func (c *counter) pad() { _, _ = c.Write(make([]byte, aligned(c.n, defaultAlignment)-c.n)) }
