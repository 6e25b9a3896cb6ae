package matmul

import (
	"unsafe"

	"github.com/klauspost/cpuid/v2"
)

// kernels lists those that this CPU runs, the fastest first.
var kernels = func() (all []*kernel) {
	if !cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3, cpuid.F16C) {
		return nil
	}
	shaped := func(rows, tokens int, multiply ...func(*tile)) *tiles {
		return &tiles{rows: rows, tokens: tokens, multiply: multiply}
	}
	if cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512BW) {
		floats := shaped(32, 4, tileFloat512x4, tileFloat512x8, tileFloat512x12)
		if cpuid.CPU.Supports(cpuid.AVX512VNNI) {
			vnni := shaped(32, 4, tileVNNIx4, tileVNNIx8, tileVNNIx12)
			if amx := amxTiles(); amx != nil {
				all = append(all, &kernel{"AMX", floats, vnni, amx})
			}
			all = append(all, &kernel{"AVX-512 VNNI", floats, vnni, nil})
		}
		all = append(all, &kernel{"AVX-512", floats, shaped(32, 4, tileShort512x4, tileShort512x8, tileShort512x12), nil})
	}
	return append(all, &kernel{"AVX2", shaped(16, 2, tileFloat256x2, tileFloat256x4, tileFloat256x6),
		shaped(16, 2, tileShort256x2, tileShort256x4, tileShort256x6), nil})
}()

// formats is keyed by ggml_type. Floats come in blocks of 8, a vector's worth.
var formats = map[int32]Format{
	0:  {8, 32, expandF32},
	1:  {8, 16, expandF16},
	30: {8, 16, expandBF16},
	2:  {32, 18, expandQ4},
	8:  {32, 34, expandQ8},
	12: {256, 144, expandQ4K},
	14: {256, 210, expandQ6K},
}

// transpose copies count blocks of 8 × 8 float32 numbers. On each side a block's rows
// are stride bytes apart, and the blocks step bytes.
//
//go:noescape
func transpose(to unsafe.Pointer, toStride, toStep int, from unsafe.Pointer, fromStride, fromStep, count int)

// findScales gives each row of count numbers, a multiple of 16, the scale that round needs.
//
//go:noescape
func findScales(scales *float32, from unsafe.Pointer, stride, rows, count int)

// round divides rows by their scales, into rows of 256 int16. Each 16 come out in another
// order, which a dot product of two such rows does not notice.
//
//go:noescape
func round(to unsafe.Pointer, scales *float32, from unsafe.Pointer, stride, rows, count int)

//go:noescape
func tileFloat512x4(t *tile)

//go:noescape
func tileFloat512x8(t *tile)

//go:noescape
func tileFloat512x12(t *tile)

//go:noescape
func tileShort512x4(t *tile)

//go:noescape
func tileShort512x8(t *tile)

//go:noescape
func tileShort512x12(t *tile)

//go:noescape
func tileVNNIx4(t *tile)

//go:noescape
func tileVNNIx8(t *tile)

//go:noescape
func tileVNNIx12(t *tile)

//go:noescape
func tileFloat256x2(t *tile)

//go:noescape
func tileFloat256x4(t *tile)

//go:noescape
func tileFloat256x6(t *tile)

//go:noescape
func tileShort256x2(t *tile)

//go:noescape
func tileShort256x4(t *tile)

//go:noescape
func tileShort256x6(t *tile)

//go:noescape
func expandF32(strip *float32, weights unsafe.Pointer, stride, rows, blocks int)

//go:noescape
func expandF16(strip *float32, weights unsafe.Pointer, stride, rows, blocks int)

//go:noescape
func expandBF16(strip *float32, weights unsafe.Pointer, stride, rows, blocks int)

//go:noescape
func expandQ4(strip *float32, weights unsafe.Pointer, stride, rows, blocks int)

//go:noescape
func expandQ8(strip *float32, weights unsafe.Pointer, stride, rows, blocks int)

//go:noescape
func expandQ4K(strip *float32, weights unsafe.Pointer, stride, rows, blocks int)

//go:noescape
func expandQ6K(strip *float32, weights unsafe.Pointer, stride, rows, blocks int)
