package safetensors

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"
)

func file(header string, data int) []byte {
	return append(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...), make([]byte, data)...)
}

const pair = `{"b": {"dtype": "F16", "shape": [2, 3], "data_offsets": [4, 16]}, "a": {"dtype": "F32", "shape": [], "data_offsets": [0, 4]}}`

var damaged = map[string][]byte{
	"it has 3 bytes":    {1, 2, 3},
	"git lfs pull":      []byte("version https://git-lfs.github.com/spec/v1"),
	"not a safetensors": []byte("<html>Not found</html>"),
	"header is damaged": file(`{"a": `, 0),
	"cut short":         file(pair, 15),
	"header describes":  file(pair, 17),
	"unknown dtype":     file(`{"a": {"dtype": "F3", "shape": [1], "data_offsets": [0, 4]}}`, 4),
	"don't fit":         file(`{"a": {"dtype": "F32", "shape": [2], "data_offsets": [0, 4]}}`, 4),
	"shape [-1 -1]":     file(`{"a": {"dtype": "F32", "shape": [-1, -1], "data_offsets": [0, 4]}}`, 4),
	"impossible shape":  file(`{"a": {"dtype": "F32", "shape": [2147483647, 2147483647], "data_offsets": [0, 0]}}`, 0),
	"starts at byte":    file(strings.Replace(pair, "[4, 16]", "[0, 12]", 1), 12),
}

func TestDamageIsNamed(t *testing.T) {
	for want, data := range damaged {
		if _, err := Read(bytes.NewReader(data), int64(len(data))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestHeaderIsBounded(t *testing.T) {
	start := binary.LittleEndian.AppendUint64(nil, maxHeader+1)
	if _, err := Read(bytes.NewReader(start), 1<<40); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}

// FuzzRead checks that every tensor of an accepted file can be read in full.
func FuzzRead(f *testing.F) {
	f.Add(file(pair, 16))
	for _, data := range damaged {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		tensors, _ := Read(bytes.NewReader(data), int64(len(data)))
		for _, tensor := range tensors {
			want := widths[tensor.Dtype]
			for _, d := range tensor.Shape {
				want *= int64(d)
			}
			if got, err := io.Copy(io.Discard, tensor.Open()); err != nil || got != want {
				t.Errorf("%q gave %d bytes, want %d: %v", tensor.Name, got, want, err)
			}
		}
	})
}

func TestHeaderReadsBack(t *testing.T) {
	header := Header(map[string]string{"model": "tiny"},
		Tensor{Name: "z", Dtype: "I64", Shape: []int{1}}, Tensor{Name: "a", Dtype: "U8", Shape: []int{2, 2}})
	if len(header)%8 != 0 || !bytes.Contains(header, []byte(`"__metadata__":{"model":"tiny"}`)) {
		t.Errorf("the header is %q", header)
	}
	whole := slices.Concat(header, []byte("01234567abcd"))
	tensors, err := Read(bytes.NewReader(whole), int64(len(whole)))
	if err != nil || len(tensors) != 2 {
		t.Fatalf("got %v, %v", tensors, err)
	}
	if data, _ := io.ReadAll(tensors[1].Open()); tensors[1].Name != "a" || string(data) != "abcd" {
		t.Errorf("the second tensor is %s, with %q", tensors[1].Name, data)
	}
}
