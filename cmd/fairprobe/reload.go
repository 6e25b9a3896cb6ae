package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/store"
)

// reloadFlags are on every verb that loads the model of a run again.
type reloadFlags struct{ modelFlags }

func (f *reloadFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.name, "model", "", "where the run's `MODEL` is now (default: where it was)")
	f.modelFlags.add(cmd)
}

// withModelOf loads a run's model as the run did, for use alone. The flags may
// say where the weights are now, and other weights are refused.
func (c *console) withModelOf(ctx context.Context, run *store.View, f reloadFlags, use func(infer.Backend, infer.Info) error) error {
	stored := run.Manifest().Model
	if stored == nil {
		return usererr.Errorf("%s holds only imported replies, so it has no model to load", run.Dir)
	}
	name := cmp.Or(f.name, stored.Given)
	if !backend.IsURL(name) { // a server has loaded its model already
		f.Exact, f.Quantize = f.Exact || stored.Exact, cmp.Or(f.Quantize, stored.Quantize)
		f.Adapter = cmp.Or(f.Adapter, stored.AdapterGiven)
	}
	options, err := f.options(c)
	if err != nil {
		return err
	}
	model := lazyModel{name: name, options: options, loaded: c.announceModel}
	defer model.close()
	opened, err := model.open(ctx)
	if err != nil && f.name == "" && ctx.Err() == nil {
		err = errors.Join(err, errors.New("if the run's model has moved, say where with --model"))
	}
	if err != nil {
		return err
	}
	info, err := opened.Info(ctx)
	if err != nil {
		return err
	}
	if err := run.CheckModel(info); err != nil {
		return err
	}
	if how := stored.Fingerprint.Difference(info.Fingerprint); how != "" {
		return usererr.Errorf("the server has other weights than the model of %s, under the same name (%s)", run.Dir, how)
	}
	return use(opened, info)
}
