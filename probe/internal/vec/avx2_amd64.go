package vec

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasFMA

//go:noescape
func dotAVX2(x, y []float64) float64

//go:noescape
func addScaledAVX2(dst []float64, alpha float64, x []float64)

// tileAVX2 multiplies three rows of a with three rows of b, over their first
// n columns. n is a positive multiple of four.
//
//go:noescape
func tileAVX2(sums *[tile * tile]float64, a, b []float64, stride, n int)
