package probing

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
)

// FromFiles probes states made elsewhere: a .npy array of items × width or
// items × layers × width, and a {"label": …, "group": …} line for each item.
func FromFiles(ctx context.Context, statesNPY, labelsJSONL string, opts Options) (*Results, error) {
	if len(opts.Targets)+len(opts.Harnesses)+len(opts.Where)+len(opts.Baselines)+len(opts.Form) > 0 {
		return nil, usererr.Errorf("--target, --harness, --where, --baseline and --form need a run, and do not apply to --states")
	}
	data, notes, err := readLabels(labelsJSONL)
	if err != nil {
		return nil, err
	}
	array, err := openNPY(statesNPY)
	if err != nil {
		return nil, err
	}
	defer array.file.Close()
	if array.items != len(data.Labels) {
		return nil, usererr.Errorf("%s has %d items, but %s has %d labels", statesNPY, array.items, labelsJSONL, len(data.Labels))
	}

	held := make([]int, array.layers)
	for layer := range held {
		held[layer] = layer
	}
	if data.Layers, err = chooseLayers(opts.Layers, held); err != nil {
		return nil, err
	}
	// Reading costs little beside fitting, so find a NaN or a repeated row before any of that.
	sketch := newSketch(array.items)
	for _, layer := range data.Layers {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		x, err := array.layer(layer)
		if err != nil {
			return nil, err
		}
		sketch.add(x)
	}
	states, named := sketch.states(), data.Groups
	groups, joined := JoinClusters(array.items, func(row int) (int, string) { return states[row], named[row] })
	if joined > 0 {
		notes = append(notes, fmt.Sprintf("Some groups have a row of states in common, and count as one, which leaves %d fewer.", joined))
	}
	data.Load, data.Groups = array.layer, groups
	j := job{Probe: Probe{Harness: filepath.Base(statesNPY), Target: "label", Notes: notes}, data: data, clusters: named}
	return runJobs(ctx, []job{j}, "group", opts)
}
