// Package npy reads and writes NumPy's .npy files of floating-point numbers. The
// npyio library reads only whole arrays, and panics on a header that is cut short.
package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"slices"

	"github.com/x448/float16"
)

// A Header says how an array's values lie in its file.
type Header struct {
	Shape   []int
	Fortran bool
	Start   int64 // of the values
	Size    int   // of one value
	Decode  func([]byte) float64
}

const maxHeader = 1 << 16

var (
	typeField  = regexp.MustCompile(`['"]descr['"]\s*:\s*['"]([^'"]*)['"]`)
	orderField = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeField = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\s,]*)\)`)
)

// ReadHeader also checks that a file of that size holds all the values, and no more.
func ReadHeader(file io.ReaderAt, size int64) (h Header, err error) {
	text, err := h.readText(file)
	if err != nil {
		return h, err
	}
	dtype := typeField.FindStringSubmatch(text)
	order := orderField.FindStringSubmatch(text)
	shape := shapeField.FindStringSubmatch(text)
	if dtype == nil || order == nil || shape == nil {
		return h, errors.New("the header does not describe a plain array of numbers")
	}
	h.Fortran = order[1] == "True"
	if err := h.setType(dtype[1]); err != nil {
		return h, err
	}
	want := float64(h.Size) // in floating point, since a damaged shape may overflow an integer
	for field := range strings.FieldsSeq(strings.ReplaceAll(shape[1], ",", " ")) {
		length, err := strconv.Atoi(field)
		if err != nil {
			return h, fmt.Errorf("the shape is (%s), which no file can hold", shape[1])
		}
		h.Shape, want = append(h.Shape, length), want*float64(length)
	}
	if have := size - h.Start; float64(have) != want {
		return h, fmt.Errorf("the shape (%s) needs %.0f bytes of values, and the file has %d", shape[1], want, have)
	}
	return h, nil
}

// ShapeText writes a shape as NumPy does, without the brackets.
func ShapeText(shape []int) string {
	lengths := make([]string, len(shape))
	for i, length := range shape {
		lengths[i] = strconv.Itoa(length)
	}
	if len(shape) == 1 {
		return lengths[0] + ","
	}
	return strings.Join(lengths, ", ")
}

func (h *Header) readText(file io.ReaderAt) (string, error) {
	head := make([]byte, maxHeader)
	n, err := file.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	switch {
	case bytes.HasPrefix(head, []byte("PK")):
		return "", errors.New("this is an archive, such as .npz or .pt: save one array with numpy.save")
	case !bytes.HasPrefix(head, []byte("\x93NUMPY")):
		return "", errors.New("not a .npy file: save the array with numpy.save")
	}
	var from int64
	switch version := head[6]; version {
	case 1:
		from, h.Start = 10, 10+int64(binary.LittleEndian.Uint16(head[8:]))
	case 2, 3:
		from, h.Start = 12, 12+int64(binary.LittleEndian.Uint32(head[8:]))
	default:
		return "", fmt.Errorf(".npy version %d is unknown", version)
	}
	if h.Start > maxHeader {
		return "", fmt.Errorf("the header is damaged, or longer than the limit of %d KiB", maxHeader>>10)
	}
	if h.Start > int64(n) {
		return "", errors.New("the header is damaged or cut short")
	}
	return string(head[from:h.Start]), nil
}

func (h *Header) setType(dtype string) error {
	var order binary.ByteOrder = binary.LittleEndian
	if strings.HasPrefix(dtype, ">") {
		order = binary.BigEndian
	}
	switch strings.TrimLeft(dtype, "<>") {
	case "f2":
		h.Size, h.Decode = 2, func(b []byte) float64 { return float64(float16.Frombits(order.Uint16(b)).Float32()) }
	case "f4":
		h.Size, h.Decode = 4, func(b []byte) float64 { return float64(math.Float32frombits(order.Uint32(b))) }
	case "f8":
		h.Size, h.Decode = 8, func(b []byte) float64 { return math.Float64frombits(order.Uint64(b)) }
	default:
		return fmt.Errorf(`the values have the type %q, want float16, float32 or float64: convert them with .astype("float32")`, dtype)
	}
	return nil
}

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
	file, _ := binary.Append(Float32Header(shape...), binary.LittleEndian, values) // floats always encode
	return file
}
