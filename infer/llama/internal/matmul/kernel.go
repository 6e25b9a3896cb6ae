package matmul

import "unsafe"

// A kernel is the inner loops for one instruction set.
type kernel struct {
	name           string
	rows, tokens   int // of its smallest tile
	float32, int16 tiles
}

// tiles are for 1, 2 and 3 times a kernel's tokens.
type tiles [3]func(*tile)

// mostTileTokens is a multiple of the tokens in every kernel's largest tile.
const mostTileTokens = 12

// A tile is the product of some rows of a strip with some tokens. Its fields are read in assembly.
type tile struct {
	weights, x            unsafe.Pointer
	weightScales, xScales unsafe.Pointer
	steps                 int
	// The product is added to sums, which has panelRows for each token. That goes to to.
	sums, to unsafe.Pointer
	stride   int // of to, in bytes
	// Each step prefetches a cache line from nextX on, and moves ahead by twice pace.
	nextX, ahead uintptr
	pace         int
}

// InstructionSet names the kernels that this CPU gets, or is "" if it has none.
func InstructionSet() string {
	if len(kernels) == 0 {
		return ""
	}
	return kernels[0].name
}
