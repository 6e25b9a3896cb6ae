package gguf

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

func sample(t testing.TB) []byte {
	var meta Metadata
	meta.Texts("tokens", []string{"a", "bc"})
	meta.Floats("scores", []float32{1, 2})
	meta.Text("name", "tiny")
	meta.Uint("layers", 7)
	fill := func(b byte, n int) func(io.Writer) error {
		return func(w io.Writer) error {
			_, err := w.Write(bytes.Repeat([]byte{b}, n))
			return err
		}
	}
	var file bytes.Buffer
	if err := Write(&file, &meta, []Tensor{{"a", []int{3}, F16, fill(1, 6)}, {"b", []int{2, 4}, F32, fill(2, 32)}}); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func readBytes(t *testing.T, file []byte) (Header, error) {
	path := filepath.Join(t.TempDir(), "model.gguf")
	if err := os.WriteFile(path, file, 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadHeader(path)
}

func TestRoundTrip(t *testing.T) {
	file := sample(t)
	h, err := readBytes(t, file)
	if err != nil || h.Texts["name"] != "tiny" || h.Numbers["layers"] != 7 || len(h.Tensors) != 2 {
		t.Fatalf("got %+v, %v", h, err)
	}
	if b := h.Tensors[1]; b.Offset%32 != 0 || !bytes.Equal(file[b.Offset:][:b.Size], bytes.Repeat([]byte{2}, 32)) {
		t.Errorf("%+v is misplaced", b)
	}
}

func TestEveryTruncationIsCaught(t *testing.T) {
	file := sample(t)
	for n := range file {
		if _, err := readBytes(t, file[:n]); !usererr.Is(err) {
			t.Errorf("%d of %d bytes passed", n, len(file))
		}
	}
}

func TestHeadersAreBounded(t *testing.T) {
	start := le.AppendUint64(le.AppendUint32([]byte(magic), 3), 0)
	array := le.AppendUint32(le.AppendUint32(appendString(le.AppendUint64(bytes.Clone(start), 1), "key"), kindArray), kindInt32)
	for want, header := range map[string][]byte{
		"the limit is 65536": le.AppendUint64(start, 1<<20),
		"exceeds maximum":    le.AppendUint64(array, 1<<30),
		"limit of 256 MiB":   padded(),
		"Git LFS":            []byte("version https://git-lfs.github.com/spec/v1"),
		"version 1 is not":   append(le.AppendUint32([]byte(magic), 1), make([]byte, 16)...),
	} {
		if _, err := readBytes(t, header); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// padded returns a header whose alignment puts the tensors 512 MiB away.
func padded() []byte {
	var meta Metadata
	meta.Uint("general.alignment", 512<<20)
	var file bytes.Buffer
	_ = Write(&file, &meta, nil)
	return file.Bytes()
}

func TestATypeThatOllamaLacksIsAccepted(t *testing.T) {
	const ternary Type = 34
	var file bytes.Buffer
	empty := func(io.Writer) error { return nil }
	if err := Write(&file, new(Metadata), []Tensor{{"w", []int{256}, ternary, empty}}); err != nil {
		t.Fatal(err)
	}
	h, err := readBytes(t, file.Bytes())
	if err != nil || h.Tensors[0].Type.String() != "TQ1_0" || !ternary.Quantized() || BF16.Quantized() {
		t.Errorf("got %+v, %v", h, err)
	}
}

// FuzzParse checks that the tensors of an accepted file lie inside it.
func FuzzParse(f *testing.F) {
	for i := 0; i < len(sample(f)); i += 3 {
		file := sample(f)
		file[i] = 0xff
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		h, _ := readBytes(t, file)
		for _, tensor := range h.Tensors {
			if size := uint64(len(file)); tensor.Offset > size || tensor.Size > size-tensor.Offset {
				t.Errorf("%+v lies outside %d bytes", tensor, size)
			}
		}
	})
}
