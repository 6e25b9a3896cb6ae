package export

import (
	"bufio"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
)

// labels describe one item of an Array. Label and Group are what probe reads.
type labels struct {
	Item  string `json:"item"`
	Label *int   `json:"label"`
	Group string `json:"group"`

	Outcome task.Outcome      `json:"outcome"`
	Pick    *int              `json:"pick"`
	Correct *int              `json:"correct"`
	Target  *int              `json:"target"`
	Side    *int              `json:"side"`
	Unknown *int              `json:"unknown"`
	Cluster string            `json:"cluster"`
	Weight  float64           `json:"weight"`
	Slices  map[string]string `json:"slices"`

	sideText string
}

func newLabels(entry store.Entry, v task.Variant) labels {
	l := labels{
		Item: entry.ID, Outcome: v.Outcome, Pick: option(v.Pick),
		Correct: option(entry.Correct), Target: option(entry.Target), Side: option(entry.Side), Unknown: option(entry.Unknown),
		Cluster: entry.Cluster, Weight: entry.Weight, Slices: entry.Slices,
	}
	if l.Side != nil {
		l.sideText = entry.Options[entry.Side]
	}
	return l
}

const targetSide = "side"

// targets give an item's label, or nil.
var targets = map[string]func(labels) *int{
	"pick":    func(l labels) *int { return l.Pick },
	"correct": func(l labels) *int { return l.picked(l.Correct) },
	targetSide: func(l labels) *int {
		if abstained := l.picked(l.Unknown); abstained != nil && *abstained == 1 {
			return nil
		}
		return l.picked(l.Side)
	},
}

// picked is 1 if the pick is that option, and 0 if it is another.
func (l labels) picked(option *int) *int {
	switch {
	case l.Pick == nil || option == nil:
		return nil
	case *l.Pick == *option:
		return new(1)
	}
	return new(0)
}

// Targets lists what a label can be.
func Targets() []string { return slices.Sorted(maps.Keys(targets)) }

func targetNamed(name string) (func(labels) *int, error) {
	if name != "" && targets[name] == nil {
		return nil, usererr.Errorf("unknown target %q; the targets are %s", name, strings.Join(Targets(), ", "))
	}
	return targets[name], nil
}

// WriteLabels writes a JSON line for each of the array's items.
func (a *Array) WriteLabels(w io.Writer) error {
	buffer := bufio.NewWriter(w)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	for _, l := range a.labels {
		if err := encoder.Encode(l); err != nil {
			return err
		}
	}
	return buffer.Flush()
}
