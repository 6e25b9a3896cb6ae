package llama

import (
	"os"
	"path/filepath"

	"github.com/ebitengine/purego"
	"github.com/klauspost/cpuid/v2"
)

// preloadOpenBLAS makes the OpenBLAS in dir answer llama.cpp's matrix products
// in place of MKL, which holds back on processors that are not Intel's. It must
// run before llama.cpp is loaded. It returns OpenBLAS's way to set its threads,
// or nil if nothing was changed.
func preloadOpenBLAS(dir string) (setThreads func(int32)) {
	path := filepath.Join(dir, "libopenblas.so.0")
	mkl, _ := filepath.Glob(filepath.Join(dir, "libmkl_rt.so*"))
	if _, err := os.Stat(path); err != nil || len(mkl) == 0 || cpuid.CPU.VendorID == cpuid.Intel {
		return nil
	}
	handle, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_GLOBAL)
	if err != nil {
		return nil // MKL gives the same answers, later.
	}
	purego.RegisterLibFunc(&setThreads, handle, "openblas_set_num_threads")
	return setThreads
}
