package models

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/models/internal/convert"
	"github.com/fairprobe/fairprobe/models/internal/digest"
)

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
	return r.converted(ctx, how, dir, survey.Files, func() (*convert.Plan, error) { return convert.Open(dir) }, widen)
}

func (r resolver) hash(ctx context.Context, path string) (string, error) {
	return digest.File(ctx, path, r.report)
}

// converted returns the GGUF of some files in dir, which open plans if the cache lacks it.
func (r resolver) converted(ctx context.Context, how, dir string, files []string, open func() (*convert.Plan, error), widen bool) (Model, error) {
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
