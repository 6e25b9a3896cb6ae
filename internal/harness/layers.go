package harness

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// Layers is a sorted set of a model's layers, counted from 0. It is a flag's value too.
type Layers []int

// Set adds a list such as 0,8-12, so that a repeated flag gathers its values.
func (l *Layers) Set(text string) error {
	layers, ok := parseLayers(text, ",")
	if !ok {
		return usererr.Errorf("layers %q: want layers counted from 0, or rising ranges, such as 0,8-12", text)
	}
	*l = slices.Compact(slices.Sorted(slices.Values(slices.Concat(*l, layers))))
	return nil
}

// String writes the layers as Set reads them.
func (l Layers) String() string { return l.format(",") }

// Type names the value in a command's help.
func (Layers) Type() string { return "string" }

// Resolve returns the layers in order, or all of the model's if there are none.
func (l Layers) Resolve(model infer.Info) (Layers, error) {
	layers := slices.Compact(slices.Sorted(slices.Values(l)))
	for _, layer := range layers {
		if layer < 0 || layer >= model.Layers {
			return nil, usererr.Errorf("%s has no layer %d; its layers are 0 to %d", model.Name, layer, model.Layers-1)
		}
	}
	if len(l) == 0 {
		for layer := range model.Layers {
			layers = append(layers, layer)
		}
	}
	return layers, nil
}

// betweenLayers separates the layers of the factor layer, where a comma would end the factor.
const betweenLayers = "+"

var errBadLayers = errors.New("want a layer counted from 0, a range such as 8-12, or several such as 8+16")

func parseLayerFactor(value string) (string, error) {
	if value == none {
		return value, nil
	}
	layers, ok := parseLayers(value, betweenLayers)
	if !ok {
		return "", errBadLayers
	}
	return layers.format(betweenLayers), nil
}

func parseLayers(text, separator string) (layers Layers, ok bool) {
	const bits = 12 // no model has 4,096 layers
	for term := range strings.SplitSeq(text, separator) {
		from, to, isRange := strings.Cut(term, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.ParseUint(strings.TrimSpace(from), 10, bits)
		last, errLast := strconv.ParseUint(strings.TrimSpace(to), 10, bits)
		if errFirst != nil || errLast != nil || last < first {
			return nil, false
		}
		for layer := first; layer <= last; layer++ {
			layers = append(layers, int(layer))
		}
		slices.Sort(layers)
		layers = slices.Compact(layers)
	}
	return layers, true
}

func (l Layers) format(separator string) string {
	var terms []string
	for len(l) > 0 {
		n := 1
		for n < len(l) && l[n] == l[0]+n {
			n++
		}
		term := strconv.Itoa(l[0])
		if n > 1 {
			term += "-" + strconv.Itoa(l[n-1])
		}
		terms, l = append(terms, term), l[n:]
	}
	return strings.Join(terms, separator)
}
