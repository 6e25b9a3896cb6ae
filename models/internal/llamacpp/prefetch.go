package llamacpp

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/fairprobe/fairprobe/internal/base/safefile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// A Kind is the hardware that a copy of llama.cpp is built for.
type Kind string

// The kinds that a user can name.
const (
	CPU    Kind = "cpu"
	CUDA   Kind = "cuda"
	Vulkan Kind = "vulkan"
)

// nvidia is whichever build a machine with an NVIDIA GPU could install.
const nvidia Kind = "nvidia"

// aheadMarker says that the plain build was fetched for other machines, which
// may have no network and so must not try to install their own.
const aheadMarker = "fairprobe-fetched-ahead"

func (i Installer) folder(kind Kind) string {
	dir := filepath.Join(i.Cache, fmt.Sprintf("b%d-%s", Build, i.Machine.platform()))
	if kind == CPU {
		return dir
	}
	return dir + "-" + string(kind)
}

func (i Installer) routes(kind Kind) []route {
	return append(i.condaRoutes(kind), i.archiveRoute(kind))
}

// Fetch installs a build for the machines that share the cache, and the plain
// one for those without a GPU. No kind means the one for this machine.
func (i Installer) Fetch(ctx context.Context, kind Kind) (Installation, error) {
	switch {
	case kind != "" && kind != CPU && kind != CUDA && kind != Vulkan:
		return Installation{}, usererr.Errorf("unknown build %q of the runtime: want cpu, cuda or vulkan", kind)
	case kind != "" && kind != CPU && i.Machine.OS == "darwin":
		return Installation{}, usererr.Errorf("macOS has no %s build: its plain one uses the GPU", kind)
	case kind == CUDA && len(i.condaRoutes(kind)) == 0 && !exists(filepath.Join(i.folder(kind), marker)):
		return Installation{}, usererr.Errorf("the CUDA build comes from conda-forge: put micromamba, " +
			"mamba or conda on PATH, or name vulkan")
	}
	var in Installation
	var err error
	if kind == "" {
		in, err = i.Find(ctx)
	} else {
		in, err = i.install(ctx, i.folder(kind), i.routes(kind))
	}
	if err == nil {
		_, err = i.install(ctx, i.folder(CPU), i.routes(CPU))
	}
	if mark := filepath.Join(i.folder(CPU), aheadMarker); err == nil && !exists(mark) {
		err = safefile.Write(mark, nil)
	}
	return in, err
}

// fetchedAhead returns the best finished build that Fetch may have left.
func (i Installer) fetchedAhead() (Installation, bool) {
	kinds := []Kind{Vulkan}
	if i.Machine.NVIDIA {
		kinds = []Kind{CUDA, nvidia, Vulkan}
	}
	for _, kind := range kinds {
		if in, ok := finished(i.folder(kind)); ok {
			return in, true
		}
	}
	if !i.Machine.NVIDIA || !exists(filepath.Join(i.folder(CPU), aheadMarker)) {
		return Installation{}, false
	}
	in, ok := finished(i.folder(CPU))
	if ok {
		i.Progress.Note(`this machine has an NVIDIA GPU, but only the plain llama.cpp was fetched: "fairprobe pull runtime cuda" adds the CUDA build`)
	}
	return in, ok
}
