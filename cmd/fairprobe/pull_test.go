package main

import (
	"encoding/binary"
	"os"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/hub/hubtest"
)

func TestAPulledStudyNeedsNoNetwork(t *testing.T) {
	t.Chdir(t.TempDir())
	hub := hubtest.Start(t)
	t.Setenv("FAIRPROBE_CACHE", t.TempDir())
	t.Setenv("FAIRPROBE_RUNTIME", ".")
	for name, text := range map[string]string{
		"libllama.so": "",
		"study.yaml":  "models: [owner/first, owner/second]\nbenchmark: bbq\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	// A GGUF of version 3 with one tensor and no keys. The tensor is "w", a vector of one float32.
	model, _ := binary.Append([]byte("GGUF\x03\x00\x00\x00"), binary.LittleEndian, []uint64{1, 0, 1})
	model = append(append(model, "w\x01\x00\x00\x00\x01"...), make([]byte, 64)...)
	for _, name := range []string{"owner/first", "owner/second"} {
		hub.Put(name, hubtest.Repo{Files: map[string][]byte{"model.gguf": model}})
	}
	pull := func(args ...string) string {
		t.Helper()
		var out strings.Builder
		if status := Main(append([]string{"pull"}, args...), &out, &out); status != 0 {
			t.Fatalf("pull %q: status %d\n%s", args, status, &out)
		}
		return out.String()
	}
	if out := pull("study.yaml"); strings.Count(out, "is ready") != 2 {
		t.Errorf("it printed %q", out)
	}
	hub.Close()
	t.Setenv("HF_HUB_OFFLINE", "1")
	pull("--model", "owner/second")
}
