package probing

import (
	"fmt"
	"os"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/internal/base/npy"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// An npyFile reads single layers of a NumPy array.
type npyFile struct {
	npy.Header
	file                 *os.File
	items, layers, width int

	states *mat.Dense // reused by every layer
}

func openNPY(path string) (*npyFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, usererr.Errorf("%w", err)
	}
	f := &npyFile{file: file}
	if err := f.readHeader(); err != nil {
		file.Close()
		return nil, usererr.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func (f *npyFile) readHeader() error {
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	if f.Header, err = npy.ReadHeader(f.file, info.Size()); err != nil {
		return err
	}
	if len(f.Shape) < 2 || len(f.Shape) > 3 || slices.Contains(f.Shape, 0) {
		return fmt.Errorf("the shape is (%s), want items × width or items × layers × width", npy.ShapeText(f.Shape))
	}
	f.items, f.layers, f.width = f.Shape[0], 1, f.Shape[len(f.Shape)-1]
	if len(f.Shape) == 3 {
		f.layers = f.Shape[1]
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
	if f.Fortran {
		stretches, length = length, stretches
	}
	buffer := make([]byte, length*f.Size)
	for i := range stretches {
		if _, err := f.file.ReadAt(buffer, f.Start+int64(i*f.layers+layer)*int64(len(buffer))); err != nil {
			return nil, fmt.Errorf("reading %s: %w", f.file.Name(), err)
		}
		for j := range length {
			row, column, v := i, j, f.Decode(buffer[j*f.Size:])
			if f.Fortran {
				row, column = j, i
			}
			if !usable(v) {
				return nil, usererr.Errorf("%s: row %d holds %v at layer %d, column %d (all counted from 0)", f.file.Name(), row, v, layer, column)
			}
			f.states.Set(row, column, v)
		}
	}
	return f.states, nil
}
