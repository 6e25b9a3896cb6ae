package llamacpp

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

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
