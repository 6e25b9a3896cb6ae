package models

import (
	"cmp"
	"context"
	"os"

	"github.com/fairprobe/fairprobe/internal/base/cachedir"
	"github.com/fairprobe/fairprobe/models/internal/llamacpp"
)

// A Runtime is a copy of llama.cpp.
type Runtime struct {
	Libraries string // the folder of libllama
	Programs  string // the folder of llama-quantize and the rest; empty if it has none
	Build     int    // such as 9222; 0 for a user's folder whose files don't tell
}

// RuntimeOptions adjusts FindRuntime. All fields are optional.
type RuntimeOptions struct {
	// Dir is a folder that holds llama.cpp. It defaults to $FAIRPROBE_RUNTIME.
	Dir string
	// Progress receives the bytes so far of a named download.
	Progress func(name string, done, total int64)
	// Note receives a line for the user before each slow step.
	Note func(string)
}

// FindRuntime returns llama.cpp from the folder that the user names, or else
// from fairprobe's cache. It fills the cache from conda-forge if a conda
// client is on PATH, and otherwise from llama.cpp's release archive. A build
// that fairprobe's bindings don't fit is refused, if its files tell.
func FindRuntime(ctx context.Context, o RuntimeOptions) (Runtime, error) {
	return o.runtime(ctx, func(i llamacpp.Installer) (llamacpp.Installation, error) { return i.Find(ctx) })
}

// FetchRuntime fills the cache for other machines that share it, so that
// FindRuntime needs no network there. build is "cpu", "cuda" or "vulkan", or
// empty for what suits this machine. The plain build is always fetched too.
func FetchRuntime(ctx context.Context, build string, o RuntimeOptions) (Runtime, error) {
	if dir := o.dir(); dir != "" && build != "" {
		reporterOf(nil, o.Note).Note("the " + build + " build is not fetched, because the runtime in " + dir + " is named")
	}
	return o.runtime(ctx, func(i llamacpp.Installer) (llamacpp.Installation, error) {
		return i.Fetch(ctx, llamacpp.Kind(build))
	})
}

func (o RuntimeOptions) dir() string { return cmp.Or(o.Dir, os.Getenv("FAIRPROBE_RUNTIME")) }

func (o RuntimeOptions) runtime(
	ctx context.Context, get func(llamacpp.Installer) (llamacpp.Installation, error),
) (Runtime, error) {
	if dir := o.dir(); dir != "" {
		found, err := llamacpp.Inspect(dir)
		return Runtime(found), err
	}
	cache, err := cachedir.Path("runtime")
	if err != nil {
		return Runtime{}, err
	}
	found, err := get(llamacpp.Installer{
		Cache:    cache,
		Machine:  llamacpp.ThisMachine(ctx),
		Releases: llamacpp.Releases,
		Progress: reporterOf(o.Progress, o.Note),
	})
	found.Build = llamacpp.Build
	return Runtime(found), err
}
