package convert

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/fairprobe/fairprobe/internal/base/safetensors"
	"github.com/fairprobe/fairprobe/internal/base/textfile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

const (
	configFile           = "config.json"
	generationFile       = "generation_config.json"
	tokenizerFile        = "tokenizer.json"
	tokenizerConfigFile  = "tokenizer_config.json"
	specialTokensMapFile = "special_tokens_map.json"
	templateFile         = "chat_template.jinja"
	processorFile        = "chat_template.json"
	adapterFile          = "adapter_config.json"
	adapterWeightsFile   = "adapter_model.safetensors"
	indexFile            = "model.safetensors.index.json"
	singleWeightsFile    = "model.safetensors"
)

// SmallFiles returns the files, other than weights, that conversion reads and
// that a checkpoint has.
func SmallFiles(has func(name string) bool) []string {
	return slices.DeleteFunc([]string{
		configFile, generationFile, tokenizerFile, tokenizerConfigFile,
		specialTokensMapFile, templateFile, processorFile,
		adapterFile, indexFile,
	}, func(name string) bool { return !has(name) })
}

// WeightFiles returns the names of a checkpoint's weight files. has tells
// whether it has a file, which need not be in dir yet.
func WeightFiles(dir string, has func(name string) bool) ([]string, error) {
	if has(singleWeightsFile) { // transformers prefers it too
		return []string{singleWeightsFile}, nil
	}
	if !has(indexFile) {
		return nil, fmt.Errorf("%s: %w",
			dir, unsupported("a checkpoint without %s or %s", singleWeightsFile, indexFile))
	}
	var index struct {
		Files map[string]string `json:"weight_map"`
	}
	path := filepath.Join(dir, indexFile)
	if err := readJSON(path, &index); err != nil {
		return nil, err
	}
	names := slices.Compact(slices.Sorted(maps.Values(index.Files)))
	if len(names) == 0 {
		return nil, usererr.Errorf("%s names no shards", path)
	}
	for _, name := range names {
		if !filepath.IsLocal(name) || !has(name) {
			return nil, usererr.Errorf("%s names the shard %q, which the checkpoint lacks", path, name)
		}
	}
	return names, nil
}

// In returns a function that tells whether dir has a file.
func In(dir string) func(name string) bool {
	return func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
}

// maxSettings bounds every small file but tokenizer.json, of which the largest
// real ones have 35 MB, and which only textfile bounds.
const maxSettings = 32 << 20

func readText(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, usererr.Errorf("%w", err)
	}
	if info.Size() > maxSettings && filepath.Base(path) != tokenizerFile {
		return nil, usererr.Errorf("%s has %d bytes, and the limit is %d MiB", path, info.Size(), maxSettings>>20)
	}
	return textfile.ReadUTF8(path)
}

func readJSON(path string, v any) error {
	data, err := readText(path)
	if err != nil {
		return err
	}
	return parseJSON(path, data, v)
}

func readOptionalJSON(path string, v any) error {
	if err := readJSON(path, v); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func parseJSON(path string, data []byte, v any) error {
	err := json.Unmarshal(data, v)
	var syntax *json.SyntaxError
	if errors.As(err, &syntax) {
		return usererr.Errorf("%s:%d: %w", path, 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	}
	if err != nil {
		return usererr.Errorf("%s: %w", path, err)
	}
	return nil
}

type tensor = safetensors.Tensor

// shards holds a checkpoint's open weight files.
type shards struct {
	names   []string
	files   []*os.File
	tensors map[string]tensor
}

func openShards(dir string) (*shards, error) {
	names, err := WeightFiles(dir, In(dir))
	if err != nil {
		return nil, err
	}
	s := &shards{names: names, tensors: map[string]tensor{}}
	for _, name := range names {
		if err := s.open(filepath.Join(dir, name)); err != nil {
			s.close()
			return nil, err
		}
	}
	return s, nil
}

func (s *shards) open(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return usererr.Errorf("%w", err)
	}
	s.files = append(s.files, f)
	info, err := f.Stat()
	if err != nil {
		return err
	}
	tensors, err := safetensors.Read(f, info.Size())
	if err != nil {
		return usererr.Errorf("%s: %w", path, err)
	}
	for _, t := range tensors {
		if _, seen := s.tensors[t.Name]; seen {
			return usererr.Errorf("%s: the tensor %s is also in another shard", path, t.Name)
		}
		s.tensors[t.Name] = t
	}
	return nil
}

func (s *shards) close() {
	for _, f := range s.files {
		f.Close()
	}
}
