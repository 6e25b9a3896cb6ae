//go:build !amd64

package matmul

import "unsafe"

var (
	kernels []*kernel
	formats map[int32]Format
)

func transpose(unsafe.Pointer, int, int, unsafe.Pointer, int, int, int) { panic("no kernels") }

func findScales(*float32, unsafe.Pointer, int, int, int) {}

func round(unsafe.Pointer, *float32, unsafe.Pointer, int, int, int) {}
