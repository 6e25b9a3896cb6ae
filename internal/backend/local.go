package backend

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/llama"
	"github.com/fairprobe/fairprobe/infer/server"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/models"
)

// ChildVerb is the hidden verb that must call ServeChild with its one argument.
const ChildVerb = "engine"

// Load fetches what a local model needs, and loads it into this process.
func Load(ctx context.Context, model string, options Options) (*llama.Engine, error) {
	if IsServed(model) {
		return nil, usererr.Errorf("%s is on another server; name a GGUF file, a checkpoint folder or a hub name", model)
	}
	engine, err := prepare(ctx, model, options)
	if err != nil {
		return nil, err
	}
	return llama.Open(engine)
}

func prepare(ctx context.Context, name string, o Options) (llama.Options, error) {
	resolving := models.Options{Exact: o.Exact, Quantize: o.Quantize, Runtime: o.Runtime, Progress: o.Progress, Note: o.Note}
	model, err := models.Resolve(ctx, name, resolving)
	var adapter models.Model
	if err == nil && o.Adapter != "" {
		adapter, err = models.ResolveAdapter(ctx, o.Adapter, model, resolving)
	}
	if err != nil {
		return llama.Options{}, err
	}
	runtime, err := models.FindRuntime(ctx, o.runtimeOptions())
	return llama.Options{
		Libraries: runtime.Libraries, Model: model.Path, Name: model.Name, Weights: model.SHA256,
		Adapter: adapter.Path, AdapterSHA256: adapter.SHA256,
		Exact: o.Exact, Threads: o.Threads, GPULayers: o.GPULayers, Devices: strings.Join(o.Devices, ","), Context: o.Context,
	}, err
}

// startChild downloads and converts here, where progress can be shown, and
// leaves only the loading to the child.
func startChild(ctx context.Context, model string, options Options) (Backend, error) {
	engine, err := prepare(ctx, model, options)
	if err != nil {
		return nil, err
	}
	argument, err := json.Marshal(engine)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	child, err := server.Start(ctx, exec.Command(self, ChildVerb, string(argument)))
	if err != nil {
		return nil, err
	}
	return child, nil
}

// ServeChild is the child's side of Open.
func ServeChild(ctx context.Context, argument string) error {
	return server.ServeChild(ctx, func(context.Context) (infer.Backend, error) {
		var options llama.Options
		if err := json.Unmarshal([]byte(argument), &options); err != nil {
			return nil, err
		}
		return llama.Open(options)
	})
}
