package patch

// minDifferenceFor returns a difference in log-odds that rounding alone seldom makes.
//
// llama.cpp's products round the activations to about the weights' precision. That moves log-odds
// from one batch to the next by some 0.003 in F32, 0.02 in BF16 and 0.1 in Q8_0. Our own CPU
// kernels round all as little as F32, but a backend does not state which products they take.
func minDifferenceFor(precision string) float64 {
	switch precision {
	case "F32":
		return 0.02
	case "F16", "BF16":
		return 0.1
	}
	return 0.5
}
