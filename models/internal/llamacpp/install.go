package llamacpp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/fairprobe/fairprobe/internal/base/download"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/safefile"
)

// Releases is where llama.cpp publishes its archives.
const Releases = "https://github.com/ggml-org/llama.cpp/releases/download"

// A Machine is what decides which build suits.
type Machine struct {
	OS, Arch string
	NVIDIA   bool
}

// ThisMachine describes the machine that the program runs on.
func ThisMachine(ctx context.Context) Machine {
	m := Machine{OS: runtime.GOOS, Arch: runtime.GOARCH}
	m.NVIDIA = exists("/dev/nvidiactl")
	if m.NVIDIA {
		return m
	}
	// Windows and WSL have no such device. Clusters have the program on nodes
	// without a GPU too, where it fails.
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	m.NVIDIA = exec.CommandContext(ctx, "nvidia-smi", "-L").Run() == nil
	return m
}

func (m Machine) platform() string { return m.OS + "-" + m.Arch }

// An Installer keeps llama.cpp in a cache.
type Installer struct {
	Cache    string
	Machine  Machine
	Releases string
	Retry    download.Policy
	Progress progress.Reporter
}

// marker is written last. A conda environment can't be moved, so it is built
// in place, and a folder without the marker is an unfinished one.
const marker = "fairprobe-installed"

// Find returns the cached installation that suits the machine best, after
// making one if need be.
func (i Installer) Find(ctx context.Context) (Installation, error) {
	if in, ok := i.fetchedAhead(); ok {
		return in, nil
	}
	// The nodes of a cluster share a cache, but not their hardware.
	if i.Machine.NVIDIA {
		return i.install(ctx, i.folder(nvidia), append(i.condaRoutes(CUDA, CPU), i.archiveRoute(Vulkan)))
	}
	return i.install(ctx, i.folder(CPU), i.routes(CPU))
}

// install follows the first route that works, unless dir is finished.
func (i Installer) install(ctx context.Context, dir string, routes []route) (Installation, error) {
	if in, ok := finished(dir); ok {
		return in, nil
	}
	unlock, err := safefile.Lock(ctx, dir+".lock", func() {
		i.Progress.Note("waiting for another process that is installing llama.cpp")
	})
	if err != nil {
		return Installation{}, err
	}
	defer unlock()
	if in, ok := finished(dir); ok {
		return in, nil
	}

	var failures []error
	for _, route := range routes {
		i.Progress.Notef("installing llama.cpp build %d from %s into %s", Build, route.name, dir)
		in, err := route.follow(ctx, dir)
		if err == nil {
			return in, nil
		}
		if ctx.Err() != nil {
			return Installation{}, ctx.Err()
		}
		failures = append(failures, fmt.Errorf("from %s: %v", route.name, err)) //nolint:errorlint // not the user's input, whatever it was marked
		i.Progress.Note("that failed: " + err.Error())
	}
	return Installation{}, fmt.Errorf("could not install llama.cpp build %d: put micromamba, mamba or conda on PATH, "+
		"or set FAIRPROBE_RUNTIME to a folder that holds it\n%w",
		Build, errors.Join(failures...))
}

func finished(dir string) (Installation, bool) {
	if !exists(filepath.Join(dir, marker)) {
		return Installation{}, false
	}
	in, err := Inspect(dir)
	return in, err == nil
}

// A route is one way to get llama.cpp into a folder that doesn't exist yet.
type route struct {
	name    string
	install func(ctx context.Context, dir string) error
}

func (r route) follow(ctx context.Context, dir string) (in Installation, err error) {
	_ = os.Remove(filepath.Join(dir, marker))
	if err := os.RemoveAll(dir); err != nil {
		return in, err
	}
	if err = r.install(ctx, dir); err == nil {
		in, err = Inspect(dir)
	}
	if err == nil {
		err = safefile.Write(filepath.Join(dir, marker), []byte(r.name+"\n"))
	}
	if err != nil {
		_ = os.RemoveAll(dir)
	}
	return in, err
}
