package harness

import (
	"context"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/task"
)

// The forms that callers are being moved away from.

var Registered = commonCatalog

type SenselessError = IncompatibleError

type Method func(context.Context, Ask) (task.Variant, error)

func Parse(harness, dir string) (Recipe, error) { return Registered.Parse(harness, Files{Dir: dir}) }

func ParseWith(harness string, read func(string) (string, error)) (Recipe, error) {
	return Registered.Parse(harness, Files{reader: read})
}

func MethodNames() []string { return Registered.MethodNames() }

func FactorNames() []string { return Registered.FactorNames() }

func ReadFile(path, dir string) (string, error) { return Files{Dir: dir}.read(path) }

func ArrayText(file []byte) string { return storedContent(".npy", file) }

func ParseLayers(text, between string) ([]int, bool) { return parseLayers(text, between) }

func FormatLayers(sorted []int, between string) string { return Layers(sorted).format(between) }

func (r Recipe) OwnMethod() *task.Method { return r.Native() }

func Bind(r Recipe, model infer.Info, sample task.Item) (*Harness, error) {
	return r.Bind(context.Background(), Target{Model: model, Item: sample})
}

type described struct {
	task.Benchmark
	d task.Description
}

func (d described) Describe() task.Description { return d.d }

func BindTo(r Recipe, benchmark task.Description, model infer.Info, sample task.Item) (*Harness, error) {
	return r.Bind(context.Background(), Target{Model: model, Item: sample, Benchmark: described{d: benchmark}})
}

func (h *Harness) Methods(cluster string, item task.Item) (all []Method) {
	for _, p := range h.Procedures(cluster, item) {
		all = append(all, func(ctx context.Context, ask Ask) (task.Variant, error) { return p(ctx, Models{ask, ask}) })
	}
	return all
}
