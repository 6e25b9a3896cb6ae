// Package safetensors reads and writes the headers of .safetensors files, so that
// their tensors can be streamed.
package safetensors

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// maxHeader is the format's own limit.
const maxHeader = 100_000_000

const metadataKey = "__metadata__"

// widths holds the bytes that one element takes.
var widths = map[string]int64{
	"BOOL": 1, "U8": 1, "I8": 1, "F8_E4M3": 1, "F8_E5M2": 1,
	"I16": 2, "U16": 2, "F16": 2, "BF16": 2,
	"I32": 4, "U32": 4, "F32": 4, "I64": 8, "U64": 8, "F64": 8,
}

// A Tensor is a stored tensor: row-major and little-endian.
type Tensor struct {
	Name  string
	Dtype string
	Shape []int

	file       io.ReaderAt
	start, end int64
}

// Open returns a reader of the tensor's bytes.
func (t Tensor) Open() *io.SectionReader { return io.NewSectionReader(t.file, t.start, t.end-t.start) }

// Read lists the tensors of a file, in their stored order, after checking
// that they fill it exactly.
func Read(file io.ReaderAt, size int64) ([]Tensor, error) {
	var prefix [8]byte
	if _, err := file.ReadAt(prefix[:], 0); err != nil {
		return nil, fmt.Errorf("the file is cut short: it has %d bytes", size)
	}
	if string(prefix[:]) == "version " {
		return nil, errors.New(`this is a Git LFS pointer, not the weights: run "git lfs pull"`)
	}
	length := binary.LittleEndian.Uint64(prefix[:])
	if length > uint64(size-8) {
		return nil, fmt.Errorf("not a safetensors file, or cut short: a header of %d bytes in a file of %d",
			length, size)
	}
	if length > maxHeader {
		return nil, fmt.Errorf("the header has %d bytes, and the format's limit is %d", length, maxHeader)
	}
	header := make([]byte, length)
	if _, err := io.ReadFull(io.NewSectionReader(file, 8, int64(length)), header); err != nil {
		return nil, err
	}
	var entries map[string]json.RawMessage
	if err := json.Unmarshal(header, &entries); err != nil {
		return nil, fmt.Errorf("the header is damaged: %w", err)
	}
	delete(entries, metadataKey)

	at := 8 + int64(length)
	tensors := make([]Tensor, 0, len(entries))
	for name, entry := range entries {
		t, err := parseEntry(entry, at)
		if err != nil {
			return nil, fmt.Errorf("tensor %q: %w", name, err)
		}
		t.Name, t.file = name, file
		tensors = append(tensors, t)
	}
	slices.SortFunc(tensors, func(a, b Tensor) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end), cmp.Compare(a.Name, b.Name))
	})
	for _, t := range tensors {
		if t.start != at {
			return nil, fmt.Errorf("tensor %q starts at byte %d, want %d", t.Name, t.start, at)
		}
		at = t.end
	}
	if at != size {
		return nil, fmt.Errorf("the file is cut short or damaged: it has %d bytes, and its header describes %d",
			size, at)
	}
	return tensors, nil
}

type headerEntry struct {
	Dtype   string  `json:"dtype"`
	Shape   []int   `json:"shape"`
	Offsets []int64 `json:"data_offsets"`
}

// maxBytes is far above any real tensor, and far below an overflow.
const maxBytes = 1 << 50

func parseEntry(raw json.RawMessage, base int64) (Tensor, error) {
	var entry headerEntry
	if err := json.Unmarshal(raw, &entry); err != nil {
		return Tensor{}, err
	}
	bytes, ok := widths[entry.Dtype]
	if !ok {
		return Tensor{}, fmt.Errorf("unknown dtype %q", entry.Dtype)
	}
	for _, d := range entry.Shape {
		if d < 0 || d > 0 && bytes > maxBytes/int64(d) {
			return Tensor{}, fmt.Errorf("impossible shape %v", entry.Shape)
		}
		bytes *= int64(d)
	}
	o := entry.Offsets
	if len(o) != 2 || o[0] < 0 || o[0] > maxBytes || o[1] != o[0]+bytes {
		return Tensor{}, fmt.Errorf("the offsets %v don't fit the shape %v of %s", o, entry.Shape, entry.Dtype)
	}
	return Tensor{Dtype: entry.Dtype, Shape: entry.Shape, start: base + o[0], end: base + o[1]}, nil
}

// Header returns the start of a file, which the tensors' bytes must follow in
// this order. They are all aligned if those of wider types come first.
func Header(metadata map[string]string, tensors ...Tensor) []byte {
	entries := map[string]json.RawMessage{}
	if len(metadata) > 0 {
		entries[metadataKey], _ = json.Marshal(metadata) // texts and integers always encode
	}
	var at int64
	for _, t := range tensors {
		size := widths[t.Dtype]
		for _, d := range t.Shape {
			size *= int64(d)
		}
		entries[t.Name], _ = json.Marshal(headerEntry{t.Dtype, t.Shape, []int64{at, at + size}})
		at += size
	}
	text, _ := json.Marshal(entries)
	for len(text)%8 != 0 {
		text = append(text, ' ')
	}
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...)
}
