package npy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Rows reads a whole file that holds a matrix, or a vector as its one row.
func Rows(file []byte) ([][]float32, error) {
	h, err := ReadHeader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil, err
	}
	if len(h.Shape) < 1 || len(h.Shape) > 2 || slices.Contains(h.Shape, 0) {
		return nil, fmt.Errorf("the shape is (%s), want a vector or a matrix", ShapeText(h.Shape))
	}
	values, width := file[h.Start:], h.Shape[len(h.Shape)-1]
	rows := make([][]float32, len(values)/h.Size/width)
	for i := range rows {
		rows[i] = make([]float32, width)
		for j := range width {
			at := i*width + j
			if h.Fortran {
				at = j*len(rows) + i
			}
			value := h.Decode(values[at*h.Size:])
			if !(math.Abs(value) <= math.MaxFloat32) {
				return nil, fmt.Errorf("row %d holds %v in column %d (both counted from 0)", i, value, j)
			}
			rows[i][j] = float32(value)
		}
	}
	return rows, nil
}

// Float32Header starts a file of little-endian float32 in C order. It has
// NumPy's format 1.0, padded so that the values are aligned.
func Float32Header(shape ...int) []byte {
	const magic, align = "\x93NUMPY\x01\x00", 64
	text := fmt.Sprintf("{'descr': '<f4', 'fortran_order': False, 'shape': (%s), }", ShapeText(shape))
	text += strings.Repeat(" ", align-1-(len(magic)+2+len(text))%align) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(magic), uint16(len(text))), text...)
}

// Encode returns the whole file of an array, whose values are in C order.
func Encode(values []float32, shape ...int) []byte {
	file := Float32Header(shape...)
	for _, value := range values {
		file = binary.LittleEndian.AppendUint32(file, math.Float32bits(value))
	}
	return file
}
