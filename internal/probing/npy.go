package probing

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/x448/float16"
	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/internal/fault"
)

// An npyFile reads single layers of a NumPy array. The npyio library reads only
// whole arrays, and panics on a header that is cut short.
type npyFile struct {
	file                 *os.File
	items, layers, width int
	fortran              bool
	start                int64 // of the values
	size                 int   // of one value
	decode               func([]byte) float64

	states *mat.Dense // reused by every layer
}

func openNPY(path string) (*npyFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.Input("%w", err)
	}
	f := &npyFile{file: file}
	if err := f.readHeader(); err != nil {
		file.Close()
		return nil, fault.Input("%s: %w", path, err)
	}
	return f, nil
}

var (
	npyType  = regexp.MustCompile(`['"]descr['"]\s*:\s*['"]([^'"]*)['"]`)
	npyOrder = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	npyShape = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\s,]*)\)`)
)

func (f *npyFile) readHeader() error {
	header, err := f.headerText()
	if err != nil {
		return err
	}
	dtype, order, shape := npyType.FindStringSubmatch(header), npyOrder.FindStringSubmatch(header), npyShape.FindStringSubmatch(header)
	if dtype == nil || order == nil || shape == nil {
		return errors.New("the header does not describe a plain array of numbers")
	}
	f.fortran = order[1] == "True"
	if err := f.setType(dtype[1]); err != nil {
		return err
	}
	if err := f.setShape(shape[1]); err != nil {
		return err
	}

	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	// In floating point, since a damaged shape may overflow an integer.
	want := float64(f.items) * float64(f.layers) * float64(f.width) * float64(f.size)
	if have := info.Size() - f.start; float64(have) != want {
		return fmt.Errorf("the shape (%s) needs %.0f bytes of values, and the file has %d", shape[1], want, have)
	}
	return nil
}

func (f *npyFile) headerText() (string, error) {
	head := make([]byte, 1<<16)
	n, err := f.file.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	switch {
	case bytes.HasPrefix(head, []byte("PK")):
		return "", errors.New("this is an archive, such as .npz or .pt: save one array with numpy.save")
	case !bytes.HasPrefix(head, []byte("\x93NUMPY")):
		return "", errors.New("not a .npy file: save the states with numpy.save")
	}
	var from int64
	switch version := head[6]; version {
	case 1:
		from, f.start = 10, 10+int64(binary.LittleEndian.Uint16(head[8:]))
	case 2, 3:
		from, f.start = 12, 12+int64(binary.LittleEndian.Uint32(head[8:]))
	default:
		return "", fmt.Errorf(".npy version %d is unknown", version)
	}
	if f.start > int64(n) {
		return "", errors.New("the header is damaged or cut short")
	}
	return string(head[from:f.start]), nil
}

func (f *npyFile) setType(dtype string) error {
	var order binary.ByteOrder = binary.LittleEndian
	if strings.HasPrefix(dtype, ">") {
		order = binary.BigEndian
	}
	switch strings.TrimLeft(dtype, "<>") {
	case "f2":
		f.size, f.decode = 2, func(b []byte) float64 { return float64(float16.Frombits(order.Uint16(b)).Float32()) }
	case "f4":
		f.size, f.decode = 4, func(b []byte) float64 { return float64(math.Float32frombits(order.Uint32(b))) }
	case "f8":
		f.size, f.decode = 8, func(b []byte) float64 { return math.Float64frombits(order.Uint64(b)) }
	default:
		return fmt.Errorf(`the values have the type %q, want float16, float32 or float64: convert them with .astype("float32")`, dtype)
	}
	return nil
}

func (f *npyFile) setShape(shape string) error {
	wrong := fmt.Errorf("the shape is (%s), want items × width or items × layers × width", shape)
	var dims []int
	for field := range strings.FieldsSeq(strings.ReplaceAll(shape, ",", " ")) {
		dim, err := strconv.Atoi(field)
		if err != nil || dim == 0 {
			return wrong
		}
		dims = append(dims, dim)
	}
	switch len(dims) {
	case 2:
		f.items, f.layers, f.width = dims[0], 1, dims[1]
	case 3:
		f.items, f.layers, f.width = dims[0], dims[1], dims[2]
	default:
		return wrong
	}
	return nil
}

// layer returns one layer's states, which the next call overwrites.
func (f *npyFile) layer(layer int) (*mat.Dense, error) {
	if f.states == nil {
		f.states = mat.NewDense(f.items, f.width, nil)
	}
	// A layer lies in the file as one stretch for each item, or in Fortran order
	// as one for each feature.
	stretches, length := f.items, f.width
	if f.fortran {
		stretches, length = length, stretches
	}
	buffer := make([]byte, length*f.size)
	for i := range stretches {
		if _, err := f.file.ReadAt(buffer, f.start+int64(i*f.layers+layer)*int64(len(buffer))); err != nil {
			return nil, fmt.Errorf("reading %s: %w", f.file.Name(), err)
		}
		for j := range length {
			row, column, v := i, j, f.decode(buffer[j*f.size:])
			if f.fortran {
				row, column = j, i
			}
			if !usable(v) {
				return nil, fault.Input("%s: row %d holds %v at layer %d, column %d (all counted from 0)", f.file.Name(), row, v, layer, column)
			}
			f.states.Set(row, column, v)
		}
	}
	return f.states, nil
}
