// Package gguf writes llama.cpp's model files, and checks that they are whole.
package gguf

import "fmt"

const (
	magic            = "GGUF"
	defaultAlignment = 32
)

// A Type is ggml's number for a way to store a tensor's elements.
type Type uint32

// The types that hold one floating-point number an element.
const (
	F32  Type = 0
	F16  Type = 1
	BF16 Type = 30
)

// A block is the unit in which a type packs its elements.
type block struct {
	name            string
	elements, bytes uint64
}

var blocks = map[Type]block{
	F32: {"F32", 1, 4}, F16: {"F16", 1, 2}, BF16: {"BF16", 1, 2},
	2: {"Q4_0", 32, 18}, 3: {"Q4_1", 32, 20}, 6: {"Q5_0", 32, 22}, 7: {"Q5_1", 32, 24}, 8: {"Q8_0", 32, 34},
	10: {"Q2_K", 256, 84}, 11: {"Q3_K", 256, 110}, 12: {"Q4_K", 256, 144}, 13: {"Q5_K", 256, 176}, 14: {"Q6_K", 256, 210},
	16: {"IQ2_XXS", 256, 66}, 17: {"IQ2_XS", 256, 74}, 18: {"IQ3_XXS", 256, 98}, 19: {"IQ1_S", 256, 50},
	20: {"IQ4_NL", 32, 18}, 21: {"IQ3_S", 256, 110}, 22: {"IQ2_S", 256, 82}, 23: {"IQ4_XS", 256, 136}, 29: {"IQ1_M", 256, 56},
	24: {"I8", 1, 1}, 25: {"I16", 1, 2}, 26: {"I32", 1, 4}, 27: {"I64", 1, 8}, 28: {"F64", 1, 8},
	34: {"TQ1_0", 256, 54}, 35: {"TQ2_0", 256, 66}, 39: {"MXFP4", 32, 17},
}

func (t Type) String() string {
	if b, ok := blocks[t]; ok {
		return b.name
	}
	return fmt.Sprintf("type %d", uint32(t))
}

// Quantized reports whether the type packs elements in lossy blocks.
func (t Type) Quantized() bool { return blocks[t].elements != 1 }

// size returns the bytes that n elements take, or 0 for an unknown type.
func (t Type) size(n uint64) uint64 {
	b, ok := blocks[t]
	if !ok {
		return 0
	}
	return n / b.elements * b.bytes
}

// The kinds of metadata value, and the widths of those that have one.
const (
	kindUint16  uint32 = 2
	kindUint32  uint32 = 4
	kindInt32   uint32 = 5
	kindFloat32 uint32 = 6
	kindBool    uint32 = 7
	kindString  uint32 = 8
	kindArray   uint32 = 9
)

var widths = map[uint32]uint64{0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}

func aligned(n, alignment uint64) uint64 { return (n + alignment - 1) / alignment * alignment }
