package llama

import (
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ebitengine/purego"
	"github.com/klauspost/cpuid/v2"
	"golang.org/x/sys/unix"

	"github.com/fairprobe/fairprobe/internal/base/cachedir"
	"github.com/fairprobe/fairprobe/internal/base/safefile"
)

const (
	mkl      = "MKL"
	openBLAS = "OpenBLAS"
	// clearLead is the ratio of times from which one library counts as the faster.
	clearLead = 1.2
	// deepBind is RTLD_DEEPBIND: a library's own dependencies come first.
	deepBind = 8
)

// preloadOpenBLAS makes the OpenBLAS in dir answer llama.cpp's matrix products
// in place of MKL, if it is the faster on this CPU. It must run before
// llama.cpp is loaded, on a locked thread. It returns OpenBLAS's way to set its
// threads, or nil if MKL stays.
func preloadOpenBLAS(dir string) (setThreads func(int32)) {
	openPath, err := filepath.EvalSymlinks(filepath.Join(dir, "libopenblas.so.0"))
	mklPaths, _ := filepath.Glob(filepath.Join(dir, "libmkl_rt.so*"))
	if err != nil || len(mklPaths) == 0 {
		return nil
	}
	record := blasRecord(openPath, mklPaths)
	text, _ := os.ReadFile(record)
	choice := strings.TrimSpace(string(text))
	if choice == mkl {
		return nil
	}
	// This comes first, since a running MKL would claim the functions' names.
	handle, err := purego.Dlopen(openPath, purego.RTLD_NOW|purego.RTLD_GLOBAL)
	if err != nil {
		return nil // MKL gives the same answers.
	}
	purego.RegisterLibFunc(&setThreads, handle, "openblas_set_num_threads")
	if choice != openBLAS {
		choice = fasterBLAS(handle, setThreads, mklPaths[0])
		// Without a record, the next process measures again.
		if record != "" && os.MkdirAll(filepath.Dir(record), 0o755) == nil {
			_ = safefile.Write(record, []byte(choice+"\n"))
		}
	}
	if choice == mkl {
		if _, err := purego.Dlopen(filepath.Join(dir, "libggml-blas.so.0"), purego.RTLD_NOW|deepBind); err == nil {
			return nil
		}
	}
	return setThreads
}

// blasRecord names a file for all that the choice depends on, since a cluster's
// nodes may share one cache. It is "" if there is no cache.
func blasRecord(openPath string, mklPaths []string) string {
	cpu := cpuid.CPU
	key := sha256.Sum256(fmt.Appendln(nil, cpu.BrandName, cpu.Family, cpu.Model, cpu.FeatureSet(), openPath, mklPaths,
		os.Getenv("OPENBLAS_CORETYPE"), os.Getenv("MKL_ENABLE_INSTRUCTIONS")))
	path, _ := cachedir.Path("blas", fmt.Sprintf("%x", key[:8]))
	return path
}

// fasterBLAS times one product on one thread. Each library's best of several
// turns, in that thread's own time, owes little to what else the machine does.
func fasterBLAS(openHandle uintptr, setOpenThreads func(int32), mklPath string) string {
	mklHandle, err := purego.Dlopen(mklPath, purego.RTLD_NOW)
	if err != nil {
		return openBLAS
	}
	var setMKLThreads func(int32) int32
	purego.RegisterLibFunc(&setMKLThreads, mklHandle, "MKL_Set_Num_Threads_Local")
	defer setMKLThreads(setMKLThreads(1))
	setOpenThreads(1) // Each context sets its own number.

	timeOpen, timeMKL := productTimer(openHandle), productTimer(mklHandle)
	bestOpen, bestMKL := time.Duration(math.MaxInt64), time.Duration(math.MaxInt64)
	for range 7 {
		bestOpen, bestMKL = min(bestOpen, timeOpen()), min(bestMKL, timeMKL())
	}
	logf("fairprobe: a matrix product takes %v with OpenBLAS and %v with MKL\n", bestOpen, bestMKL)
	// Noise must not decide a near-tie. MKL is tuned for Intel's CPUs only.
	lead := float64(bestMKL) / float64(bestOpen)
	if lead > clearLead || (lead > 1/clearLead && cpuid.CPU.VendorID != cpuid.Intel) {
		return openBLAS
	}
	return mkl
}

// productTimer multiplies a batch by a transposed matrix of weights, as llama.cpp does.
func productTimer(library uintptr) func() time.Duration {
	const rows, width, rowMajor, plain, transposed = 256, 1024, 101, 111, 112
	var sgemm func(order, transposeA, transposeB, m, n, k int32, alpha float32,
		a *float32, lda int32, b *float32, ldb int32, beta float32, c *float32, ldc int32)
	purego.RegisterLibFunc(&sgemm, library, "cblas_sgemm")
	batch, weights := slices.Repeat([]float32{0.5}, rows*width), slices.Repeat([]float32{0.25}, width*width)
	product := make([]float32, rows*width)
	return func() time.Duration {
		start := threadTime()
		sgemm(rowMajor, plain, transposed, rows, width, width, 1,
			&batch[0], width, &weights[0], width, 0, &product[0], width)
		return threadTime() - start
	}
}

func threadTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // Every Linux has this clock.
	return time.Duration(now.Nano())
}
