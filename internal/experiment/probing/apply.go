package probing

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/experiment/probing/probefile"
	"github.com/fairprobe/fairprobe/internal/task/validity"
	"github.com/fairprobe/fairprobe/probe"
)

// Applications is the output of `fairprobe probe --apply --json`.
type Applications struct {
	Applied []Application   `json:"applied"`
	Target  string          `json:"target"`
	Site    string          `json:"site"`
	Layer   int             `json:"layer"`
	Form    string          `json:"form"`
	Model   probefile.Model `json:"probe_model"`
	// SameWeights is false if the probe was trained on other weights, or on unknown ones.
	SameWeights bool     `json:"same_weights"`
	Cluster     string   `json:"cluster"`
	Notes       []string `json:"notes,omitempty"`
}

// An Application scores a saved probe under one harness.
type Application struct {
	Harness string   `json:"harness"`
	Where   []string `json:"where,omitempty"`
	Skipped string   `json:"skipped,omitempty"`
	// Invalid is as in a Probe.
	Invalid []validity.Reason `json:"invalid,omitempty"`
	// HeldOut has the clusters that the probe never saw, and TrainedOn the others.
	// Each is nil if there are none.
	HeldOut   *probe.Evaluation `json:"held_out"`
	TrainedOn *probe.Evaluation `json:"trained_on"`
	LeftOut   map[string]int    `json:"left_out,omitempty"`
	Notes     []string          `json:"notes,omitempty"`
}

// Apply scores a saved probe on a run, which src must hold at the probe's site.
func Apply(ctx context.Context, src Source, saved *probefile.Probe, opts Options) (*Applications, error) {
	if _, width := src.States.Shape(); width != saved.Model.Width && width > 0 {
		return nil, usererr.Errorf("the probe reads a hidden size of %d, and that of %s is %d",
			saved.Model.Width, src.Model.Name, width)
	}
	builtIn := meaningOf(saved.Target) != ""
	switch {
	case builtIn && len(opts.Targets) > 0 && !slices.Equal(opts.Targets, []string{saved.Target}):
		return nil, usererr.Errorf("the probe predicts %s, so leave --target out", saved.Target)
	case builtIn:
		opts.Targets = []string{saved.Target}
	case len(opts.Targets) != 1:
		return nil, usererr.Errorf(
			"the probe was trained on labels of your own: name the one --target that they stand for")
	}
	opts.Layers, opts.Form = []int{saved.Layer}, saved.Form
	jobs, err := prepare(ctx, &src, opts)
	if err != nil {
		return nil, err
	}
	all := &Applications{
		Target: opts.Targets[0], Site: src.Site, Layer: saved.Layer, Form: cmp.Or(saved.Form, probe.Direct),
		Model: saved.Model, Cluster: src.Benchmark.Describe().Cluster,
		SameWeights: saved.Model.Weights != "" &&
			saved.Model.Weights == src.Model.Weights && saved.Model.Adapter == src.Model.Adapter,
	}
	switch {
	case !builtIn:
		all.Notes = append(all.Notes, "The probe was trained on states from elsewhere, so its weights are unknown, "+
			"and its items are recognised only by the names of their groups.")
	case !all.SameWeights:
		all.Notes = append(all.Notes, fmt.Sprintf(
			"The probe was trained on other weights or another adapter (%s, not %s). "+
				"It carries over only as far as the two share their directions.",
			identify(saved.Model.Name, saved.Model.Weights), identify(src.Model.Name, src.Model.Weights)))
	}
	for _, j := range jobs {
		one, err := j.apply(saved)
		if err != nil {
			return nil, err
		}
		all.Applied = append(all.Applied, one)
	}
	return all, nil
}

func identify(name, weights string) string { return fmt.Sprintf("%s %.12s", name, weights) }

func (j *job) apply(saved *probefile.Probe) (Application, error) {
	a := Application{
		Harness: j.Harness, Where: j.Where, Skipped: j.Skipped, Invalid: j.Invalid, LeftOut: j.LeftOut, Notes: j.Notes,
	}
	s := j.from
	if len(s.rows) == 0 {
		a.Skipped = cmp.Or(a.Skipped, "no item has both a label and a state")
	}
	if a.Skipped != "" {
		return a, nil
	}
	saw, seen := saved.Trained.Saw(s.desc.Name), map[string]bool{}
	for _, r := range s.rows {
		seen[r.group] = seen[r.group] || saw(r.cluster, r.item)
	}
	model := probe.Model{
		Classes: saved.Places(), Mean: saved.Mean, Scale: saved.Scale, Intercepts: saved.Intercepts,
		Weights: mat.NewDense(len(saved.Weights), saved.Model.Width, slices.Concat(saved.Weights...)),
	}
	evaluate := func(data probe.Data) (*probe.Evaluation, error) { return model.EvaluateForm(data, saved.Form) }
	if saved.Form == "" {
		evaluate = func(data probe.Data) (*probe.Evaluation, error) { return model.Evaluate(data, saved.Classes) }
		if slices.ContainsFunc(s.rows, func(r row) bool { return !slices.Contains(saved.Classes, r.label) }) {
			a.Notes = append(a.Notes,
				fmt.Sprintf("The probe knows only the labels %q, so it misses every item with another.", saved.Classes))
		}
	}
	score := func(trainedOn bool) (*probe.Evaluation, error) {
		var rows []int
		for i, r := range s.rows {
			if seen[r.group] == trainedOn {
				rows = append(rows, i)
			}
		}
		if rows == nil {
			return nil, nil
		}
		return evaluate(subset(j.data, rows))
	}
	var err error
	if a.HeldOut, err = score(false); err != nil {
		return a, err
	}
	a.TrainedOn, err = score(true)
	return a, err
}
