package convert

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"math"
	"slices"

	"github.com/x448/float16"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/models/internal/gguf"
)

// A weight is one tensor of the GGUF file, and how it is made.
type weight struct {
	name   string // in the GGUF file
	from   string // in the checkpoint
	tiedTo string // another name under which the checkpoint may hold it
	shape  []int  // as written, outermost first

	transposed bool                  // the checkpoint holds the matrix's transpose
	rotaryHead int                   // if not 0, the rows of each head to interleave
	fusedHeads int                   // if not 0, the heads, each of which holds its queries, keys and values in turn
	wide       bool                  // llama.cpp wants this matrix in float32
	computed   []float32             // the values, if the checkpoint doesn't hold them
	zero       bool                  // all values are 0, and the checkpoint doesn't hold them
	adjust     func(float32) float32 // if not nil, changes each value, in float32

	source     tensor
	sourceType gguf.Type
}

// withBias returns a layer's weight and its bias.
func withBias(name, from string, shape ...int) []weight {
	return []weight{
		{name: name + ".weight", from: from + ".weight", shape: shape},
		{name: name + ".bias", from: from + ".bias", shape: shape[:1]},
	}
}

var sourceTypes = map[string]gguf.Type{"F32": gguf.F32, "F16": gguf.F16, "BF16": gguf.BF16}

func (w *weight) bind(t tensor) error {
	want := slices.Clone(w.shape)
	if w.transposed {
		slices.Reverse(want)
	}
	if !slices.Equal(t.Shape, want) {
		return usererr.Errorf("the tensor %s has the shape %v, but %s calls for %v", t.Name, t.Shape, configFile, want)
	}
	sourceType, ok := sourceTypes[t.Dtype]
	if !ok {
		return unsupported("the tensor %s of dtype %s", t.Name, t.Dtype)
	}
	w.source, w.sourceType = t, sourceType
	return nil
}

// storedType keeps vectors in float32, as llama.cpp's kernels need.
func (w weight) storedType(widen bool) gguf.Type {
	if widen || w.wide || w.zero || w.adjust != nil || len(w.shape) == 1 {
		return gguf.F32
	}
	return w.sourceType
}

// write streams the weight in pieces: a head, if its rows are interleaved, and
// the whole matrix only if it is transposed or fused.
func (w weight) write(out io.Writer, stored gguf.Type) error {
	if w.computed != nil {
		return binary.Write(out, binary.LittleEndian, w.computed)
	}
	if w.zero {
		row := make([]byte, 4*w.shape[len(w.shape)-1])
		for range elements(w.shape[:len(w.shape)-1]) {
			if _, err := out.Write(row); err != nil {
				return err
			}
		}
		return nil
	}
	in := w.source.Open()
	width := int(in.Size() / elements(w.shape))
	pieceSize := int64(1 << 20)
	switch {
	case w.transposed, w.fusedHeads > 0:
		pieceSize = in.Size()
	case w.rotaryHead > 0:
		pieceSize = in.Size() / int64(w.shape[0]/w.rotaryHead)
	}
	buffer := make([]byte, min(pieceSize, in.Size()))
	var moved, widened []byte
	if w.transposed || w.rotaryHead > 0 || w.fusedHeads > 0 {
		moved = make([]byte, pieceSize)
	}
	for left := in.Size(); left > 0; left -= pieceSize {
		piece := buffer[:min(pieceSize, left)]
		if _, err := io.ReadFull(in, piece); err != nil {
			return err
		}
		switch {
		case w.transposed:
			piece = transpose(moved, piece, w.shape[1], w.shape[0], width)
		case w.rotaryHead > 0:
			// transformers rotates row i of a head with row i + half, and
			// llama.cpp rotates neighbours: that is a 2 × half transpose.
			piece = transpose(moved, piece, 2, w.rotaryHead/2, len(piece)/w.rotaryHead)
		case w.fusedHeads > 0:
			// llama.cpp wants all queries, then all keys, then all values.
			piece = transpose(moved, piece, w.fusedHeads, 3, len(piece)/(3*w.fusedHeads))
		}
		if stored != w.sourceType {
			widened = widen(widened, piece, w.sourceType)
			piece = widened
		}
		if w.adjust != nil {
			adjustAll(piece, w.adjust)
		}
		if _, err := out.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

func adjustAll(floats []byte, adjust func(float32) float32) {
	for at := range slices.Chunk(floats, 4) {
		value := math.Float32frombits(binary.LittleEndian.Uint32(at))
		binary.LittleEndian.PutUint32(at, math.Float32bits(adjust(value)))
	}
}

// transpose fills dst from src, a rows × columns matrix of cells of the given
// number of bytes. It works in bands of rows, which stay in the CPU's cache.
func transpose(dst, src []byte, rows, columns, cell int) []byte {
	const band = 32
	for top := 0; top < rows; top += band {
		for c := range columns {
			for r := top; r < min(top+band, rows); r++ {
				copy(dst[(c*rows+r)*cell:][:cell], src[(r*columns+c)*cell:])
			}
		}
	}
	return dst
}

// widen turns 16-bit floats into float32, which holds each of them exactly.
func widen(reuse, src []byte, from gguf.Type) []byte {
	dst := slices.Grow(reuse[:0], 2*len(src))[:2*len(src)]
	for i := 0; i+1 < len(src); i += 2 {
		half := binary.LittleEndian.Uint16(src[i:])
		bits := uint32(half) << 16
		if from == gguf.F16 {
			bits = math.Float32bits(float16.Frombits(half).Float32())
		}
		binary.LittleEndian.PutUint32(dst[2*i:], bits)
	}
	return dst
}

func elements(shape []int) int64 {
	n := int64(1)
	for _, d := range shape {
		n *= int64(d)
	}
	return n
}

func sameTensor(a, b tensor) bool {
	sumA, sumB := sha256.New(), sha256.New()
	_, errA := io.Copy(sumA, a.Open())
	_, errB := io.Copy(sumB, b.Open())
	return errA == nil && errB == nil && a.Dtype == b.Dtype && bytes.Equal(sumA.Sum(nil), sumB.Sum(nil))
}
