// Package backend turns what the user gave as MODEL into an infer.Backend.
package backend

import (
	"context"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/server"
	"github.com/fairprobe/fairprobe/internal/fault"
)

// Options say how to load a model.
type Options struct {
	Exact     bool
	Quantize  string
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
	if strings.HasPrefix(model, "http://") || strings.HasPrefix(model, "https://") {
		return connect(ctx, model, options)
	}
	return startChild(ctx, model, options)
}

type remote struct{ *server.Client }

func (remote) Close() error { return nil }

func connect(ctx context.Context, url string, options Options) (Backend, error) {
	client := server.NewClient(url, nil)
	info, err := client.Info(ctx)
	switch {
	case err != nil:
		return nil, err
	case options.Exact && !info.Exact:
		return nil, fault.Input("--exact: the server at %s was not started with --exact", url)
	case options.Quantize != "":
		return nil, fault.Input("--quantize does not apply to a server, which has loaded its own weights")
	}
	return remote{client}, nil
}
