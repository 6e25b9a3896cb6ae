// Package matmul multiplies weights of any of ggml's types by float32 vectors, on x86-64.
//
// The weights are packed in panels of 32 rows, which the vectors' lanes run across. So a
// token's sums are made in one order, whatever else is in its batch, and every instruction
// set gives the same bits. Weights that are not kept packed are packed in the L1 cache, a
// strip at a time, and take no more memory.
package matmul

import "unsafe"

// A Matrix is rows of equal width, which start Stride bytes apart.
type Matrix struct {
	Data        unsafe.Pointer
	Rows, Width int
	Stride      int
}

func (m Matrix) at(row, offset int) unsafe.Pointer { return unsafe.Add(m.Data, row*m.Stride+offset) }

// A Team calls f for 0 to count-1. Calls that overlap in time have different workers, below Size.
type Team interface {
	Size() int
	Each(count int, f func(worker, i int))
}

// An Arithmetic is the kind of number that is multiplied. Its value is that number's bytes.
type Arithmetic int

const (
	// Float32 rounds only as any float32 product does.
	Float32 Arithmetic = 4
	// Int16 is twice as fast. It scales each block of up to 256 weights or activations to a
	// length of at most 46,300, so that by Cauchy–Schwarz no dot product overflows 32 bits.
	// Rounding then adds 9e-6 times the two blocks' lengths (one standard deviation), which
	// on typical numbers is less than float16 would.
	Int16 Arithmetic = 2
)

// Fits reports whether a takes vectors of that width.
func (a Arithmetic) Fits(width int) bool { return width > 0 && width*int(a)%32 == 0 }

const (
	// A strip is one block of each of a panel's rows. Its depth holds whole blocks of every Format.
	panelRows, mostDepth, depthStep = 32, 256, 64
	// vectorBytes holds a float32 for each row of a panel.
	vectorBytes = 4 * panelRows
	cacheLine   = 64
)

// depthOf splits a width into blocks of about equal depth.
func depthOf(width int) int { return roundUp(ceilDiv(width, ceilDiv(width, mostDepth)), depthStep) }

// A Multiplier holds some tokens' vectors, and the buffers of one product at a time.
// Its zero value is ready.
type Multiplier struct {
	kernel     *kernel // nil for this CPU's best
	arithmetic Arithmetic
	tiles      *tiles
	tokens     int
	// x and scales are by block, and then by token, with room for whole tiles.
	x, scales []float32
	workers   []worker
}

type worker struct {
	tile                                  tile
	expanded, rounded, strip, sums, parts []float32
	_                                     [cacheLine]byte // Workers must not write to one line.
}

func (m *Multiplier) room() int { return roundUp(m.tokens, mostTileTokens) }

func (m *Multiplier) xAt(block, token int) unsafe.Pointer {
	return unsafe.Pointer(&m.x[(block*m.room()+token)*mostDepth*int(m.arithmetic)/4])
}

// Load sets the vectors that Multiply takes, with any weights of that arithmetic.
func (m *Multiplier) Load(x Matrix, a Arithmetic, team Team) {
	const together = 12 // tokens
	if m.kernel == nil {
		m.kernel = kernels[0]
	}
	m.arithmetic, m.tiles, m.tokens = a, m.kernel.tilesFor(a, x.Width), x.Rows
	depth := depthOf(x.Width)
	blocks := ceilDiv(x.Width, depth) * m.room()
	m.x, m.scales = aligned(m.x, blocks*mostDepth*int(a)/4), aligned(m.scales, blocks)
	team.Each(ceilDiv(x.Rows, together), func(_, i int) {
		first := i * together
		count := min(together, x.Rows-first)
		for block, k := 0, 0; k < x.Width; block, k = block+1, k+depth {
			numbers := min(depth, x.Width-k)
			if a == Int16 {
				m.tiles.narrow(m.xAt(block, first), &m.scales[block*m.room()+first], Matrix{x.at(first, 4*k), count, numbers, x.Stride})
				continue
			}
			for token := first; token < first+count; token++ {
				copy(floats(m.xAt(block, token), numbers), floats(x.at(token, 4*k), numbers))
			}
		}
	})
}

