package llama

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	yzma "github.com/hybridgroup/yzma/pkg/llama"
	"github.com/hybridgroup/yzma/pkg/loader"
	"github.com/jupiterrider/ffi"

	"github.com/fairprobe/fairprobe/internal/base/buildnumber"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

func unsupportedBuild(dir, name string, reason error) error {
	return usererr.Errorf("%s holds %s, which fairprobe cannot use: %w; it needs a build from b%d to b%d",
		dir, name, reason, buildnumber.Oldest, buildnumber.Newest)
}

var errOtherLayout = errors.New("its structs are laid out differently")

// checkBuildNumber returns the build in dir, or 0 if it is not recorded.
func checkBuildNumber(dir string) (int, error) {
	path := loader.GetLibraryFilename(dir, "llama")
	if _, err := os.Stat(path); err != nil {
		return 0, usererr.Errorf("no llama.cpp library: %w", err)
	}
	build := buildnumber.Of(dir)
	if !buildnumber.Fits(build) {
		return 0, unsupportedBuild(dir, fmt.Sprintf("llama.cpp b%d", build), errOtherLayout)
	}
	return build, nil
}

func describeBuild(build int, base ffi.Lib) string {
	if build != 0 {
		return fmt.Sprintf("llama.cpp b%d", build)
	}
	var version, commit func() string
	if bind(&version, base, "ggml_version") != nil || bind(&commit, base, "ggml_commit") != nil {
		return "llama.cpp of an unknown build"
	}
	return fmt.Sprintf("llama.cpp %s (ggml %s)", commit(), version())
}

// checkLayout covers builds without a number, and those with a wrong one: a
// field that has been added or removed moves the default values out of place.
func checkLayout(main ffi.Lib) error {
	c, err := defaults[yzma.ContextParams](main, "llama_context_default_params")
	if err != nil {
		return err
	}
	m, err := defaults[yzma.ModelParams](main, "llama_model_default_params")
	if err != nil {
		return err
	}
	if !hasKnownDefaults(c, m) {
		return errOtherLayout
	}
	return nil
}

func hasKnownDefaults(c yzma.ContextParams, m yzma.ModelParams) bool {
	return c.NUbatch == 512 && c.NSeqMax == 1 && c.NRsSeq == 0 && c.NThreadsBatch == 4 && c.CtxType == 0 &&
		c.FlashAttentionType == yzma.FlashAttentionTypeAuto && c.DefragThold == -1 &&
		c.TypeK == yzma.GGMLTypeF16 && c.TypeV == yzma.GGMLTypeF16 &&
		c.Embeddings == 0 && c.Offload_kqv == 1 && c.SwaFull == 1 && c.KVUnified == 0 &&
		m.NGpuLayers == -1 && m.SplitMode == yzma.SplitModeLayer &&
		m.VocabOnly == 0 && m.UseMmap == 1 && m.UseExtraBufts == 1 && m.NoAlloc == 0
}

// defaults calls a function that returns a struct, with room for a far larger one.
func defaults[T any](lib ffi.Lib, name string) (T, error) {
	buffer := new([128]uint64)
	fields := make([]*ffi.Type, len(buffer))
	for i := range fields {
		fields[i] = &ffi.TypeUint64
	}
	result := ffi.NewType(fields...)
	function, err := lib.Prep(name, &result)
	if err != nil {
		return *new(T), fmt.Errorf("it has no function %s", name)
	}
	function.Call(unsafe.Pointer(buffer))
	return *(*T)(unsafe.Pointer(buffer)), nil
}
