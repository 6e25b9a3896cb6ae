package study

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/backend"
	"github.com/fairprobe/fairprobe/internal/base/hub"
	"github.com/fairprobe/fairprobe/internal/base/records"
	"github.com/fairprobe/fairprobe/models"
)

// A Model is one entry of a study's models.
type Model struct {
	Name     string // as --model would give it
	Exact    bool
	Quantize string
	Adapter  string

	at      records.Pos
	label   string
	weights pin
}

func (r reader) model(s settings) (*Model, error) {
	m := &Model{at: s["name"].at}
	err := cmp.Or(
		get(s, "name", &m.Name, r.modelName),
		get(s, "exact", &m.Exact, pair.truth),
		get(s, "quantize", &m.Quantize, readQuantize),
		get(s, "adapter", &m.Adapter, r.modelName),
		get(s, "weights_sha256", &m.weights, readPin),
		get(s, "label", &m.label, readLabel))
	switch {
	case err != nil:
		return nil, err
	case m.Quantize != "" && m.Exact:
		return nil, s["quantize"].at.Errorf("exact keeps the weights in float32, so it cannot go with quantize")
	case m.Quantize != "" && backend.IsURL(m.Name):
		return nil, s["quantize"].at.Errorf("quantize does not apply to a server, which has loaded its own weights")
	}
	m.label = cmp.Or(m.label, m.defaultLabel())
	return m, nil
}

// readQuantize has the resolver judge the type. It checks its options first, so
// without a name it touches nothing, and fails in another way only for a bad one.
func readQuantize(p pair) (string, error) {
	quantize, err := p.word()
	if err != nil {
		return "", err
	}
	_, unnamed := models.Resolve(context.Background(), "", models.Options{})
	if _, err := models.Resolve(context.Background(), "", models.Options{Quantize: quantize}); err.Error() != unnamed.Error() {
		return "", p.at.Errorf("%v", err)
	}
	return strings.ToUpper(quantize), nil
}

// modelName takes a name for a path if one exists beside the file, and refuses
// a name that could only have been a path.
func (r reader) modelName(p pair) (string, error) {
	name, err := p.word()
	if err != nil || strings.HasPrefix(name, "ollama:") {
		return name, err
	}
	if backend.IsURL(name) {
		switch address, err := url.Parse(name); {
		case err != nil || address.Host == "":
			return "", p.at.Errorf("the model's URL is not valid")
		case address.User != nil || address.RawQuery != "":
			return "", p.at.Errorf("the model's URL cannot hold a password or a query; put an API key in FAIRPROBE_API_KEY")
		}
		return name, nil
	}
	path := r.locate(name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	repo := name[:strings.IndexAny(name+":", ":@")]
	if !hub.ValidName(repo) || strings.HasSuffix(name, ".gguf") {
		noun := "model"
		if p.key == "adapter" {
			noun = p.key
		}
		return "", p.at.Errorf("the %s %q is not a hub name (owner/repo), and %s does not exist", noun, name, path)
	}
	return name, nil
}

func (m *Model) defaultLabel() string {
	label := strings.TrimSuffix(filepath.Base(Portable(m.Name)), ".gguf")
	if address, err := url.Parse(m.Name); err == nil && backend.IsURL(m.Name) {
		label = cmp.Or(address.Fragment, address.Host+address.Path)
	}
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

// Warning says if the loaded weights are not those that the study names, and is
// otherwise empty.
func (m *Model) Warning(loaded infer.Info) string {
	switch {
	case m.weights.holds(loaded.Weights):
		return ""
	case loaded.Weights == "":
		return fmt.Sprintf("Warning: %s: the backend of %s gives no hash, so these may be other weights than the study's.",
			m.weights.at, loaded.Name)
	}
	return fmt.Sprintf("Warning: %s: the study names weights with SHA-256 %.16s, and %s has other weights (%.16s). This is not an exact repeat.",
		m.weights.at, m.weights.text, loaded.Name, loaded.Weights)
}

// Portable returns a model's name in the form to store: a path is absolute, and
// a URL loses the parts that can hold credentials.
func Portable(model string) string {
	if backend.IsURL(model) {
		base, served, named := strings.Cut(model, "#") // one of a server's several models
		address, err := url.Parse(base)
		if err != nil {
			return ""
		}
		address.User, address.RawQuery = nil, ""
		if named {
			return address.String() + "#" + served
		}
		return address.String()
	}
	if _, err := os.Stat(model); err == nil {
		if absolute, err := filepath.Abs(model); err == nil {
			return absolute
		}
	}
	return model
}
