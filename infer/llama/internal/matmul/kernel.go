package matmul

import "unsafe"

// A kernel is the inner loops for one instruction set.
type kernel struct {
	name           string
	float32, int16 *tiles
	whole          *tiles // if not nil, replaces int16 for widths that are a multiple of depthStep
}

func (k *kernel) tilesFor(a Arithmetic, width int) *tiles {
	switch {
	case a == Float32:
		return k.float32
	case k.whole != nil && width%depthStep == 0:
		return k.whole
	}
	return k.int16
}

// tiles are the inner loops for one Arithmetic.
type tiles struct {
	rows, tokens int           // of the smallest
	multiply     []func(*tile) // for 1, 2, … times those tokens
	// These may be nil. rearrange gets the rows that round has made, and around runs a panel's products.
	rearrange func(numbers unsafe.Pointer, rows, count int)
	around    func(f func())
}

// narrow writes each row as int16, and the scale that restores it.
func (t *tiles) narrow(to unsafe.Pointer, scales *float32, from Matrix) {
	findScales(scales, from.Data, from.Stride, from.Rows, from.Width)
	round(to, scales, from.Data, from.Stride, from.Rows, from.Width)
	if t.rearrange != nil {
		t.rearrange(to, from.Rows, from.Width)
	}
}

// mostTileTokens is a multiple of the tokens in every kernel's largest tile.
const mostTileTokens = 48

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
	parts        unsafe.Pointer // room for partsNumbers, in which AMX leaves its sums
}

// partsNumbers is three sums for each of 16 tokens and each of a panel's rows.
const partsNumbers = 3 * 16 * panelRows

// InstructionSet names the kernels that this CPU gets, or is "" if it has none.
func InstructionSet() string {
	if len(kernels) == 0 {
		return ""
	}
	return kernels[0].name
}
