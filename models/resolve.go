// Package models turns a model's name into a local GGUF file, finds the
// llama.cpp libraries that run it, and renders its chat template.
//
// Downloads go to the standard Hugging Face cache. Converted models and
// llama.cpp go to fairprobe's own, which $FAIRPROBE_CACHE moves.
//
// An error that the user can fix, such as a damaged file or an unknown
// architecture, wraps one with the method BadInput() bool.
package models

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// A Model is a GGUF file that llama.cpp can load.
type Model struct {
	Name string // as given to Resolve
	Path string // absolute; the first shard of a split model
	// SHA256 is the file's hash in hex. For a split model it is the hash of
	// the shards' hashes, one a line.
	SHA256 string

	// multimodal marks the text tower of a larger checkpoint, whose modules PEFT names differently.
	multimodal bool
}

// Options adjusts Resolve. The zero value loses no precision.
type Options struct {
	// Exact asks for float32 weights. 16-bit weights are widened, and
	// quantised ones are refused.
	Exact bool
	// Quantize names a type of llama-quantize, such as Q8_0 or Q4_K_M.
	Quantize string
	// Runtime is as RuntimeOptions.Dir. Only llama-quantize is used.
	Runtime string
	// Progress receives the bytes so far of a named download or conversion.
	Progress func(name string, done, total int64)
	// Note receives a line for the user about a slow or surprising step.
	Note func(string)
}

type resolver struct {
	Options
	report progress.Reporter
	name   string
	what   string // "model" or "adapter"
	// scratch, if set, takes derived files in place of the cache.
	scratch string
}

// reporterOf joins the two callbacks of the options, either of which may be nil.
func reporterOf(bytes func(name string, done, total int64), note func(string)) progress.Reporter {
	r := progress.Reporter{OnNote: note}
	if bytes != nil {
		r.OnStep = func(s progress.Step) { bytes(s.Name, s.Done, s.Total) }
	}
	return r
}

// Resolve returns the GGUF file for a name, which is one of:
//
//   - a .gguf file, or any shard of a split one
//   - a folder that holds a safetensors checkpoint, or one GGUF model
//   - a hub name, owner/repo, optionally with @revision
//   - owner/repo:Q4_K_M, for one of the files of a GGUF repository
//
// A path that exists is never taken for a hub name. Downloads, conversions and
// hashes are cached, and several processes may resolve one name at once.
func Resolve(ctx context.Context, name string, o Options) (Model, error) {
	r := resolver{Options: o, report: reporterOf(o.Progress, o.Note), name: name, what: "model"}
	r.Quantize = strings.ToUpper(r.Quantize)
	if err := r.Check(); err != nil {
		return Model{}, err
	}
	model, err := r.resolve(ctx)
	multimodal := model.multimodal
	if err == nil && r.Quantize != "" {
		model, err = r.retype(ctx, model, r.Quantize)
	}
	if err != nil {
		return Model{}, err
	}
	model.Name, model.multimodal = name, multimodal
	return model, nil
}

func (r resolver) resolve(ctx context.Context) (Model, error) {
	if r.name == "" {
		return Model{}, usererr.Errorf("no model is named")
	}
	info, err := os.Stat(r.name)
	switch {
	case err == nil && info.IsDir():
		return r.fromFolder(ctx, r.name)
	case err == nil && strings.HasSuffix(r.name, ".safetensors"):
		return Model{}, usererr.Errorf("%s is part of a checkpoint: name its folder, %s", r.name, filepath.Dir(r.name))
	case err == nil:
		return r.fromGGUF(ctx, r.name)
	}
	return r.fromHub(ctx, err)
}

func namesIn(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, usererr.Errorf("%w", err)
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, nil
}

func (r resolver) fromFolder(ctx context.Context, dir string) (Model, error) {
	names, err := namesIn(dir)
	if err != nil {
		return Model{}, err
	}
	if isCheckpoint(names) {
		return r.fromCheckpoint(ctx, dir)
	}
	file, err := chooseGGUF(dir, names, "")
	if err != nil {
		return Model{}, err
	}
	return r.fromGGUF(ctx, filepath.Join(dir, file))
}
