package models_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/cachedir"
	"github.com/fairprobe/fairprobe/internal/base/hub/hubtest"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/testenv"
	"github.com/fairprobe/fairprobe/models"
	"github.com/fairprobe/fairprobe/models/internal/checkpointtest"
)

// isolate gives the test empty caches and a hub of its own.
func isolate(t *testing.T) *hubtest.Hub {
	t.Setenv(cachedir.Variable, t.TempDir())
	return hubtest.Start(t)
}

// tinyCheckpoint gives the example a checkpoint's folder and a cache of its own.
func tinyCheckpoint() (folder string, remove func()) {
	folder = testenv.Must(os.MkdirTemp("", "checkpoint"))
	for name, content := range checkpointtest.Llama().Files() {
		if err := os.WriteFile(filepath.Join(folder, name), content, 0o666); err != nil {
			panic(err)
		}
	}
	cache := os.Getenv(cachedir.Variable)
	_ = os.Setenv(cachedir.Variable, filepath.Join(folder, "cache"))
	return folder, func() { _, _ = os.Setenv(cachedir.Variable, cache), os.RemoveAll(folder) }
}

func resolve(t *testing.T, name string, o models.Options) models.Model {
	t.Helper()
	model, err := models.Resolve(t.Context(), name, o)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func wantBadInput(t *testing.T, name string, o models.Options, text string) {
	t.Helper()
	if _, err := models.Resolve(t.Context(), name, o); !usererr.Is(err) || !strings.Contains(err.Error(), text) {
		t.Errorf("%s: got %v, want bad input that says %q", name, err, text)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func hash(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func TestHubCheckpointIsCachedByContent(t *testing.T) {
	server, checkpoint := isolate(t), checkpointtest.Llama()
	checkpoint.Shards = 2
	checkpoint.Texts["onnx/model.onnx"] = "not needed"
	repo := hubtest.Repo{Files: checkpoint.Files()}
	server.Put("a/b", repo)

	model := resolve(t, "a/b", models.Options{})
	if model.Name != "a/b" || model.SHA256 != hash(read(t, model.Path)) || slices.Contains(server.Downloads(), "onnx/model.onnx") {
		t.Errorf("got %+v after downloading %q", model, server.Downloads())
	}
	delete(checkpoint.Texts, "onnx/model.onnx")
	warm := models.Options{Exact: true, Progress: func(step string, _, _ int64) { t.Errorf("a warm cache needed %s", step) }}
	for _, name := range []string{"a/b", "a/b@" + repo.Commit(), checkpoint.Write(t)} {
		if got := resolve(t, name, warm); got.Path != model.Path || got.SHA256 != model.SHA256 {
			t.Errorf("got %+v, want %+v", got, model)
		}
	}
	t.Setenv("HF_HUB_OFFLINE", "1")
	resolve(t, "a/b", warm)
}

func TestUnknownArchitectureCostsNoWeights(t *testing.T) {
	server := isolate(t)
	server.Put("a/b", hubtest.Repo{Files: checkpointtest.Llama().Set("config.json", `"model_type": "mamba"`).Files()})
	wantBadInput(t, "a/b", models.Options{}, "mamba")
	if slices.Contains(server.Downloads(), "model.safetensors") {
		t.Error("the weights were downloaded")
	}
}

func TestChangedWeightsAreConvertedAgain(t *testing.T) {
	isolate(t)
	checkpoint := checkpointtest.Llama()
	dir := checkpoint.Write(t)
	before := resolve(t, dir, models.Options{})
	checkpoint.Tensors["model.norm.weight"].Values[0]++
	if err := os.WriteFile(filepath.Join(dir, "model.safetensors"), checkpoint.Files()["model.safetensors"], 0o666); err != nil {
		t.Fatal(err)
	}
	if resolve(t, dir, models.Options{}).SHA256 == before.SHA256 {
		t.Error("the old weights were served")
	}
}

func TestDamagedConversionIsRedoneOnce(t *testing.T) {
	isolate(t)
	dir := checkpointtest.Llama().Write(t)
	model := resolve(t, dir, models.Options{})
	damaged := read(t, model.Path)
	damaged[len(damaged)-1] ^= 1
	if err := os.WriteFile(model.Path, damaged, 0o666); err != nil {
		t.Fatal(err)
	}
	var conversions atomic.Int32
	count := func(_ string, done, total int64) {
		if done == total {
			conversions.Add(1)
		}
	}
	var rivals sync.WaitGroup
	for range 3 {
		rivals.Go(func() {
			if got, err := models.Resolve(t.Context(), dir, models.Options{Progress: count}); got != model {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
	rivals.Wait()
	if conversions.Load() != 1 || hash(read(t, model.Path)) != model.SHA256 {
		t.Errorf("%d conversions, or the damage stayed", conversions.Load())
	}
}

func TestInterruptedConversionLeavesNoModel(t *testing.T) {
	isolate(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := models.Resolve(ctx, checkpointtest.Llama().Write(t), models.Options{Progress: func(string, int64, int64) { cancel() }})
	left, _ := filepath.Glob(filepath.Join(os.Getenv(cachedir.Variable), "models", "*"))
	if !errors.Is(err, context.Canceled) || len(left) != 1 {
		t.Errorf("got %v and the files %q, want only a lock", err, left)
	}
}

func TestWrongNamesAndFiles(t *testing.T) {
	isolate(t)
	files := checkpointtest.Llama().Files()
	files["model.safetensors"] = files["model.safetensors"][:5000]
	cut := checkpointtest.WriteFiles(t, files)
	sharded := checkpointtest.Llama()
	sharded.Shards = 2
	files = sharded.Files()
	delete(files, "model-00002-of-00002.safetensors")

	for name, want := range map[string]string{
		"":                                      "no model",
		"absent.gguf":                           "not a file, a folder or a hub name",
		"./absent/folder":                       "not a file, a folder or a hub name",
		`C:\absent`:                             "not a file, a folder or a hub name",
		"a/absent":                              "was not found",
		t.TempDir():                             "neither a checkpoint",
		cut:                                     "model.safetensors: the file is cut short",
		filepath.Join(cut, "model.safetensors"): "name its folder",
		filepath.Join(cut, "config.json"):       "config.json: not a GGUF file",
		checkpointtest.WriteFiles(t, files):     "model-00002-of-00002.safetensors",
	} {
		wantBadInput(t, name, models.Options{}, want)
	}
}
