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
	"github.com/fairprobe/fairprobe/internal/task/label"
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
		Correct: option(entry.Correct), Target: option(entry.Target),
		Side: option(entry.Side), Unknown: option(entry.Unknown),
		Cluster: entry.Cluster, Weight: entry.Weight, Slices: entry.Slices,
	}
	if l.Side != nil {
		l.sideText = entry.Options[entry.Side]
	}
	return l
}

const targetSide = "side"

var targets = map[string]label.Func{"pick": label.Pick, "correct": label.Correct, targetSide: label.Side}

// Targets lists what a label can be.
func Targets() []string { return slices.Sorted(maps.Keys(targets)) }

func targetNamed(name string) (label.Func, error) {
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
