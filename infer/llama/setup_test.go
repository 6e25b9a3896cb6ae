package llama

import (
	"context"
	"sync"
	"testing"

	"github.com/fairprobe/fairprobe/models"
)

var findRuntime = sync.OnceValues(func() (models.Runtime, error) {
	return models.FindRuntime(context.Background(), models.RuntimeOptions{})
})

func open(t testing.TB, options Options) *Engine {
	t.Helper()
	options.Libraries = libraries(t)
	e, err := Open(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { e.Close() })
	return e
}

func libraries(t testing.TB) string {
	t.Helper()
	runtime, err := findRuntime()
	if err != nil {
		t.Fatal(err)
	}
	return runtime.Libraries
}

// float32Model downloads and converts a model of the hub, the first time.
func float32Model(t testing.TB, name string) string {
	t.Helper()
	model, err := models.Resolve(t.Context(), name, models.Options{Exact: true})
	if err != nil {
		t.Fatal(err)
	}
	return model.Path
}
