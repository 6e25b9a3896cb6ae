package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

// modelFlags are on every verb that loads a model.
type modelFlags struct {
	name string
	backend.Options
	gpuLayers int
}

func (f *modelFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.Exact, "exact", false, "keep weights and attention cache in float32, without flash attention")
	flags.StringVar(&f.Quantize, "quantize", "", "quantise the weights first, to a `TYPE` such as Q8_0")
	flags.StringVar(&f.Adapter, "adapter", "", "apply a `LORA`: a .gguf file, a folder in PEFT's layout, or a hub name[@revision]")
	flags.StringVar(&f.Runtime, "runtime", "", "`FOLDER` with llama.cpp's libraries (default: fetched and cached)")
	flags.IntVar(&f.Threads, "threads", 0, "CPU threads (default: one a core)")
	flags.IntVar(&f.gpuLayers, "gpu-layers", -1, "layers on the GPU; -1 is all, if there is one")
	flags.StringSliceVar(&f.Devices, "device", nil, "use only these `DEVICES`, such as CUDA0,CUDA1 or CPU (default: every GPU)")
	flags.IntVar(&f.Context, "context", 0, "most tokens in a prompt and its answer (default: the model's limit)")
}

func (f *modelFlags) addName(cmd *cobra.Command, value string) {
	cmd.Flags().StringVar(&f.name, "model", value, "`MODEL`: a .gguf file, a checkpoint folder, a hub name, ollama:NAME, or a server's URL[#NAME]")
}

func (f *modelFlags) options(c *console) (backend.Options, error) {
	options := f.Options
	options.Progress, options.Note = c.byteProgress, c.note
	if f.gpuLayers >= 0 {
		options.GPULayers = &f.gpuLayers
	}
	switch {
	case f.Threads < 0 || f.Context < 0:
		return options, usererr.Errorf("--threads and --context cannot be negative")
	case f.Exact && f.Quantize != "":
		return options, usererr.Errorf("--exact keeps the weights in float32, so it cannot go with --quantize")
	}
	return options, nil
}

// dataFlags select a benchmark's items.
type dataFlags struct {
	paths, where []string
	sample       int
	seed         uint64
}

func (f *dataFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.paths, "data", nil, "`PATH` of a file or folder, plain or gzipped; repeatable (default: the benchmark's own data)")
	addWhere(cmd, &f.where)
	flags.IntVar(&f.sample, "sample", 0, "take about `N` items, which estimate the same scores as all of them")
	flags.Uint64Var(&f.seed, "seed", 0, "seed of the sample")
}

func (f *dataFlags) source(c *console) (task.Source, error) {
	if f.sample < 0 {
		return task.Source{}, usererr.Errorf("--sample %d: want a positive number of items", f.sample)
	}
	where, err := task.ParseWhere(f.where)
	return task.Source{Paths: f.paths, Where: where, Sample: f.sample, Seed: f.seed, Note: c.note}, err
}

// takeExtraPaths lets --data be followed by several paths, as a shell's
// pattern gives them.
func (f *dataFlags) takeExtraPaths(args []string) error {
	if len(args) > 0 && len(f.paths) == 0 {
		return usererr.Errorf("unexpected argument %q; data files follow --data", args[0])
	}
	f.paths = append(f.paths, args...)
	return nil
}

func addWhere(cmd *cobra.Command, terms *[]string) {
	cmd.Flags().StringArrayVar(terms, "where", nil, "keep the items with this `KEY=VALUE`; repeatable")
}

func addHarnessChoice(cmd *cobra.Command, names *[]string) {
	cmd.Flags().StringArrayVar(names, "harness", nil, "use only this `HARNESS` of the run; repeatable")
}

func addDetail(cmd *cobra.Command, detail *bool, what string) {
	cmd.Flags().BoolVar(detail, "detail", false, "also print "+what)
}

// require refuses flags that are missing or empty, given as name and value.
func require(namesAndValues ...string) error {
	for i := 0; i < len(namesAndValues); i += 2 {
		if namesAndValues[i+1] == "" {
			return usererr.Errorf("%s is required", namesAndValues[i])
		}
	}
	return nil
}

// arguments checks that a verb has one argument for each name, and more only if
// the last name ends in "...".
func arguments(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return usererr.Errorf("%s is missing", strings.TrimSuffix(names[len(args)], "..."))
		}
		if len(args) > len(names) && (len(names) == 0 || !strings.HasSuffix(names[len(names)-1], "...")) {
			return usererr.Errorf("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}