// Multiply sets out[token][row] to the dot product of the token's vector and weights[row].
func (m *Multiplier) Multiply(out Matrix, weights *Weights, team Team) {
	if missing := team.Size() - len(m.workers); missing > 0 {
		m.workers = append(m.workers, make([]worker, missing)...)
	}
	team.Each(weights.panels(), func(worker, panel int) {
		w, next := &m.workers[worker], panel+team.Size()
		if m.tiles.around == nil {
			m.multiplyPanel(w, out, weights, panel, next)
			return
		}
		m.tiles.around(func() { m.multiplyPanel(w, out, weights, panel, next) })
	})
	weights.packed = weights.kept != nil
}

var zeros [mostTileTokens * panelRows]float32

// multiplyPanel prefetches the panel next, which this worker will probably get.
func (m *Multiplier) multiplyPanel(w *worker, out Matrix, weights *Weights, panel, next int) {
	w.sums, w.parts = aligned(w.sums, m.room()*panelRows), aligned(w.parts, partsNumbers)
	k, a, width, depth := m.tiles, m.arithmetic, weights.Width, depthOf(weights.Width)
	tileTokens := len(k.multiply) * k.tokens
	first := panel * panelRows
	rows := min(panelRows, weights.Rows-first)
	direct := 0 // tokens whose tiles fill their part of out
	if rows == panelRows {
		direct = m.tokens / k.tokens * k.tokens
		if direct < m.tokens {
			direct = m.tokens / tileTokens * tileTokens
		}
	}

	t := &w.tile
	t.parts = unsafe.Pointer(&w.parts[0])
	ahead, bytes := weights.source(next)
	steps := ceilDiv(m.tokens, tileTokens) * panelRows / k.rows * width * int(a) / 4
	t.ahead, t.pace = ahead, min(cacheLine, ceilDiv(bytes, 2*steps))
	for block, from := 0, 0; from < width; block, from = block+1, from+depth {
		strip, last := weights.strip(w, k, panel, block), from+depth >= width
		t.steps = min(depth, width-from) * int(a) / 4
		for token := 0; token < m.tokens; token += tileTokens {
			t.x, t.xScales = m.xAt(block, token), unsafe.Pointer(&m.scales[block*m.room()+token])
			t.nextX = uintptr(t.x) + uintptr(tileTokens*mostDepth*int(a))
			multiply := k.multiply[(min(tileTokens, m.tokens-token)-1)/k.tokens]
			for row := 0; row < rows; row += k.rows {
				t.weightScales, t.weights = unsafe.Add(strip, 4*row), unsafe.Add(strip, vectorBytes+4*row)
				t.sums = unsafe.Pointer(&w.sums[token*panelRows+row])
				t.to, t.stride = t.sums, vectorBytes
				if block == 0 {
					t.sums = unsafe.Pointer(&zeros)
				}
				if last && token < direct {
					t.to, t.stride = out.at(token, 4*(first+row)), out.Stride
				}
				multiply(t)
			}
		}
	}
	for token := direct; token < m.tokens; token++ {
		copy(floats(out.at(token, 4*first), rows), w.sums[token*panelRows:])
	}
}

func floats(at unsafe.Pointer, count int) []float32 { return unsafe.Slice((*float32)(at), count) }

// aligned returns a buffer of at least size numbers that starts on a cache line.
func aligned(buffer []float32, size int) []float32 {
	if len(buffer) >= size {
		return buffer
	}
	buffer = make([]float32, size+cacheLine/4)
	return buffer[-uintptr(unsafe.Pointer(&buffer[0]))%cacheLine/4:]
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
func roundUp(a, b int) int { return ceilDiv(a, b) * b }
