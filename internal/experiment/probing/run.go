package probing

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/runner"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/probe"
)

// FromRun probes each chosen target under each chosen harness. A probe that the
// data cannot support is not an error: its result says why it was skipped.
func FromRun(ctx context.Context, src Source, opts Options) (*Results, error) {
	jobs, err := prepare(ctx, &src, opts)
	if err != nil {
		return nil, err
	}
	return runJobs(ctx, jobs, src.Benchmark.Describe().Cluster, opts)
}

// prepare reads the run once, for the rows of every probe.
func prepare(ctx context.Context, src *Source, opts Options) ([]job, error) {
	selections, err := newSelections(src, opts)
	if err != nil {
		return nil, err
	}
	layers, _ := src.States.Shape()
	if len(layers) == 0 {
		return nil, usererr.Errorf("the run has no hidden states: repeat `fairprobe run` with --capture")
	}
	if layers, err = chooseLayers(opts.Layers, layers); err != nil {
		return nil, err
	}
	seen := task.Seen{}
	for group, err := range src.Groups {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		for i, item := range group.Items {
			seen.Add(item.Slices)
			for _, s := range selections {
				s.add(&group, i)
			}
		}
		for _, s := range selections {
			s.tallyGroup(&group)
		}
	}
	if err := opts.Where.Check(seen); err != nil {
		return nil, err
	}

	jobs := make([]job, len(selections))
	for i, s := range selections {
		if jobs[i], err = s.job(layers, opts); err != nil {
			return nil, err
		}
	}
	return jobs, nil
}

func chooseLayers(wanted, held []int) ([]int, error) {
	for _, layer := range wanted {
		if !slices.Contains(held, layer) {
			return nil, usererr.Errorf("there are no states of layer %d, only of %s", layer, runner.FormatLayers(held))
		}
	}
	if len(wanted) == 0 {
		return held, nil
	}
	return slices.Compact(slices.Sorted(slices.Values(wanted))), nil
}

// job finds the states of s's rows, and gives them to a probe.
func (s *selection) job(layers []int, opts Options) (job, error) {
	labelled := len(s.rows)
	if err := s.findStates(); err != nil {
		return job{}, err
	}
	j := job{Probe: Probe{Harness: s.name(), Target: s.target.name, Where: s.where.Terms(), Site: s.src.Site}, from: s}
	if s.partner != task.None {
		j.Against = s.src.Harnesses[s.partner]
	}
	whyNot := s.obstacle(labelled)
	if whyNot == "" {
		j.Invalid, whyNot = s.invalid()
	}
	form := opts.formAt(j.Site)
	if whyNot == "" {
		s.dropUnreadable()
		whyNot = s.src.whyNotForm(form, s.target, s.rows, layers)
	}
	if whyNot != "" {
		j.Result = *probe.Skip(whyNot)
		return j, nil
	}

	j.LeftOut = s.countLeftOut()
	s.explain(&j.Probe)
	if note := joinClusters(s.rows, s.desc.Cluster); note != "" {
		j.Notes = append(j.Notes, note)
	}
	j.data = s.src.data(s.target, s.rows, layers, form)
	for _, r := range s.rows {
		j.clusters = append(j.clusters, r.cluster)
	}
	return j, nil
}

// obstacle says why the states cannot know s's target, or returns "". It takes
// the number of rows that had a label, with or without a state.
func (s *selection) obstacle(labelled int) string {
	differs := func(r row) bool { return r.state != s.rows[0].state }
	switch {
	case s.unfit() != "":
		return s.unfit()
	case s.answered > 0 && !s.asked:
		return "no hidden states: these answers were not made by a model in this run"
	case labelled > 0 && len(s.rows) == 0 && s.src.Site == store.SiteCandidates:
		return "no item has the states of exactly two candidates"
	case labelled > 0 && len(s.rows) == 0:
		return "no hidden states: repeat this harness's run with --capture"
	case s.answered > 1 && len(s.rows) > 1 && !slices.ContainsFunc(s.rows, differs):
		return "every item has the same state, since its first prompt holds nothing of the item: probe a harness such as letter"
	case s.isUnlisted():
		return "the prompt does not list the options, so the activations cannot know the number or the place of the one chosen"
	}
	return ""
}

// data takes the form that the user asked for, or "".
func (src *Source) data(t target, rows []row, layers []int, form string) probe.Data {
	data := probe.Data{Layers: layers, Load: src.loader(rows), Forms: src.forms(t, rows, layers, form)}
	for _, r := range rows {
		data.Labels = append(data.Labels, r.label)
		data.Groups = append(data.Groups, r.group)
		data.Items = append(data.Items, r.id)
		data.Metadata = append(data.Metadata, r.cues)
	}
	return data
}

// loader reads rows' states into one matrix, which each call overwrites.
func (src *Source) loader(rows []row) func(int) (*mat.Dense, error) {
	if src.Site == store.SiteCandidates {
		return src.candidateLoader(rows)
	}
	_, width := src.States.Shape()
	states := make([]int, len(rows))
	for i, r := range rows {
		states[i] = r.state
	}
	return func(layer int) (*mat.Dense, error) {
		narrow, err := src.States.Read(layer, states)
		if err != nil {
			return nil, err
		}
		x := src.buffer(len(rows), width)
		for i, v := range narrow {
			if src.layer[i] = float64(v); !usable(src.layer[i]) {
				return nil, src.unusable(rows[i/width], layer, v)
			}
		}
		return x, nil
	}
}

// buffer returns the memory of the one layer that is held at a time.
func (src *Source) buffer(rows, width int) *mat.Dense {
	src.layer = slices.Grow(src.layer[:0], rows*width)[:rows*width]
	return mat.NewDense(rows, width, src.layer)
}

// usable is false for NaN, and for a value that no model's state can hold.
func usable(v float64) bool { return math.Abs(v) <= math.MaxFloat32 }
