package vector

import (
	"unsafe"

	"github.com/klauspost/cpuid/v2"
)

// Available reports whether this CPU runs the kernels.
var Available = cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3, cpuid.F16C)

var hasAVX512 = cpuid.CPU.Supports(cpuid.AVX512F)

// dots256 multiplies each query by the keys of an even number of cells, and prefetches their values.
//
//go:noescape
func dots256(weights *float32, queries *[Queries]unsafe.Pointer, cells []int32, keys, values *Cache)

//go:noescape
func dots512(weights *float32, queries *[Queries]unsafe.Pointer, cells []int32, keys, values *Cache)

// sums256 sets each result to the sum of the cells' values, by its weights.
//
//go:noescape
func sums256(weights *float32, results *[Queries]unsafe.Pointer, cells []int32, values *Cache)

//go:noescape
func sums512(weights *float32, results *[Queries]unsafe.Pointer, cells []int32, values *Cache)

// softmax replaces each x with exp(scale · x), and makes every fourth sum to 1.
//
//go:noescape
func softmax(xs []float32, scale float32)

// RMSNorm sets count float32 numbers at to to x / √(mean(x²) + epsilon).
//
//go:noescape
func RMSNorm(to, x unsafe.Pointer, count int, epsilon float32)

// SwiGLU sets count float32 numbers at to to gate / (1 + exp(−gate)) · up.
//
//go:noescape
func SwiGLU(to, gate, up unsafe.Pointer, count int)

// ToFloat16 rounds count float32 numbers to the nearest.
//
//go:noescape
func ToFloat16(to, from unsafe.Pointer, count int)
