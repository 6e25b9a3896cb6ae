// Package study reads study files, which describe models × benchmarks ×
// harnesses, and writes the one that repeats a run. docs/studies.md describes
// the format.
package study

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
)

// A Study is a file's runs.
type Study struct {
	Out    string
	Models []*Model
	// Runs has every benchmark for the first model, then for the second, and so on.
	Runs []*Run
}

// A Run is one model on one benchmark.
type Run struct {
	Out       string
	Model     *Model
	Data      *Data
	Harnesses Harnesses
	// FitDefaults means that the file names no harness for this run.
	FitDefaults bool
	Capture     bool
	// Sites and Layers are as in a study.Job. They are empty unless Capture is set.
	Sites  []string
	Layers []int
}

// Load reads a study file and the files that its harnesses name. out, unless it
// is empty, replaces the file's own.
func Load(path, out string) (*Study, error) {
	root, err := readYAML(path)
	if err != nil {
		return nil, err
	}
	top, err := topLevel(root)
	if err != nil {
		return nil, err
	}
	for _, key := range []string{"model", "benchmark"} {
		if !top.has(key) {
			return nil, records.Pos{File: path}.Errorf("the study names no %s", key)
		}
	}
	r := reader{dir: filepath.Dir(path)}
	if top.has("version") {
		version, _ := top["version"].number(31) // topLevel has checked it
		r.isVersion1 = version == 1
	}
	stem, _, _ := strings.Cut(filepath.Base(path), ".y")
	s := &Study{Out: filepath.Join(r.dir, "runs", stem)}
	if err := cmp.Or(get(top, "out", &s.Out, r.path), get(top, "files", &r.files, readFiles)); err != nil {
		return nil, err
	}
	s.Out = cmp.Or(out, s.Out)
	if err := r.addRuns(s, top); err != nil {
		return nil, err
	}
	return s, s.nameFolders()
}

// A reader resolves what a study file refers to.
type reader struct {
	dir   string
	files map[string]string // texts that stand in for files
	// isVersion1 means that the file asks for the meanings of that format.
	isVersion1 bool
}

func (r reader) addRuns(s *Study, top settings) error {
	models, err := namedEntries(top["model"], "model", entryKeys, modelKeys, sharedKeys)
	if err != nil {
		return err
	}
	benchmarks, err := namedEntries(top["benchmark"], "benchmark", entryKeys, benchmarkKeys, sharedKeys)
	if err != nil {
		return err
	}
	// A default is checked even if every entry replaces it.
	if _, err := r.harnesses(top); err != nil {
		return err
	}
	data := make([]*Data, len(benchmarks))
	for i, entry := range benchmarks {
		if data[i], err = r.data(top.with(entry)); err != nil {
			return err
		}
	}
	for _, ofModel := range models {
		model, err := r.model(top.with(ofModel))
		if err != nil {
			return err
		}
		s.Models = append(s.Models, model)
		for i, ofBenchmark := range benchmarks {
			if ofModel.has("harnesses", "grid") && ofBenchmark.has("harnesses", "grid") {
				return model.at.Errorf("this model and the benchmark on line %d both choose harnesses; "+
					"keep one choice, or split the study in two", data[i].at.Line)
			}
			run, err := r.run(model, data[i], top.with(ofBenchmark).with(ofModel))
			if err != nil {
				return err
			}
			s.Runs = append(s.Runs, run)
		}
	}
	return nil
}

func (r reader) run(model *Model, data *Data, s settings) (_ *Run, err error) {
	run := &Run{Model: model, Data: data}
	if !s.has("harnesses", "grid") {
		run.FitDefaults = !r.isVersion1
		for _, name := range data.Benchmark.Describe().Harnesses {
			if err := run.Harnesses.list(r, term{data.at, name}); err != nil {
				return nil, err
			}
		}
	} else if run.Harnesses, err = r.harnesses(s); err != nil {
		return nil, err
	}
	return run, run.readCapture(s)
}

// nameFolders names each run after its own entries alone, so that adding a model
// or a benchmark to several others moves none of them.
func (s *Study) nameFolders() error {
	if len(s.Runs) == 1 {
		s.Runs[0].Out = s.Out
		return nil
	}
	byFolder := map[string]*Run{}
	for _, run := range s.Runs {
		run.Out = filepath.Join(s.Out, run.Data.label+"-"+run.Model.label)
		folder := strings.ToLower(run.Out) // some file systems ignore case
		if other := byFolder[folder]; other != nil {
			at, otherAt := run.Model.at, other.Model.at
			if run.Model == other.Model {
				at, otherAt = run.Data.at, other.Data.at
			}
			return at.Errorf("this entry and the one on line %d would share the folder %s; give one of them a label",
				otherAt.Line, run.Out)
		}
		byFolder[folder] = run
	}
	return nil
}

var unfitForLabel = regexp.MustCompile(`[^\pL\pN._-]+`)

func readLabel(p pair) (string, error) {
	label, err := p.word()
	if err == nil && (unfitForLabel.MatchString(label) || strings.Trim(label, ".") != label) {
		err = p.at.Errorf("the label %q names a folder: use letters and digits, with - _ or . between them", label)
	}
	return label, err
}

func (r reader) path(p pair) (string, error) {
	path, err := p.word()
	return r.locate(path), err
}

// locate resolves a path as written in the file.
func (r reader) locate(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.dir, path)
}

var sha256Digits = regexp.MustCompile(`^[0-9a-f]{16,64}$`)

// A pin is the hash, or the start of the hash, that something should have.
type pin term

func readPin(p pair) (pin, error) {
	hash, err := p.word()
	if hash = strings.ToLower(hash); err == nil && !sha256Digits.MatchString(hash) {
		err = p.at.Errorf("%s: want 16 to 64 hexadecimal digits", p.key)
	}
	return pin{p.at, hash}, err
}

func (p pin) holds(hash string) bool { return strings.HasPrefix(hash, p.text) }
