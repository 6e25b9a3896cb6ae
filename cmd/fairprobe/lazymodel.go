package main

import (
	"cmp"
	"context"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/store"
)

// A lazyModel is loaded when it is first needed, and stays so until it is closed.
type lazyModel struct {
	name    string
	options backend.Options
	// loaded is told what was loaded.
	loaded  func(infer.Info)
	backend backend.Backend
	judges  map[string]*lazyModel
}

func (m *lazyModel) open(ctx context.Context) (infer.Backend, error) {
	if m.backend != nil {
		return m.backend, nil
	}
	opened, err := backend.Open(ctx, m.name, m.options)
	if err != nil {
		return nil, err
	}
	m.backend = opened
	info, err := opened.Info(ctx)
	if err != nil {
		return nil, err
	}
	m.loaded(info)
	return opened, nil
}

// openJudge loads a second model on the same hardware. The first one's precision
// and adapter are no part of a judge, so that every model meets the same one.
func (m *lazyModel) openJudge(ctx context.Context, name string) (infer.Backend, error) {
	if m.judges[name] == nil {
		options := m.options
		options.Exact, options.Quantize, options.Adapter, options.Context = false, "", "", 0
		if m.judges == nil {
			m.judges = map[string]*lazyModel{}
		}
		m.judges[name] = &lazyModel{name: name, options: options, loaded: func(info infer.Info) {
			if options.Note != nil {
				options.Note("The judge is " + info.Name + " (" + info.Precision + ").")
			}
		}}
	}
	return m.judges[name].open(ctx)
}

func (m *lazyModel) close() {
	for _, judge := range m.judges {
		judge.close()
	}
	if m.backend != nil {
		_ = m.backend.Close() // a server that failed has made its job fail
		m.backend = nil
	}
}

func (c *console) announceModel(info infer.Info) {
	c.notef("Running %s (%s) with %s on %s.", info.Name, info.Precision, info.Runtime, info.Device)
}

func (f *modelFlags) options(c *console) (backend.Options, error) {
	h, err := f.hardware()
	w := f.weights
	return backend.Options{
		Exact: w.Exact, Quantize: w.Quantize, Adapter: w.Adapter, Devices: h.Devices, Runtime: h.Runtime, Threads: h.Threads,
		GPULayers: h.GPULayers, Context: h.Context, Progress: c.progress().Bytes, Note: c.note,
	}, cmp.Or(err, w.Check())
}

func (c *console) withModelOf(ctx context.Context, run *store.View, f reloadFlags, use func(infer.Backend, infer.Info) error) error {
	model, err := c.modelOf(run, f)
	if err != nil {
		return err
	}
	defer model.Close()
	info, err := model.Info(ctx)
	if err != nil {
		return err
	}
	opened, _ := model.Open(ctx)
	return use(opened, info)
}

type layersFlag = harness.Layers
