package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/safefile"
	"github.com/fairprobe/fairprobe/internal/base/textfile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// Saved is one kind of result that an experiment keeps in a run's folder. T is
// encoded as a JSON object.
//
// One rule holds for all kinds. A result is saved with the run's Basis, and is
// loaded only while the run still has that basis. One that was saved without a
// basis counts as current. Saving is atomic, and replaces the result with the
// same key, a stale one or a damaged file.
type Saved[T any] struct {
	// File is relative to the run's folder. With a * in its last part, each
	// result has its own file, named by its key.
	File string
	// Key is nil if a run has only one such result. Otherwise, unless File has
	// a *, the file holds a list.
	Key func(*T) string
	// Check refuses a result that is incomplete.
	Check func(*T) error
}

// experiments holds the first part of each declared File, without its extension.
var experiments []string

// Declare reserves a result's names in every run folder: for "lens.json" those
// are lens.json, lens.lock and the subfolder lens. Call it for a package variable.
func Declare[T any](s Saved[T]) Saved[T] {
	experiments = append(experiments, s.stem())
	return s
}

func (s Saved[T]) stem() string {
	first, _, _ := strings.Cut(s.File, "/")
	return strings.TrimSuffix(first, ".json")
}

// IsReserved reports whether a name in a run's folder belongs to the run or to an experiment.
func IsReserved(name string) bool {
	name = strings.ToLower(name) // as some file systems compare names
	own := []string{lockFile, draftsFile, StudyFile, statesFolder}
	for _, suffix := range []string{"", "-journal", "-wal", "-shm"} {
		own = append(own, databaseFile+suffix)
	}
	for _, stem := range experiments {
		own = append(own, stem, stem+".json", stem+".lock")
	}
	return slices.Contains(own, name)
}

// A Basis identifies the items and the model that a result was computed from.
type Basis struct {
	Data    string `json:"data_sha256"`
	Weights string `json:"weights_sha256"`
	Adapter string `json:"adapter_sha256,omitempty"`
}

// Basis returns the run's items and model.
func (v *View) Basis() Basis {
	basis := Basis{Data: v.manifest.Data.Hash}
	if model := v.manifest.Model; model != nil {
		basis.Weights, basis.Adapter = model.Weights, model.Adapter
	}
	return basis
}

type withBasis struct {
	Basis *Basis `json:"basis"`
}

func (s Saved[T]) isList() bool { return s.Key != nil && !strings.Contains(s.File, "*") }

// Load returns the run's result, or nil if it has none.
func (s Saved[T]) Load(run *View) (*T, error) {
	all, err := s.LoadAll(run)
	if len(all) == 0 {
		return nil, err
	}
	return all[len(all)-1], err
}

// LoadAll returns the run's results. With an error for the damaged files, it
// still returns the results of the others.
func (s Saved[T]) LoadAll(run *View) (all []*T, err error) {
	// A pattern over the folder as a file system, since the folder's own name may hold a *.
	files, err := fs.Glob(os.DirFS(run.Dir), s.File)
	for _, file := range files {
		results, damage := s.read(run, file)
		all, err = append(all, results...), errors.Join(err, damage)
	}
	return all, err
}

func (s Saved[T]) read(run *View, file string) ([]*T, error) {
	file = filepath.Join(run.Dir, file)
	data, err := textfile.ReadUTF8(file)
	if err != nil {
		return nil, err
	}
	results, err := s.decode(data, run.Basis())
	if err != nil {
		return nil, usererr.Errorf("%s is damaged (%v); repeat the command that wrote it, or delete it", file, err)
	}
	return results, nil
}

func (s Saved[T]) decode(data []byte, basis Basis) ([]*T, error) {
	objects := []json.RawMessage{data}
	if s.isList() {
		objects = nil
		if err := json.Unmarshal(data, &objects); err != nil {
			return nil, err
		}
	}
	var current []*T
	for _, object := range objects {
		var saved withBasis
		result := new(T)
		if err := json.Unmarshal(object, result); err != nil {
			return nil, err
		}
		if err := errors.Join(json.Unmarshal(object, &saved), s.Check(result)); err != nil {
			return nil, err
		}
		if saved.Basis == nil || *saved.Basis == basis {
			current = append(current, result)
		}
	}
	return current, nil
}

// Save stores a result of the run.
func (s Saved[T]) Save(ctx context.Context, run *View, result *T) error {
	file := s.File
	if s.Key != nil {
		file = strings.Replace(file, "*", s.Key(result), 1)
	}
	results := []*T{result}
	if s.isList() {
		unlock, err := safefile.Lock(ctx, filepath.Join(run.Dir, s.stem()+".lock"), nil)
		if err != nil {
			return err
		}
		defer unlock()
		others, err := s.LoadAll(run)
		if err != nil && !usererr.Is(err) {
			return err
		}
		results = append(slices.DeleteFunc(others, func(old *T) bool { return s.Key(old) == s.Key(result) }), result)
	}
	data, err := s.encode(results, run.Basis())
	if err != nil {
		return fmt.Errorf("saving %s: %w", file, err)
	}
	return safefile.Write(filepath.Join(run.Dir, file), append(data, '\n'))
}

// encode adds the key "basis" to each result that lacks it.
func (s Saved[T]) encode(results []*T, basis Basis) ([]byte, error) {
	key, err := json.Marshal(withBasis{&basis})
	if err != nil {
		return nil, err
	}
	objects := make([]json.RawMessage, len(results))
	for i, result := range results {
		if objects[i], err = json.Marshal(result); err != nil {
			return nil, err
		}
		var own withBasis
		if err := json.Unmarshal(objects[i], &own); err != nil {
			return nil, err
		}
		if own.Basis == nil {
			objects[i] = slices.Concat(bytes.TrimSuffix(objects[i], []byte("}")), []byte(","), key[1:])
		}
	}
	if s.isList() {
		return json.Marshal(objects)
	}
	return json.Marshal(objects[0])
}
