package backend

import (
	"context"

	"github.com/fairprobe/fairprobe/infer/llama"
	"github.com/fairprobe/fairprobe/internal/base/progress"
)

// Options is being replaced by Spec and Hardware.
type Options struct {
	Exact     bool
	Quantize  string
	Adapter   string
	Devices   []string
	Runtime   string
	Threads   int
	GPULayers *int
	Context   int

	Progress func(name string, done, total int64)
	Note     func(string)
}

// Backend is being replaced by Model.
type Backend = closer

func (o Options) model(text string) (*Model, error) {
	name, err := ParseName(text)
	return New(Spec{name, o.Exact, o.Quantize, o.Adapter}, Hardware{o.Runtime, o.Threads, o.GPULayers, o.Devices, o.Context},
		progress.Reporter{OnNote: o.Note, OnStep: func(s progress.Step) {
			if o.Progress != nil {
				o.Progress(s.Name, s.Done, s.Total)
			}
		}}), err
}

// Open is being replaced by Model.Open.
func Open(ctx context.Context, model string, o Options) (Backend, error) {
	m, err := o.model(model)
	if err != nil {
		return nil, err
	}
	return m.start(ctx)
}

// Load is being replaced by Model.Load.
func Load(ctx context.Context, model string, o Options) (*llama.Engine, error) {
	m, err := o.model(model)
	if err != nil {
		return nil, err
	}
	return m.Load(ctx)
}
