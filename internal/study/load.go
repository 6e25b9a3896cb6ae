package study

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/internal/base/textfile"
	"github.com/fairprobe/fairprobe/internal/harness"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
)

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
	r := reader{files: harness.Files{Dir: filepath.Dir(path)}}
	if top.has("version") {
		version, _ := top["version"].number(31) // topLevel has checked it
		r.isVersion1 = version == 1
	}
	stem, _, _ := strings.Cut(filepath.Base(path), ".y")
	s := &Study{File: path, Out: filepath.Join(r.files.Dir, "runs", stem)}
	err = cmp.Or(get(top, "out", &s.Out, r.path), get(top, "files", &r.files.Inline, readFiles), setEncoding(top))
	if err != nil {
		return nil, err
	}
	if err := r.addRuns(s, top); err != nil {
		return nil, err
	}
	return s, s.moveTo(cmp.Or(out, s.Out))
}

// setEncoding applies the key encoding to the process, unless the command line has named one.
func setEncoding(top settings) error {
	if !top.has("encoding") || textfile.Encoding() != "" {
		return nil
	}
	label, err := top["encoding"].word()
	if err != nil {
		return err
	}
	return locate(top["encoding"].at, textfile.SetEncoding(label))
}

// A reader resolves what a study file refers to.
type reader struct {
	files harness.Files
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
	data := make([]*dataEntry, len(benchmarks))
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

func (r reader) run(model *modelEntry, data *dataEntry, s settings) (*Run, error) {
	spec := runner.Spec{Model: model.spec, Benchmark: data.benchmark, Source: data.source}
	for _, p := range data.primary {
		spec.Primary = append(spec.Primary, store.Cell{Metric: p.cell.Metric, Slice: maps.Collect(p.cell.Slice.All())})
	}
	var h harnessList
	var err error
	if s.has("harnesses", "grid") {
		h, err = r.harnesses(s)
	} else {
		spec.FitDefaults = !r.isVersion1
		h, err = r.defaultHarnesses(data)
	}
	if err != nil {
		return nil, err
	}
	spec.Harnesses, spec.Optional = h.recipes, len(h.recipes)-len(h.listedAt)
	spec.Capture, err = readCapture(s)
	return &Run{Spec: spec, Skipped: h.skipped, model: model, data: data, listedAt: h.listedAt}, err
}

// readCapture lets capture: false in an entry switch off the top level's sites and layers.
func readCapture(s settings) (runner.CaptureSpec, error) {
	isOn := s.has("sites", "layers")
	var sites []string
	var layers harness.Layers
	err := cmp.Or(
		get(s, "sites", &sites, readSites),
		get(s, "layers", &layers, readLayers),
		get(s, "capture", &isOn, pair.truth))
	if err != nil || !isOn {
		return runner.CaptureSpec{}, err
	}
	return runner.NewCapture(sites, layers)
}

func readSites(p pair) (sites []string, err error) {
	words, err := p.words()
	for _, word := range words {
		if _, err := runner.NewCapture([]string{word.text}, nil); err != nil {
			return nil, locate(word.at, err)
		}
		sites = append(sites, word.text)
	}
	return sites, err
}

func readLayers(p pair) (layers harness.Layers, err error) {
	words, err := p.words()
	for _, word := range words {
		if err := layers.Set(word.text); err != nil {
			return nil, locate(word.at, err)
		}
	}
	return layers, err
}

// moveTo names each run's folder after its own entries alone, so that adding a model
// or a benchmark to several others moves none of them.
func (s *Study) moveTo(out string) error {
	s.Out = out
	if len(s.Runs) == 1 {
		s.Runs[0].Out = s.Out
		return nil
	}
	byFolder := map[string]*Run{}
	for _, run := range s.Runs {
		run.Out = filepath.Join(s.Out, run.data.label+"-"+run.model.label)
		folder := strings.ToLower(run.Out) // some file systems ignore case
		if other := byFolder[folder]; other != nil {
			at, otherAt := run.model.at, other.model.at
			if run.model == other.model {
				at, otherAt = run.data.at, other.data.at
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
	return r.files.Locate(path), err
}

// locate puts a line of the study file before an error, which may be nil. Flags have no line.
func locate(at records.Pos, err error) error {
	if err == nil || at.File == "" {
		return err
	}
	return at.Errorf("%v", err)
}

var sha256Digits = regexp.MustCompile(`^[0-9a-f]{16,64}$`)

// A pin is the hash, or the start of the hash, that something should have.
type pin term

func readPin(p pair) (pin, error) {
	hash, err := p.word()
	hash = strings.ToLower(hash)
	if err == nil && !sha256Digits.MatchString(hash) {
		err = p.at.Errorf("%s: want 16 to 64 hexadecimal digits", p.key)
	}
	return pin{p.at, hash}, err
}

func (p pin) holds(hash string) bool { return strings.HasPrefix(hash, p.text) }
