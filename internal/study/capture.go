package study

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
)

// readCapture lets capture: false in an entry switch off the top level's sites and layers.
func (r *Run) readCapture(s settings) error {
	r.Capture = s.has("sites", "layers")
	err := cmp.Or(get(s, "sites", &r.Sites, readSites), get(s, "layers", &r.Layers, readLayers), get(s, "capture", &r.Capture, pair.truth))
	if !r.Capture {
		r.Sites, r.Layers = nil, nil
	}
	return err
}

func readSites(p pair) (sites []string, err error) {
	words, err := p.words()
	for _, word := range words {
		if err := runner.CheckSites([]string{word.text}); err != nil {
			return nil, word.at.Errorf("%v", err)
		}
		if !slices.Contains(sites, word.text) {
			sites = append(sites, word.text)
		}
	}
	return sites, err
}

func readLayers(p pair) ([]int, error) {
	words, err := p.words()
	if err != nil {
		return nil, err
	}
	var terms []string
	for _, word := range words {
		terms = append(terms, word.text)
	}
	layers, err := runner.ParseLayers(strings.Join(terms, ","))
	if err != nil {
		return nil, p.at.Errorf("%v", err)
	}
	return layers, nil
}

func (d *document) capture(sites []string, layers []int) {
	if len(sites) == 0 {
		return
	}
	d.line("capture: true")
	if !slices.Equal(sites, []string{store.SiteLast}) {
		d.line("sites: [%s]", strings.Join(sites, ", "))
	}
	if len(layers) > 0 {
		d.line("layers: [%s]", strings.ReplaceAll(runner.FormatLayers(layers), ",", ", "))
	}
}
