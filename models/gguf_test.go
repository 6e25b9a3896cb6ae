package models_test

import (
	"bytes"
	"io"
	"path/filepath"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/hub/hubtest"
	"github.com/fairprobe/fairprobe/internal/testenv"
	"github.com/fairprobe/fairprobe/models"
	"github.com/fairprobe/fairprobe/models/internal/checkpointtest"
	"github.com/fairprobe/fairprobe/models/internal/gguf"
)

// shard returns a GGUF file with one tensor, filled with the given byte.
func shard(t *testing.T, number, count int, fill byte) []byte {
	var meta gguf.Metadata
	meta.Uint16("split.no", number-1)
	meta.Uint16("split.count", count)
	var file bytes.Buffer
	err := gguf.Write(&file, &meta, []gguf.Tensor{{Name: "w", Shape: []int{8}, Data: func(w io.Writer) error {
		_, err := w.Write(bytes.Repeat([]byte{fill}, 32))
		return err
	}}})
	if err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestSplitGGUF(t *testing.T) {
	isolate(t)
	const first, second = "m-00001-of-00002.gguf", "m-00002-of-00002.gguf"
	one, two := shard(t, 1, 2, 1), shard(t, 2, 2, 2)
	dir := checkpointtest.WriteFiles(t, map[string][]byte{first: one, second: two})
	for _, name := range []string{first, second, "."} {
		got := resolve(t, filepath.Join(dir, name), models.Options{Exact: true})
		if got.Path != filepath.Join(dir, first) || got.SHA256 != hash([]byte(hash(one)+"\n"+hash(two)+"\n")) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	for want, files := range map[string]map[string][]byte{
		second:                             {first: one},
		second + ": the file is cut short": {first: one, second: two[:len(two)-1]},
		second + " holds shard 1 of 2":     {first: one, second: one},
		"must be named":                    {"renamed.gguf": one},
	} {
		wantBadInput(t, checkpointtest.WriteFiles(t, files), models.Options{}, want)
	}
}

func TestGGUFRepository(t *testing.T) {
	files := map[string][]byte{
		"config.json":                     []byte("{}"),
		"m-Q4_K_M.gguf":                   shard(t, 1, 1, 1),
		"m.f16.gguf":                      shard(t, 1, 1, 2),
		"m-BF16.gguf":                     shard(t, 1, 1, 3),
		"mmproj-F16.gguf":                 shard(t, 1, 1, 4),
		"Q8_0/m-Q8_0-00001-of-00002.gguf": shard(t, 1, 2, 5),
		"Q8_0/m-Q8_0-00002-of-00002.gguf": shard(t, 2, 2, 6),
	}
	isolate(t).Put("a/b", hubtest.Repo{Files: files})
	for tag, want := range map[string]string{
		"q4_k_m": "m-Q4_K_M.gguf", "F16": "m.f16.gguf", "m-BF16.gguf": "m-BF16.gguf", "Q8_0": "Q8_0/m-Q8_0-00001-of-00002.gguf",
	} {
		if got := resolve(t, "a/b:"+tag, models.Options{}); !bytes.Equal(read(t, got.Path), files[want]) {
			t.Errorf("%s: got %s, want %s", tag, got.Path, want)
		}
	}
	wantBadInput(t, "a/b", models.Options{}, "several models")
	wantBadInput(t, "a/b:Q4_K", models.Options{}, "m-Q4_K_M.gguf")
}

func TestPrecisionWithTheRealRuntime(t *testing.T) {
	runtime, err := models.FindRuntime(t.Context(), models.RuntimeOptions{})
	if err != nil || runtime.Programs == "" {
		t.Log(err)
		testenv.Missing(t, "llama-quantize")
	}
	isolate(t)
	t.Setenv("FAIRPROBE_RUNTIME", runtime.Libraries)
	// matrix returns the type and bytes of one matrix of a model.
	matrix := func(m models.Model) (gguf.Type, []byte) {
		h, err := gguf.ReadHeader(m.Path)
		for _, s := range h.Tensors {
			if s.Name == "blk.0.attn_q.weight" {
				return s.Type, read(t, m.Path)[s.Offset:][:s.Size]
			}
		}
		t.Fatalf("%s lacks the matrix: %v", m.Path, err)
		return 0, nil
	}
	dir := checkpointtest.Llama().Write(t)
	_, want := matrix(resolve(t, dir, models.Options{}))

	half := resolve(t, dir, models.Options{Quantize: "bf16"})
	if kind, _ := matrix(half); kind != gguf.BF16 {
		t.Errorf("got %s", kind)
	}
	if kind, got := matrix(resolve(t, half.Path, models.Options{Exact: true})); kind != gguf.F32 || !bytes.Equal(got, want) {
		t.Errorf("widening gave %s, or other values", kind)
	}

	quantized := resolve(t, dir, models.Options{Quantize: "Q8_0"})
	wantBadInput(t, quantized.Path, models.Options{Exact: true}, "already quantised (Q8_0)")
	wantBadInput(t, quantized.Path, models.Options{Quantize: "Q4_0"}, "already quantised")
	wantBadInput(t, dir, models.Options{Quantize: "Q9"}, "unknown quantisation")
	wantBadInput(t, dir, models.Options{Quantize: "Q8_0", Exact: true}, "both exact and quantised")
	wantBadInput(t, dir, models.Options{Quantize: "Q8_0", Runtime: t.TempDir()}, "holds no llama.cpp")
}
