package matmul

import "unsafe"

// A Format is a way to store weights: blocks of so many weights in so many bytes.
type Format struct {
	block, bytes int
	// expand writes that many blocks of each row as float32, in rows of mostDepth.
	expand func(strip *float32, weights unsafe.Pointer, stride, rows, blocks int)
}

func (f Format) bytesOf(weights int) int { return weights / f.block * f.bytes }

// FormatOf returns that of a ggml_type, if this package can expand it.
func FormatOf(kind int32) (f Format, ok bool) {
	f, ok = formats[kind]
	return f, ok
}

// Foreign returns the format that expand reads, which is given a count of weights.
func Foreign(block, bytes int, expand func(from unsafe.Pointer, to *float32, count int)) (_ Format, ok bool) {
	return Format{block, bytes, func(strip *float32, weights unsafe.Pointer, stride, rows, blocks int) {
		for row := range rows {
			expand(unsafe.Add(weights, row*stride), (*float32)(unsafe.Add(unsafe.Pointer(strip), 4*row*mostDepth)), blocks*block)
		}
	}}, block == mostDepth || block > 0 && depthStep%block == 0
}
