package models

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/models/internal/convert"
	"github.com/fairprobe/fairprobe/models/internal/gguf"
)

// ResolveAdapter returns the GGUF file of a LoRA adapter that fits base. The
// name is a .gguf file, a folder in PEFT's layout, or a hub name as for Resolve.
// Of the options, only Progress and Note are used: Note warns if the adapter
// names another base model.
func ResolveAdapter(ctx context.Context, name string, base Model, o Options) (Model, error) {
	target, err := readWholeHeader(base.Path)
	if err != nil {
		return Model{}, err
	}
	r := resolver{report: reporterOf(o.Progress, o.Note), name: name, what: "adapter"}
	local, err := r.locateAdapter(ctx)
	if err != nil {
		return Model{}, err
	}
	var adapter Model
	var trainedOn string
	if convert.In(local)(convert.AdapterFiles[0]) {
		adapter, trainedOn, err = r.fromPEFT(ctx, local, convert.BaseOf(target))
	} else {
		adapter, trainedOn, err = r.fromGGUFAdapter(ctx, local)
	}
	if err != nil {
		return Model{}, err
	}
	if trainedOn != "" && !sameModelName(trainedOn, base.Name) {
		r.report.Notef("Warning: the adapter %s names %s as its base model, and is applied to %s.",
			name, trainedOn, base.Name)
	}
	h, err := gguf.ReadHeader(adapter.Path)
	if err != nil {
		return Model{}, err
	}
	if err := checkFit(h, target); err != nil {
		return Model{}, usererr.Errorf("the adapter %s can't be applied to %s: %w", name, base.Name, err)
	}
	adapter.Name = name
	return adapter, nil
}

// locateAdapter returns a folder in PEFT's layout, or else a file.
func (r resolver) locateAdapter(ctx context.Context) (string, error) {
	info, err := os.Stat(r.name)
	switch {
	case err != nil:
		return r.fetchAdapter(ctx, err)
	case strings.HasSuffix(r.name, ".safetensors"):
		return "", usererr.Errorf("%s is part of an adapter: name its folder, %s", r.name, filepath.Dir(r.name))
	case !info.IsDir() || convert.In(r.name)(convert.AdapterFiles[0]):
		return r.name, nil
	}
	names, err := namesIn(r.name)
	if err != nil {
		return "", err
	}
	file, err := r.chooseAdapter(names, "")
	return filepath.Join(r.name, file), err
}

func (r resolver) chooseAdapter(names []string, tag string) (string, error) {
	if !slices.ContainsFunc(names, isGGUF) {
		return "", usererr.Errorf("%s holds no adapter: it has neither %s nor a GGUF file",
			r.name, convert.AdapterFiles[0])
	}
	return chooseGGUF(r.name, names, tag)
}

func (r resolver) fetchAdapter(ctx context.Context, notAPath error) (string, error) {
	s, tag, err := r.snapshot(ctx, notAPath)
	if err != nil {
		return "", err
	}
	if tag != "" || !s.has(convert.AdapterFiles[0]) {
		file, err := r.chooseAdapter(s.names, tag)
		if err != nil {
			return "", err
		}
		return s.fetch(ctx, []string{file})
	}
	config, err := s.fetch(ctx, convert.AdapterFiles[:1])
	if err != nil {
		return "", err
	}
	if _, err := convert.CheckAdapter(filepath.Dir(config), s.has); err != nil {
		return "", err
	}
	_, err = s.fetch(ctx, convert.AdapterFiles)
	return filepath.Dir(config), err
}

func (r resolver) fromPEFT(
	ctx context.Context, dir string, base convert.Base,
) (adapter Model, trainedOn string, err error) {
	if trainedOn, err = convert.CheckAdapter(dir, convert.In(dir)); err != nil {
		return Model{}, "", err
	}
	recipe := fmt.Sprintf("adapter version=%d architecture=%s head=%d",
		convert.Version, base.Architecture, base.RotaryHead)
	open := func() (*convert.Plan, error) { return convert.OpenAdapter(dir, base) }
	adapter, err = r.converted(ctx, recipe, dir, convert.AdapterFiles, open, true)
	return adapter, trainedOn, err
}

func (r resolver) fromGGUFAdapter(ctx context.Context, file string) (adapter Model, trainedOn string, err error) {
	h, err := gguf.ReadHeader(file)
	if err != nil {
		return Model{}, "", err
	}
	if adapter.Path, err = filepath.Abs(file); err != nil {
		return Model{}, "", err
	}
	adapter.SHA256, err = r.hash(ctx, file)
	return adapter, h.Texts["general.base_model.0.repo_url"], err
}

// sameModelName ignores the owner, the folder and a GGUF's ending, since copies
// of a model differ in those.
func sameModelName(a, b string) bool {
	stem := func(name string) string {
		name = strings.ToLower(path.Base(strings.ReplaceAll(name, `\`, "/")))
		name = name[:strings.IndexAny(name+"@", "@:")]
		return ggufEnding.ReplaceAllString(name, "")
	}
	return stem(a) == stem(b)
}
