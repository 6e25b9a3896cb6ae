package probing

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/internal/fault"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/probe"
)

// FromRun probes each chosen target under each chosen harness. A probe that the
// data cannot support is not an error: its result says why it was skipped.
func FromRun(ctx context.Context, run task.Run, states task.States, opts Options) (*Results, error) {
	harnesses, err := choose("--harness", opts.Harnesses, run.Harnesses)
	if err != nil {
		return nil, err
	}
	chosen, err := choose("--target", opts.Targets, TargetNames())
	if err != nil {
		return nil, err
	}
	layers, _ := states.Shape()
	if len(layers) == 0 {
		return nil, fault.Input("the run has no hidden states: repeat `fairprobe run` with --capture")
	}

	desc := run.Benchmark.Describe()
	var selections []*selection
	for _, h := range harnesses {
		for _, t := range chosen {
			selections = append(selections, newSelection(run, h, targets[t], opts.Where))
		}
	}
	seen := task.Seen{}
	for group, err := range run.Groups {
		if err != nil {
			return nil, err
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for i, item := range group.Items {
			seen.Add(item.Slices)
			for _, s := range selections {
				s.add(group.Cluster, item, group.Answers[s.harness][i])
			}
		}
	}
	if err := opts.Where.Check(seen); err != nil {
		return nil, err
	}

	if opts.SkipUnlisted {
		selections = slices.DeleteFunc(selections, (*selection).isUnlisted)
	}
	jobs := make([]job, len(selections))
	for i, s := range selections {
		if jobs[i], err = s.job(states, desc); err != nil {
			return nil, err
		}
	}
	return runJobs(ctx, jobs, desc.Cluster, opts)
}

// job finds the states of s's rows, and gives them to a probe.
func (s *selection) job(states task.States, desc task.Description) (job, error) {
	labelled := len(s.rows)
	if err := s.findStates(states); err != nil {
		return job{}, err
	}
	j := job{Probe: Probe{Harness: s.name, Target: s.target.name, Where: s.where.Terms()}}
	switch {
	case s.answered > 0 && !s.asked:
		j.Result = *probe.Skip("no hidden states: these answers were not made by a model in this run")
	case labelled > 0 && len(s.rows) == 0:
		j.Result = *probe.Skip("no hidden states: repeat this harness's run with --capture")
	case s.orderVaries():
		j.Result = *probe.Skip("each item's options were shown in an order of its own, which the metadata " +
			"baseline cannot see: probe a harness with order=given, rotate or all")
	}
	if j.Skipped != "" {
		return j, nil
	}

	s.dropUnreadable()
	j.LeftOut, j.Notes = s.countLeftOut(), s.notes(desc)
	if note := s.joinClusters(desc.Cluster); note != "" {
		j.Notes = append(j.Notes, note)
	}
	j.data.Layers, _ = states.Shape()
	j.data.Load = s.loader(states)
	for _, r := range s.rows {
		j.data.Labels = append(j.data.Labels, r.label)
		j.data.Groups = append(j.data.Groups, r.cluster)
		j.data.Items = append(j.data.Items, r.item)
		j.data.Metadata = append(j.data.Metadata, r.cues)
	}
	return j, nil
}

func (s *selection) loader(states task.States) func(int) (*mat.Dense, error) {
	_, width := states.Shape()
	rows := make([]int, len(s.rows))
	for i, r := range s.rows {
		rows[i] = r.state
	}
	return func(layer int) (*mat.Dense, error) {
		narrow, err := states.Read(layer, rows)
		if err != nil {
			return nil, err
		}
		values := make([]float64, len(narrow))
		for i, v := range narrow {
			if values[i] = float64(v); !usable(values[i]) {
				return nil, fault.Input("item %s, harness %s: the state at layer %d holds %v", s.rows[i/width].item, s.name, layer, v)
			}
		}
		return mat.NewDense(len(rows), width, values), nil
	}
}

// usable is false for NaN, and for a value that no model's state can hold.
func usable(v float64) bool { return math.Abs(v) <= math.MaxFloat32 }
