// Package probing turns a run, or a user's own arrays, into the labelled states
// that package probe cross-validates, and says what a reader must know about
// each result.
package probing

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/probe"
)

// Options say what to probe. The zero value is every target under every harness.
type Options struct {
	Targets   []string
	Harnesses []string
	// Where, unless empty, selects the items in place of each target's default.
	Where task.Where
	Seed  uint64
	// SkipUnlisted omits the probes of an option's number under harnesses whose
	// prompts list no options.
	SkipUnlisted bool
	// Progress, if not nil, is told how many layers of all probes are done.
	Progress func(done, total int)
}

// Results is the output of `fairprobe probe --json`.
type Results struct {
	Probes []Probe `json:"probes"`
	// Cluster is what a group is called: "template", "scenario".
	Cluster string `json:"cluster"`
	Seed    uint64 `json:"seed"`
}

// A Probe is the result for one target under one harness.
type Probe struct {
	Harness string `json:"harness"`
	Target  string `json:"target"`
	// Where holds the KEY=VALUE terms that selected the items.
	Where []string `json:"where,omitempty"`
	probe.Result
	// LeftOut counts the selected items that were not used. Each key completes
	// the sentence "12 items …".
	LeftOut map[string]int `json:"left_out,omitempty"`
	// Notes are sentences on how to read the result.
	Notes []string `json:"notes,omitempty"`
}

// A job is a Probe that awaits its result, unless it is already skipped.
type job struct {
	Probe
	data probe.Data
}

func runJobs(ctx context.Context, jobs []job, cluster string, opts Options) (*Results, error) {
	done, total := 0, 0
	for _, j := range jobs {
		total += len(j.data.Layers)
	}
	progress := func(done int) {
		if opts.Progress != nil {
			opts.Progress(done, total)
		}
	}

	results := &Results{Probes: []Probe{}, Cluster: cluster, Seed: opts.Seed}
	for _, j := range jobs {
		if j.Skipped == "" {
			load, loaded := j.data.Load, 0
			j.data.Load = func(layer int) (*mat.Dense, error) {
				progress(done + loaded)
				loaded++
				return load(layer)
			}
			result, err := probe.CrossValidate(ctx, j.data, probe.Options{Seed: opts.Seed})
			if err != nil {
				return nil, err
			}
			j.Result, j.Notes = *result, append(j.Notes, rareLabelNotes(result)...)
			done += len(j.data.Layers)
			progress(done)
		}
		results.Probes = append(results.Probes, j.Probe)
	}
	return results, nil
}
