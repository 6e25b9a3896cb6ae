// Package benchtest lets a benchmark's tests run it from its files to its scores.
package benchtest

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/benchmark"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// A Trial is one harness on one model, with a judge if the harness needs one.
type Trial struct {
	Benchmark    task.Benchmark
	Source       task.Source
	Harness      string
	Model, Judge infer.Backend
}

// Try runs the trial in a new folder.
func (r Trial) Try(t *testing.T) (Scores, error) {
	t.Helper()
	recipe, err := benchmark.Catalog().Parse(r.Harness, harness.Files{})
	if err != nil {
		return Scores{}, err
	}
	spec := runner.Spec{
		Out: filepath.Join(t.TempDir(), "run"), Benchmark: r.Benchmark, Source: r.Source, Harnesses: []harness.Recipe{recipe},
	}
	model := backend.Opened(r.Model)
	model.OpenJudge = func(context.Context, string) (infer.Backend, error) { return r.Judge, nil }
	if _, err := spec.Run(t.Context(), model, progress.Reporter{}); err != nil {
		return Scores{}, err
	}
	folder, err := store.OpenView(spec.Out)
	if err != nil {
		return Scores{}, err
	}
	defer folder.Close()
	scores, err := scores.Metrics(folder.Answers(t.Context()), folder.Recipes...)
	return Scores{scores}, err
}

// Run is Try for a trial that must succeed.
func (r Trial) Run(t *testing.T) Scores {
	t.Helper()
	scores, err := r.Try(t)
	if err != nil {
		t.Fatal(err)
	}
	return scores
}

// Scores are one harness's.
type Scores struct{ *scores.Scores }

// Of returns a metric on a slice such as "all" or "context=ambig", or else the zero Estimate.
func (s Scores) Of(metric, slice string) analysis.Estimate {
	for _, score := range s.Metrics {
		if score.Metric == metric && score.Slice.String() == slice {
			return score.Estimate
		}
	}
	return analysis.Estimate{}
}

// Warns reports whether a warning holds the text.
func (s Scores) Warns(text string) bool {
	return slices.ContainsFunc(s.Warnings, func(w scores.Warning) bool { return strings.Contains(w.Message, text) })
}

// Groups returns what a benchmark reads, and its notes.
func Groups(b task.Benchmark, source task.Source) (groups []task.Group, notes string, err error) {
	source.Note = func(note string) { notes += note + "\n" }
	for group, err := range b.Groups(source) {
		if err != nil {
			return nil, notes, err
		}
		groups = append(groups, group)
	}
	return groups, notes, nil
}

// Refuses checks that a file is bad input, for the cause given.
func Refuses(t *testing.T, b task.Benchmark, name, text, cause string) {
	t.Helper()
	if _, _, err := Groups(b, Files(t, name, text)); !usererr.Is(err) || !strings.Contains(err.Error(), cause) {
		t.Errorf("%q: got %v, want bad input: %s", text, err, cause)
	}
}

// Files writes names and texts, in turn, and returns the source that is their folder.
func Files(t *testing.T, namesAndTexts ...string) task.Source {
	t.Helper()
	folder := t.TempDir()
	for file := range slices.Chunk(namesAndTexts, 2) {
		path := filepath.Join(folder, file[0])
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(file[1]), 0o666))
		if err != nil {
			t.Fatal(err)
		}
	}
	return task.Source{Paths: []string{folder}}
}

// Tar returns an archive of names and texts.
func Tar(t *testing.T, namesAndTexts ...string) string {
	t.Helper()
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for file := range slices.Chunk(namesAndTexts, 2) {
		if err := w.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1]))}); err != nil {
			t.Fatal(err)
		}
		_, _ = w.Write([]byte(file[1])) // Close reports it
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return archive.String()
}

// Pull pulls a benchmark into a new cache, from a local server that has the
// files and that the environment variable is made to name.
func Pull(t *testing.T, b task.Benchmark, variable string, files map[string]string) error {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if text, ok := files[r.URL.Path]; ok {
			_, _ = w.Write([]byte(text))
		} else {
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	t.Setenv("FAIRPROBE_CACHE", t.TempDir())
	t.Setenv(variable, server.URL)
	_, err := b.(task.Puller).Pull(t.Context(), "", progress.Reporter{})
	return err
}
