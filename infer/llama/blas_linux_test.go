package llama

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/cachedir"
)

// A process chooses once, so each case has a process of its own.
func TestTheChoiceOfBLASIsMeasuredOnceAndRemembered(t *testing.T) {
	if dir := os.Getenv("TEST_BLAS_IN"); dir != "" {
		e, err := Open(Options{Libraries: dir, Model: tinyModel(t, "llama", ""), Threads: 1, GPULayers: new(0), Log: os.Stdout})
		if err != nil {
			t.Fatal(err)
		}
		defer e.Close()
		e.model.hardware.kernels = false // as for gradients, which always use BLAS
		evaluate(t, e, manyRequests()[:5]...)
		fmt.Println("device:", e.model.info.Device)
		return
	}
	dir, cache := libraries(t), t.TempDir()
	for _, library := range []string{"libmkl_rt.so", "libopenblas.so.0"} {
		if _, err := os.Stat(filepath.Join(dir, library)); err != nil {
			t.Skip("this build has no choice of BLAS")
		}
	}
	// MKL names each call that it serves. Only the measurement's have 1024 columns.
	start := func(env ...string) (measured bool, used string) {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(append(os.Environ(), "TEST_BLAS_IN="+dir, cachedir.Variable+"="+cache, "MKL_VERBOSE=1"), env...)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		used = openBLAS
		for line := range strings.Lines(string(out)) {
			if strings.HasPrefix(line, "MKL_VERBOSE SGEMM") && !strings.Contains(line, ",1024,") {
				used = mkl
			}
		}
		if _, device, _ := strings.Cut(string(out), "device:"); !strings.Contains(device, used) {
			t.Errorf("%s multiplied on the device %s", used, device)
		}
		return strings.Contains(string(out), "a matrix product takes"), used
	}
	measured, first := start()
	records, _ := filepath.Glob(filepath.Join(cache, "blas", "*"))
	if !measured || len(records) != 1 {
		t.Fatalf("measured: %v, and recorded in %v", measured, records)
	}
	if text, _ := os.ReadFile(records[0]); string(text) != first+"\n" {
		t.Errorf("used %s, and recorded %q", first, text)
	}
	for _, choice := range []string{mkl, openBLAS} {
		if err := os.WriteFile(records[0], []byte(choice), 0o644); err != nil {
			t.Fatal(err)
		}
		if measured, used := start(); measured || used != choice {
			t.Errorf("with %s on record: measured %v, and used %s", choice, measured, used)
		}
	}
	// Held to its oldest kernels, OpenBLAS may lose after it has been loaded.
	if measured, _ := start("OPENBLAS_CORETYPE=Prescott"); !measured {
		t.Error("other kernels were not measured")
	}
}
