package llama

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/fairprobe/fairprobe/infer/llama/internal/libffi"
	"github.com/fairprobe/fairprobe/infer/llama/internal/native"
	"github.com/fairprobe/fairprobe/internal/base/llamalib"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// A library is llama.cpp as loaded into this process, with the functions that read its tensors.
type library struct {
	*llamalib.Library
	// setBLASThreads is nil unless OpenBLAS has taken the place of MKL.
	setBLASThreads func(threads int32)
	// setSpinTime is how long idle OpenMP workers keep their cores. It may be nil.
	setSpinTime func(milliseconds int32)
	// onTeam is GOMP_parallel, or nil in a build without OpenMP.
	onTeam    func(function, data uintptr, threads, flags uint32)
	lacksAVX2 bool

	typeTraits func(kind int32) *typeTraits
	opName     func(op int32) string
	tensorOp   func(t *tensor) string
	// tensorNameAddress shows whether a tensor is laid out as we think.
	tensorNameAddress func(t *tensor) *byte
	tensorName        func(t *tensor) string
	tensorRows        func(t *tensor) int64
	tensorBytes       func(t *tensor) uint64
	tensorGet         func(t *tensor, into *float32, offset, size uint64)
	tensorSet         func(t *tensor, from *float32, offset, size uint64)
}

// Shared libraries cannot be unloaded safely, so a process keeps its first.
var loaded struct {
	sync.Mutex
	*library
}

func loadLibrary(dir string) (*library, error) {
	if libffi.Missing != nil {
		return nil, fmt.Errorf("running a model needs libffi 3.4 or later (%w): install the package libffi8 "+
			"(Debian, Ubuntu) or libffi (Fedora, conda), or add its folder to LD_LIBRARY_PATH", libffi.Missing)
	}
	if dir == "" {
		return nil, usererr.Errorf("no folder of llama.cpp libraries was given")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	loaded.Lock()
	defer loaded.Unlock()
	if loaded.library == nil {
		if loaded.library, err = openLibrary(dir); err != nil {
			return nil, err
		}
	}
	if loaded.Dir != dir {
		return nil, fmt.Errorf("cannot load llama.cpp from %s: this process already uses the one in %s",
			dir, loaded.Dir)
	}
	return loaded.library, nil
}

func openLibrary(dir string) (_ *library, err error) {
	l := &library{setBLASThreads: preloadOpenBLAS(dir)}
	if l.Library, err = llamalib.Open(dir); err != nil {
		return nil, err
	}
	if err := cmp.Or(
		native.Bind(l.Library),
		llamalib.Bind(&l.typeTraits, l.Base, "ggml_get_type_traits"),
		llamalib.Bind(&l.tensorName, l.Base, "ggml_get_name"),
		llamalib.Bind(&l.tensorNameAddress, l.Base, "ggml_get_name"),
		llamalib.Bind(&l.opName, l.Base, "ggml_op_name"),
		llamalib.Bind(&l.tensorOp, l.Base, "ggml_op_desc"),
		llamalib.Bind(&l.tensorRows, l.Base, "ggml_nrows"),
		llamalib.Bind(&l.tensorBytes, l.Base, "ggml_nbytes"),
		llamalib.Bind(&l.tensorGet, l.Base, "ggml_backend_tensor_get"),
		llamalib.Bind(&l.tensorSet, l.Base, "ggml_backend_tensor_set"),
	); err != nil {
		return nil, l.Unsupported(err)
	}
	// Builds that load a backend to suit the CPU have neither function here.
	var hasAVX2 func() int32
	l.lacksAVX2 = llamalib.Bind(&hasAVX2, l.Registry, "ggml_cpu_has_avx2") == nil && hasAVX2() == 0
	_ = llamalib.Bind(&l.setSpinTime, l.Registry, "kmp_set_blocktime")
	native.SetLog(purego.NewCallback(onLog), 0)
	if err := l.Start(); err != nil {
		return nil, err
	}
	_ = llamalib.Bind(&l.onTeam, cmp.Or(loadedOpenMP(), l.Registry), "GOMP_parallel")
	return l, nil
}

// llama.cpp has one log for the whole process, and reports the cause of a
// failure only there.
var nativeLog struct {
	sync.Mutex
	writer io.Writer
	errors []string
}

const keptErrors = 4

func setLog(w io.Writer) {
	nativeLog.Lock()
	defer nativeLog.Unlock()
	nativeLog.writer, nativeLog.errors = w, nil
}

func onLog(level uintptr, text *byte, _ uintptr) uintptr {
	length := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(text), length)) != 0 {
		length++
	}
	message := unsafe.Slice(text, length)

	nativeLog.Lock()
	defer nativeLog.Unlock()
	if nativeLog.writer != nil && int32(level) != native.LogDebug {
		_, _ = nativeLog.writer.Write(message)
	}
	if int32(level) == native.LogError {
		nativeLog.errors = append(nativeLog.errors, strings.TrimSpace(string(message)))
		nativeLog.errors = nativeLog.errors[max(0, len(nativeLog.errors)-keptErrors):]
	}
	return 0
}

func logf(format string, args ...any) {
	nativeLog.Lock()
	defer nativeLog.Unlock()
	if nativeLog.writer != nil {
		_, _ = fmt.Fprintf(nativeLog.writer, format, args...)
	}
}

// takeLoggedErrors returns the latest errors as one line, and forgets them.
func takeLoggedErrors() string {
	nativeLog.Lock()
	defer nativeLog.Unlock()
	text := strings.Join(nativeLog.errors, "; ")
	nativeLog.errors = nil
	if text == "" {
		return "llama.cpp gave no reason"
	}
	return strings.ToValidUTF8(text, "?")
}
