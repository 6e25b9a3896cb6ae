package models

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/cachedir"
	"github.com/fairprobe/fairprobe/internal/base/safefile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/models/internal/convert"
	"github.com/fairprobe/fairprobe/models/internal/digest"
	"github.com/fairprobe/fairprobe/models/internal/gguf"
	"github.com/fairprobe/fairprobe/models/internal/llamacpp"
)

// derive returns the cached file that a recipe identifies. If that is missing
// or has changed since it was made, write makes it under a temporary name.
func (r resolver) derive(
	ctx context.Context, form string, recipe []string, write func(path string) error,
) (Model, error) {
	folder, err := r.derivedFolder()
	if err != nil {
		return Model{}, err
	}
	path := filepath.Join(folder, digest.Text(recipe...)[:32]+".gguf")
	model, err := r.ensure(ctx, path, write)
	if _, missing := os.Stat(path + ".source"); err == nil && missing != nil {
		// It only labels the file in a listing, so a read-only cache may lack it.
		_ = safefile.Write(path+".source", []byte(r.name+", "+form+"\n"))
	}
	return model, err
}

func (r resolver) derivedFolder() (string, error) {
	if r.scratch != "" {
		return filepath.Abs(r.scratch)
	}
	return cachedir.Path("models")
}

func (r resolver) ensure(ctx context.Context, path string, write func(path string) error) (Model, error) {
	if model, ok := r.intact(ctx, path); ok {
		return model, nil
	}
	unlock, err := safefile.Lock(ctx, path+".lock", func() {
		r.report.Note("waiting for another process that is converting " + r.name)
	})
	if err != nil {
		return Model{}, err
	}
	defer unlock()
	if model, ok := r.intact(ctx, path); ok {
		return model, nil
	}

	partial := safefile.Partial(path)
	_ = os.Remove(partial) // a killed process's child may still be writing to it
	defer os.Remove(partial)
	if err := write(partial); err != nil {
		return Model{}, err
	}
	if _, err := gguf.ReadHeader(partial); err != nil {
		return Model{}, err
	}
	if err := safefile.Publish(partial, path); err != nil {
		return Model{}, err
	}
	sum, err := r.hash(ctx, path)
	if err != nil {
		return Model{}, err
	}
	return Model{Path: path, SHA256: sum}, safefile.Write(path+".sha256", []byte(sum))
}

// intact reports whether a derived file still has the hash that it was made with.
func (r resolver) intact(ctx context.Context, path string) (Model, bool) {
	made, err := os.ReadFile(path + ".sha256")
	if err != nil {
		return Model{}, false
	}
	sum, err := r.hash(ctx, path)
	return Model{Path: path, SHA256: sum}, err == nil && sum == string(made)
}

// isCheckpoint tells from the names of its files whether to convert a folder
// or repository. Those that offer GGUF files often have a config.json too.
func isCheckpoint(names []string) bool {
	hasWeights := slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, ".safetensors") })
	return slices.Contains(names, "config.json") && (hasWeights || !slices.ContainsFunc(names, isGGUF))
}

func (r resolver) fromCheckpoint(ctx context.Context, dir string) (Model, error) {
	survey, err := convert.Look(dir)
	if err != nil {
		return Model{}, err
	}
	widen := r.Exact || !survey.Large

	how := fmt.Sprintf("convert version=%d widen=%t", convert.Version, widen)
	open := func() (*convert.Plan, error) { return convert.Open(dir) }
	model, err := r.converted(ctx, how, dir, survey.Files, open, widen)
	model.multimodal = survey.Multimodal
	return model, err
}

func (r resolver) hash(ctx context.Context, path string) (string, error) {
	return digest.File(ctx, path, r.report)
}

// converted returns the GGUF of some files in dir, which open plans if the cache lacks it.
func (r resolver) converted(
	ctx context.Context, how, dir string, files []string, open func() (*convert.Plan, error), widen bool,
) (Model, error) {
	recipe := []string{how}
	for _, name := range files {
		sum, err := r.hash(ctx, filepath.Join(dir, name))
		if err != nil {
			return Model{}, err
		}
		recipe = append(recipe, name+" "+sum)
	}
	return r.derive(ctx, "converted "+r.what, recipe, func(path string) error {
		plan, err := open()
		if err != nil {
			return err
		}
		defer plan.Close()
		f, err := os.Create(path)
		if err != nil {
			return err
		}
		return errors.Join(plan.Write(ctx, f, widen, r.report), f.Close())
	})
}

// quantizations are the types of llama-quantize that need no importance matrix.
var quantizations = []string{
	"F16", "BF16", "Q8_0", "Q6_K", "Q5_K_M", "Q5_K_S", "Q5_1", "Q5_0", "Q4_K_M", "Q4_K_S", "Q4_1", "Q4_0",
	"IQ4_NL", "IQ4_XS", "Q3_K_L", "Q3_K_M", "Q3_K_S", "Q2_K",
}

// Check returns the error that Resolve would give for these options, whatever the model.
func (o Options) Check() error {
	o.Quantize = strings.ToUpper(o.Quantize)
	switch {
	case o.Quantize == "":
		return nil
	case o.Exact:
		return usererr.Errorf("a model can't be both exact and quantised to %s", o.Quantize)
	case !slices.Contains(quantizations, o.Quantize):
		return usererr.Errorf("unknown quantisation %q: want one of %s", o.Quantize, strings.Join(quantizations, ", "))
	}
	return nil
}

// retype stores a model's weights in another type, with llama-quantize.
func (r resolver) retype(ctx context.Context, source Model, to string) (Model, error) {
	runtime, err := FindRuntime(ctx, RuntimeOptions{Dir: r.Runtime, Progress: r.Progress, Note: r.Note})
	if err != nil {
		return Model{}, err
	}
	recipe := []string{fmt.Sprintf("llama-quantize build=%d type=%s", runtime.Build, to), source.SHA256}
	return r.derive(ctx, to, recipe, func(path string) error {
		program, ok := llamacpp.Installation(runtime).Program("llama-quantize")
		if !ok {
			return usererr.Errorf("writing %s as %s needs llama-quantize, which the runtime in %s lacks",
				r.name, to, runtime.Libraries)
		}
		r.report.Notef("writing %s as %s", r.name, to)
		if err := llamacpp.Run(ctx, program, source.Path, path, to); err != nil {
			return err
		}
		if to != "F32" {
			return nil
		}
		// llama-quantize leaves some kinds of tensor as they are.
		narrowest, err := checkShards([]string{path})
		if err == nil && narrowest != gguf.F32 {
			return usererr.Errorf("%s can't be made exact: llama-quantize leaves some of its tensors in %s",
				r.name, narrowest)
		}
		return err
	})
}
