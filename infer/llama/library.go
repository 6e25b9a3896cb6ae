package llama

import (
	"fmt"
	"io"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
	yzma "github.com/hybridgroup/yzma/pkg/llama"
	"github.com/hybridgroup/yzma/pkg/loader"
	"github.com/jupiterrider/ffi"

	"github.com/fairprobe/fairprobe/infer/llama/internal/libffi"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// A library is llama.cpp as loaded into this process, with the functions that
// yzma lacks.
type library struct {
	dir     string
	version string // such as "llama.cpp b9222"
	// setBLASThreads is nil unless OpenBLAS has taken the place of MKL.
	setBLASThreads func(threads int32)
	// setSpinTime is how long idle OpenMP workers keep their cores. It may be nil.
	setSpinTime func(milliseconds int32)
	lacksAVX2   bool

	// yzma's Tokenize does its work twice, and crashes on a NUL byte.
	tokenize func(vocab yzma.Vocab, text *byte, length int32, tokens *int32,
		size int32, addSpecial, parseSpecial bool) int32

	deviceType        func(yzma.GGMLBackendDevice) yzma.GGMLBackendDeviceType
	deviceDescription func(yzma.GGMLBackendDevice) string

	tensorOp func(t *tensor) string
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
	if loaded.dir != dir {
		return nil, fmt.Errorf("cannot load llama.cpp from %s: this process already uses the one in %s",
			dir, loaded.dir)
	}
	return loaded.library, nil
}

func openLibrary(dir string) (*library, error) {
	// For each function that yzma binds, libffi stores a Go pointer from C, where a
	// collection in progress misses it and frees the argument types that it names.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))

	build, err := checkBuildNumber(dir)
	if err != nil {
		return nil, err
	}
	l := &library{dir: dir, setBLASThreads: preloadOpenBLAS(dir)}
	// Dependencies come first, for loaders that do not look beside a library.
	var base, backends, main ffi.Lib
	if base, err = loader.LoadLibrary(dir, "ggml-base"); err == nil {
		if backends, err = loader.LoadLibrary(dir, "ggml"); err == nil {
			main, err = loader.LoadLibrary(dir, "llama")
		}
	}
	if err != nil {
		return nil, usererr.Errorf("cannot load llama.cpp from %s: %w", dir, err)
	}
	l.version = describeBuild(build, base)
	if err = checkLayout(main); err == nil {
		err = yzma.Load(dir)
	}
	if err == nil {
		err = l.bindAll(base, main)
	}
	if err != nil {
		return nil, unsupportedBuild(dir, l.version, err)
	}
	// Builds that load a backend to suit the CPU have neither function here.
	var hasAVX2 func() int32
	l.lacksAVX2 = bind(&hasAVX2, backends, "ggml_cpu_has_avx2") == nil && hasAVX2() == 0
	_ = bind(&l.setSpinTime, backends, "kmp_set_blocktime")
	yzma.LogSet(purego.NewCallback(onLog))
	yzma.Init()
	return l, nil
}

func (l *library) bindAll(base, main ffi.Lib) error {
	for _, err := range []error{
		bind(&l.tokenize, main, "llama_tokenize"),
		bind(&l.deviceType, base, "ggml_backend_dev_type"),
		bind(&l.deviceDescription, base, "ggml_backend_dev_description"),
		bind(&l.tensorName, base, "ggml_get_name"),
		bind(&l.tensorNameAddress, base, "ggml_get_name"),
		bind(&l.tensorOp, base, "ggml_op_desc"),
		bind(&l.tensorRows, base, "ggml_nrows"),
		bind(&l.tensorBytes, base, "ggml_nbytes"),
		bind(&l.tensorGet, base, "ggml_backend_tensor_get"),
		bind(&l.tensorSet, base, "ggml_backend_tensor_set"),
	} {
		if err != nil {
			return err
		}
	}
	return nil
}

// bind makes *function call the C function of that name.
func bind[F any](function *F, lib ffi.Lib, name string) error {
	address, err := lib.Get(name)
	if err != nil {
		return fmt.Errorf("it has no function %s", name)
	}
	purego.RegisterFunc(function, address)
	return nil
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
	if nativeLog.writer != nil && yzma.LogLevel(level) != yzma.LogLevelDebug {
		_, _ = nativeLog.writer.Write(message)
	}
	if yzma.LogLevel(level) == yzma.LogLevelError {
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
