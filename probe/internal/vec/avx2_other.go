//go:build !amd64

package vec

var hasAVX2 = false

func dotAVX2(_, _ []float64) float64                             { panic("vec: no AVX2") }
func addScaledAVX2(_ []float64, _ float64, _ []float64)          { panic("vec: no AVX2") }
func tileAVX2(_ *[tile * tile]float64, _, _ []float64, _, _ int) { panic("vec: no AVX2") }
