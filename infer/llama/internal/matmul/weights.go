package matmul

import "unsafe"

// Weights are a matrix in some Format.
type Weights struct {
	Matrix
	Format     Format
	Arithmetic Arithmetic // of their products
	kept       []byte
	packed     bool // kept is filled
}

// KeptBytes is the room that Keep needs.
func (w *Weights) KeptBytes() int { return w.panels() * w.panelBytes() }

// Keep has the next product leave its packed weights in room, which starts on a cache
// line. Later ones read only those, so the weights must not change. The results are the same.
func (w *Weights) Keep(room []byte) { w.kept, w.packed = room[:w.KeptBytes()], false }

func (w *Weights) panels() int { return ceilDiv(w.Rows, panelRows) }

func (w *Weights) panelBytes() int {
	return ceilDiv(w.Width, depthOf(w.Width))*vectorBytes + panelRows*w.Width*int(w.Arithmetic)
}

// source returns the memory that a panel is read from, which past the last is none.
func (w *Weights) source(panel int) (start uintptr, bytes int) {
	switch {
	case panel >= w.panels():
		return uintptr(w.Data), 0
	case w.packed:
		return uintptr(unsafe.Pointer(&w.kept[panel*w.panelBytes()])), w.panelBytes()
	}
	return uintptr(w.at(panel*panelRows, 0)), panelRows * w.Stride
}

// strip returns a vector of the rows' scales, and then one for each 32 bits of the rows' block.
// The lanes past the last row hold anything.
func (w *Weights) strip(by *worker, k *tiles, panel, block int) unsafe.Pointer {
	const together = 8 // rows, as transpose takes them
	a, depth := w.Arithmetic, depthOf(w.Width)
	var strip unsafe.Pointer
	if w.kept != nil {
		strip = unsafe.Pointer(&w.kept[panel*w.panelBytes()+block*(vectorBytes+panelRows*depth*int(a))])
		if w.packed {
			return strip
		}
	} else {
		by.strip = aligned(by.strip, (1+mostDepth)*panelRows)
		strip = unsafe.Pointer(&by.strip[0])
	}
	by.expanded, by.rounded = aligned(by.expanded, together*mostDepth), aligned(by.rounded, together*mostDepth/2)
	count := min(depth, w.Width-block*depth)
	for lane, row := 0, panel*panelRows; lane < panelRows && row < w.Rows; lane, row = lane+together, row+together {
		rows, words := min(together, w.Rows-row), unsafe.Pointer(&by.expanded[0])
		w.Format.expand(&by.expanded[0], w.at(row, w.Format.bytesOf(block*depth)), w.Stride, rows, count/w.Format.block)
		if a == Int16 {
			expanded := Matrix{words, rows, count, 4 * mostDepth}
			words = unsafe.Pointer(&by.rounded[0])
			k.narrow(words, (*float32)(unsafe.Add(strip, 4*lane)), expanded)
		}
		transpose(unsafe.Add(strip, vectorBytes+4*lane), vectorBytes, together*vectorBytes,
			words, mostDepth*int(a), 4*together, count*int(a)/4/together)
	}
	return strip
}
