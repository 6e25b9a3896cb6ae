package llamacpp

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// condaRoutes returns the builds to try through the first client on PATH.
func (i Installer) condaRoutes() []route {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		client, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		var routes []route
		for _, packages := range i.Machine.condaPackages() {
			routes = append(routes, route{
				name: fmt.Sprintf("conda-forge (%s)", packages[0]),
				install: func(ctx context.Context, dir string) error {
					args := []string{"create", "--yes", "--quiet", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}
					return Run(ctx, client, append(args, packages...)...)
				},
			})
		}
		return routes
	}
	return nil
}

// condaPackages lists sets of packages, best first.
func (m Machine) condaPackages() [][]string {
	llama := fmt.Sprintf("llama.cpp=%d", Build)
	var sets [][]string
	if m.NVIDIA {
		sets = append(sets, []string{llama + "=cuda*"})
	}
	if m.platform() == "linux-amd64" {
		// The engine loads OpenBLAS first on AMD processors, where MKL is slow.
		// Naming the variant keeps OpenBLAS from swaying the solver's choice.
		return append(sets, []string{llama + "=cpu_mkl*", "libopenblas=*=*openmp*"})
	}
	return append(sets, []string{llama})
}

// Run runs a program. If it fails, the error ends with its last words.
func Run(ctx context.Context, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return fmt.Errorf("%s: %w: %s", filepath.Base(program), err, strings.Join(lines[max(0, len(lines)-6):], "\n"))
}
