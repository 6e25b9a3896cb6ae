// Package backend turns what the user gave as MODEL into an infer.Backend.
package backend

import (
	"context"
	"fmt"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/models"
)

// Options say how to load a model.
type Options struct {
	Exact     bool
	Quantize  string
	Adapter   string // a LoRA: a GGUF file, a folder in PEFT's layout, or a hub name
	Devices   []string
	Runtime   string // a folder with llama.cpp's libraries
	Threads   int
	GPULayers *int // nil means all, if there is a GPU
	Context   int

	Progress func(name string, done, total int64)
	Note     func(string)
}

// A Backend must be closed.
type Backend interface {
	infer.Backend
	Close() error
}

// Open loads a local model in a child process, or connects to a server.
func Open(ctx context.Context, model string, options Options) (Backend, error) {
	if err := options.checkFor(model); err != nil {
		return nil, err
	}
	if name, ok := strings.CutPrefix(model, "ollama:"); ok {
		return connectToOllama(ctx, name, options)
	}
	if IsURL(model) {
		return connect(ctx, model, options)
	}
	return startChild(ctx, model, options)
}

// Fetch downloads, converts and installs all that Open needs, so that it then
// needs no network. A server's model needs nothing.
func Fetch(ctx context.Context, model string, options Options) error {
	if IsServed(model) {
		return options.checkFor(model)
	}
	if _, err := prepare(ctx, model, options); err != nil {
		return err
	}
	_, err := FetchRuntime(ctx, "", options)
	return err
}

// FetchRuntime installs a build of llama.cpp ("cpu", "cuda", "vulkan", or ""
// for this machine's), and returns the folder of its libraries.
func FetchRuntime(ctx context.Context, build string, o Options) (string, error) {
	runtime, err := models.FetchRuntime(ctx, build, o.runtimeOptions())
	return runtime.Libraries, err
}

func (o Options) runtimeOptions() models.RuntimeOptions {
	return models.RuntimeOptions{Dir: o.Runtime, Progress: o.Progress, Note: o.Note}
}

// checkFor refuses what a server would silently leave undone.
func (o Options) checkFor(model string) error {
	switch {
	case IsServed(model) && o.Adapter != "":
		return usererr.Errorf("--adapter does not apply to a server, which has loaded its own weights; load the adapter there, or name the weights as --model")
	case IsServed(model) && len(o.Devices) > 0:
		return usererr.Errorf("--device does not apply to a server, which chooses its own")
	}
	return nil
}

// IsServed reports whether model names one on a server that others started.
func IsServed(model string) bool { return strings.HasPrefix(model, "ollama:") || IsURL(model) }

// IsURL reports whether model names a server by its address.
func IsURL(model string) bool {
	return strings.HasPrefix(model, "http://") || strings.HasPrefix(model, "https://")
}

func (o Options) notef(format string, args ...any) {
	if o.Note != nil {
		o.Note(fmt.Sprintf(format, args...))
	}
}
