package models

import (
	"cmp"
	"context"
	"os"

	"github.com/fairprobe/fairprobe/internal/cachedir"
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
	if dir := cmp.Or(o.Dir, os.Getenv("FAIRPROBE_RUNTIME")); dir != "" {
		found, err := llamacpp.Inspect(dir)
		return Runtime(found), err
	}
	cache, err := cachedir.Path("runtime")
	if err != nil {
		return Runtime{}, err
	}
	r := reporter{o.Progress, o.Note}
	found, err := llamacpp.Installer{
		Cache:    cache,
		Machine:  llamacpp.ThisMachine(ctx),
		Releases: llamacpp.Releases,
		Progress: r.progress,
		Note:     r.note,
	}.Find(ctx)
	found.Build = llamacpp.Build
	return Runtime(found), err
}
