package gguf

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// A Header is what a file says about itself, less its arrays.
type Header struct {
	Texts   map[string]string
	Numbers map[string]uint64 // the bits of each scalar
	Arrays  []string          // only their keys
	Tensors []Stored
}

// Stored is the place of one tensor in a file.
type Stored struct {
	Name         string
	Type         Type
	Shape        []uint64 // innermost first
	Offset, Size uint64   // from the start of the file; Size is 0 for an unknown type
}

// ReadHeader reads a file's header and checks that every tensor is there.
// A damaged or truncated file is bad input.
func ReadHeader(path string) (Header, error) {
	f, err := os.Open(path)
	if err != nil {
		return Header{}, usererr.Errorf("%w", err)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return Header{}, err
	}
	h, err := parse(f, uint64(info.Size()))
	if err != nil {
		return Header{}, usererr.Errorf("%s: %w", path, err)
	}
	return h, nil
}

func parse(r io.Reader, size uint64) (Header, error) {
	d := &decoder{r: bufio.NewReaderSize(r, 1<<18), size: size}
	if start, _ := d.r.Peek(16); string(start) == "version https://" {
		return Header{}, errors.New(`this is a Git LFS pointer, not the model: run "git lfs pull"`)
	}
	if string(d.bytes(4)) != magic {
		return Header{}, errors.New("not a GGUF file")
	}
	if version := d.uint(4); d.err == nil && version != 2 && version != 3 {
		return Header{}, fmt.Errorf("GGUF version %d is not supported, only 2 and 3", version)
	}
	h := Header{Texts: map[string]string{}, Numbers: map[string]uint64{}}
	tensors, keys := d.uint(8), d.uint(8)
	if max(tensors, keys) > maxEntries {
		d.fail("%d tensors and %d keys, where the limit is %d", tensors, keys, maxEntries)
	}
	for i := uint64(0); i < keys && d.err == nil; i++ {
		d.keyValue(&h)
	}
	for i := uint64(0); i < tensors && d.err == nil; i++ {
		h.Tensors = append(h.Tensors, d.tensor())
	}
	if d.err != nil {
		return Header{}, fmt.Errorf("the header is damaged or cut short: %w", d.err)
	}

	alignment, ok := h.Numbers["general.alignment"]
	if !ok {
		alignment = defaultAlignment
	}
	if alignment == 0 || alignment > 1<<30 {
		return Header{}, fmt.Errorf("the header is damaged: an alignment of %d", alignment)
	}
	var end uint64
	for i := range h.Tensors {
		t := &h.Tensors[i]
		t.Offset += aligned(d.at, alignment)
		end = max(end, t.Offset+t.Size)
	}
	if end > size {
		return Header{}, fmt.Errorf("the file is cut short: it has %d bytes, and its tensors need %d", size, end)
	}
	return h, nil
}

// A decoder keeps its first error, and gives zeros after it.
type decoder struct {
	r        *bufio.Reader
	at, size uint64
	err      error
}

// Bounds far above any real model, which keep damage from exhausting memory
// or overflowing a sum.
const (
	maxHeader  = 256 << 20
	maxEntries = 1 << 16
	maxText    = 64 << 20
	maxCount   = 1 << 48
)

func (d *decoder) fail(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf(format, args...)
	}
}

// claim accounts for n more bytes, if the file has them.
func (d *decoder) claim(n uint64) bool {
	if n > d.size-d.at {
		d.fail("it needs %d bytes at byte %d of %d", n, d.at, d.size)
	}
	if d.at+n > maxHeader {
		d.fail("it is longer than the limit of %d MiB", maxHeader>>20)
	}
	if d.err == nil {
		d.at += n
	}
	return d.err == nil
}

func (d *decoder) bytes(n uint64) []byte {
	if n > maxText {
		d.fail("a text of %d bytes at byte %d, where the limit is %d MiB", n, d.at, maxText>>20)
	}
	if !d.claim(n) {
		return nil
	}
	b := make([]byte, n)
	_, d.err = io.ReadFull(d.r, b)
	return b
}

func (d *decoder) skip(n uint64) {
	if d.claim(n) {
		_, d.err = d.r.Discard(int(n))
	}
}

func (d *decoder) uint(width uint64) uint64 {
	var b [8]byte
	next, _ := d.r.Peek(int(width))
	copy(b[:], next)
	if d.skip(width); d.err != nil {
		return 0
	}
	return le.Uint64(b[:])
}

func (d *decoder) text() string { return string(d.bytes(d.uint(8))) }

func (d *decoder) keyValue(h *Header) {
	key := d.text()
	switch kind := uint32(d.uint(4)); {
	case kind == kindString:
		h.Texts[key] = d.text()
	case kind == kindArray:
		h.Arrays = append(h.Arrays, key)
		d.skipArray(key)
	case widths[kind] > 0:
		h.Numbers[key] = d.uint(widths[kind])
	default:
		d.fail("%q has a value of the unknown kind %d", key, kind)
	}
}

func (d *decoder) skipArray(key string) {
	switch kind, n := uint32(d.uint(4)), d.uint(8); {
	case kind == kindString:
		for i := uint64(0); i < n && d.err == nil; i++ {
			d.skip(d.uint(8))
		}
	case widths[kind] > 0 && n < maxCount:
		d.skip(n * widths[kind])
	default:
		d.fail("%q is an array of %d values of kind %d", key, n, kind)
	}
}

func (d *decoder) tensor() Stored {
	t := Stored{Name: d.text()}
	dimensions, elements := d.uint(4), uint64(1)
	if dimensions > 4 {
		d.fail("tensor %q has %d dimensions", t.Name, dimensions)
	}
	for i := uint64(0); i < dimensions && d.err == nil; i++ {
		n := d.uint(8)
		if n > 0 && elements > maxCount/n {
			d.fail("tensor %q is impossibly large", t.Name)
		}
		elements *= n
		t.Shape = append(t.Shape, n)
	}
	t.Type, t.Offset = Type(d.uint(4)), d.uint(8)
	if t.Offset > maxCount {
		d.fail("tensor %q starts at byte %d", t.Name, t.Offset)
	}
	t.Size = t.Type.size(elements)
	return t
}
