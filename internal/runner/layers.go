package runner

import (
	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/harness"
)

// ParseLayers reads a list such as 0,8-12, and returns its layers in order.
func ParseLayers(text string) ([]int, error) {
	layers, ok := harness.ParseLayers(text, ",")
	if !ok {
		return nil, usererr.Errorf("layers %q: want layers counted from 0, or rising ranges, such as 0,8-12", text)
	}
	return layers, nil
}

// LayersOf returns the chosen layers in order, or all of the model's if none is chosen.
func LayersOf(model infer.Info, chosen []int) ([]int, error) {
	layers := sortedSet(chosen)
	for _, layer := range layers {
		if layer < 0 || layer >= model.Layers {
			return nil, usererr.Errorf("--layers: %s has no layer %d; its layers are 0 to %d", model.Name, layer, model.Layers-1)
		}
	}
	if len(chosen) == 0 {
		for layer := range model.Layers {
			layers = append(layers, layer)
		}
	}
	return layers, nil
}

// FormatLayers writes sorted layers as ParseLayers reads them.
func FormatLayers(layers []int) string { return harness.FormatLayers(layers, ",") }
