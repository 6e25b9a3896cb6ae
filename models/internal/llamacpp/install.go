package llamacpp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/fairprobe/fairprobe/internal/base/download"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/safefile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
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

// condaRoutes returns the builds to try through the first client on PATH.
func (i Installer) condaRoutes(kinds ...Kind) []route {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		client, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		var routes []route
		for _, kind := range kinds {
			packages := i.Machine.condaPackages(kind)
			routes = append(routes, route{
				name: fmt.Sprintf("conda-forge (%s)", packages[0]),
				install: func(ctx context.Context, dir string) error {
					args := []string{
						"create", "--yes", "--quiet", "--prefix", dir,
						"--override-channels", "--channel", "conda-forge",
					}
					cmd := exec.CommandContext(ctx, client, append(args, packages...)...)
					if kind == CUDA && !i.Machine.NVIDIA {
						cmd.Env = append([]string{assumedCUDA}, os.Environ()...) // the user's own value wins
					}
					return run(ctx, cmd)
				},
			})
		}
		return routes
	}
	return nil
}

// condaPackages lists what to install. The plain build has Vulkan too.
func (m Machine) condaPackages(kind Kind) []string {
	llama := fmt.Sprintf("llama.cpp=%d", Build)
	switch {
	case kind == CUDA:
		return []string{llama + "=cuda*"}
	case m.platform() == "linux-amd64":
		// The engine loads OpenBLAS first on AMD processors, where MKL is slow.
		// Naming the variant keeps OpenBLAS from swaying the solver's choice.
		return []string{llama + "=cpu_mkl*", "libopenblas=*=*openmp*"}
	}
	return []string{llama}
}

// assumedCUDA is the driver that the solver is told of on a machine without
// one. It selects the build for CUDA 12, which newer drivers run too.
const assumedCUDA = "CONDA_OVERRIDE_CUDA=12.9"

// Run runs a program. If it fails, the error ends with its last words.
func Run(ctx context.Context, program string, args ...string) error {
	return run(ctx, exec.CommandContext(ctx, program, args...))
}

func run(ctx context.Context, cmd *exec.Cmd) error {
	cmd.WaitDelay = time.Second
	output, err := outputWhileWeLive(cmd)
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return fmt.Errorf("%s: %w: %s", filepath.Base(cmd.Path), err, strings.Join(lines[max(0, len(lines)-6):], "\n"))
}
