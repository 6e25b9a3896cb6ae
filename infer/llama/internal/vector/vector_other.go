//go:build !amd64

package vector

import "unsafe"

// Available reports whether this CPU runs the kernels. Only x86-64 has builds of llama.cpp
// that leave its vector units idle.
const Available, hasAVX512 = false, false

func dots256(*float32, *[Queries]unsafe.Pointer, []int32, *Cache, *Cache) { panic("no kernels") }
func dots512(*float32, *[Queries]unsafe.Pointer, []int32, *Cache, *Cache) { panic("no kernels") }
func sums256(*float32, *[Queries]unsafe.Pointer, []int32, *Cache)         { panic("no kernels") }
func sums512(*float32, *[Queries]unsafe.Pointer, []int32, *Cache)         { panic("no kernels") }
func softmax([]float32, float32)                                          { panic("no kernels") }

func RMSNorm(_, _ unsafe.Pointer, _ int, _ float32) { panic("no kernels") }
func SwiGLU(_, _, _ unsafe.Pointer, _ int)          { panic("no kernels") }
func ToFloat16(_, _ unsafe.Pointer, _ int)          { panic("no kernels") }
