package study

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/hub"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/base/records"
)

// A modelEntry is one of a study's models.
type modelEntry struct {
	spec    backend.Spec
	at      records.Pos
	label   string
	weights pin
}

func (r reader) model(s settings) (*modelEntry, error) {
	m := &modelEntry{at: s["name"].at}
	err := cmp.Or(
		get(s, "name", &m.spec.Name, r.modelName),
		get(s, "exact", &m.spec.Exact, pair.truth),
		get(s, "quantize", &m.spec.Quantize, readQuantize),
		get(s, "adapter", &m.spec.Adapter, r.adapterName),
		get(s, "weights_sha256", &m.weights, readPin),
		get(s, "label", &m.label, readLabel))
	if err != nil {
		return nil, err
	}
	m.label = cmp.Or(m.label, defaultLabel(m.spec))
	return m, locate(cmp.Or(s["quantize"].at, m.at), m.spec.Check())
}

func readQuantize(p pair) (string, error) {
	quantize, err := p.word()
	return strings.ToUpper(quantize), err
}

func (r reader) modelName(p pair) (backend.Name, error) {
	text, err := p.word()
	if err != nil {
		return backend.Name{}, err
	}
	name, err := backend.ParseName(text)
	if err != nil || name.IsServed() {
		return name, locate(p.at, err)
	}
	text, err = r.pathOrHubName("model", p)
	if err != nil {
		return name, err
	}
	return backend.ParseName(text)
}

func (r reader) adapterName(p pair) (string, error) { return r.pathOrHubName("adapter", p) }

// pathOrHubName takes a name for a path if one exists beside the file, and refuses
// a name that could only have been a path.
func (r reader) pathOrHubName(noun string, p pair) (string, error) {
	name, err := p.word()
	if err != nil {
		return "", err
	}
	path := r.files.Locate(name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	repo := name[:strings.IndexAny(name+":", ":@")]
	if !hub.ValidName(repo) || strings.HasSuffix(name, ".gguf") {
		return "", p.at.Errorf("the %s %q is not a hub name (owner/repo), and %s does not exist", noun, name, path)
	}
	return name, nil
}

func defaultLabel(m backend.Spec) string {
	label := m.Name.Short()
	if m.Adapter != "" {
		label += "-" + strings.TrimSuffix(filepath.Base(m.Adapter), ".gguf")
	}
	label = strings.Trim(unfitForLabel.ReplaceAllString(label, "-"), "-.")
	switch {
	case m.Exact:
		return label + "-exact"
	case m.Quantize != "":
		return label + "-" + m.Quantize
	}
	return label
}

// warnOfOtherWeights says if the loaded weights are not those that the study names.
func (m *modelEntry) warnOfOtherWeights(loaded infer.Info, p progress.Reporter) {
	switch {
	case m.weights.holds(loaded.Weights):
	case loaded.Weights == "":
		p.Notef("Warning: %s: the backend of %s gives no hash, so these may be other weights than the study's.",
			m.weights.at, loaded.Name)
	default:
		p.Notef("Warning: %s: the study names weights with SHA-256 %.16s, and %s has other weights (%.16s). "+
			"This is not an exact repeat.", m.weights.at, m.weights.text, loaded.Name, loaded.Weights)
	}
}

// Portable is being replaced by backend.Portable.
func Portable(model string) string { return backend.Portable(model) }
