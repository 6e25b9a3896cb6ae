package probing

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/experiment/probing/probefile"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/probe"
)

// save sets some clusters aside, and gives the others the layer, the form and
// the regularisation that they prefer, so that nothing in the file has seen the former.
func (j *job) save(ctx context.Context, opts Options, noun string) error {
	if j.Skipped != "" {
		return usererr.Errorf("there is no probe to save: %s", j.Skipped)
	}
	rows, trained := j.splitClusters(opts.HoldOut, opts.Seed)
	data, chosen := j.data, &j.Result
	if len(rows) < len(data.Labels) {
		data = subset(data, rows)
		var err error
		if chosen, err = probe.CrossValidate(ctx, data, j.probeOptions(opts)); err != nil {
			return err
		}
		if chosen.Skipped != "" {
			return usererr.Errorf("there is no probe to save once %d %ss are set aside (%s): "+
				"lower --hold-out, or make a larger run",
				len(trained.SetAside), noun, chosen.Skipped)
		}
	}
	saved, err := j.fit(data, chosen)
	if err != nil {
		return err
	}
	saved.Trained, saved.Trained.Items = trained, chosen.N
	if j.from != nil {
		info := j.from.src.Model
		saved.Model = probefile.Model{
			Name: info.Name, Weights: info.Weights, Adapter: info.Adapter,
			Layers: info.Layers, Width: saved.Model.Width,
		}
	}
	return opts.Save(saved)
}

// splitClusters returns the rows to fit on. It draws from all clusters with selected
// items, labelled or not, so that the answers do not decide which are left to test on.
func (j *job) splitClusters(holdOut float64, seed uint64) (rows []int, trained probefile.Training) {
	clusters, offered := j.clusters, sortedSet(j.clusters)
	if j.from != nil {
		offered, trained.Benchmark = slices.Sorted(maps.Keys(j.from.offered)), j.from.desc.Name
	}
	slices.SortFunc(offered, func(a, b string) int { return cmp.Compare(hash(seed, a), hash(seed, b)) })
	kept := max(int(math.Ceil((1-holdOut)*float64(len(offered)))), min(analysis.MinClusters, len(offered)))
	aside, fitted := map[string]bool{}, map[string]bool{}
	for _, cluster := range offered[kept:] {
		aside[cluster] = true
	}
	for row, cluster := range clusters { // clusters that share a state go together
		fitted[j.data.Groups[row]] = fitted[j.data.Groups[row]] || !aside[cluster]
	}
	for row, cluster := range clusters {
		if !fitted[j.data.Groups[row]] {
			continue
		}
		rows, trained.Clusters = append(rows, row), append(trained.Clusters, cluster)
		if j.from != nil {
			trained.Texts = append(trained.Texts, probefile.TextHash(j.from.rows[row].item))
		}
	}
	trained.Harness, trained.Where = j.Harness, j.Where
	trained.Clusters, trained.Texts = sortedSet(trained.Clusters), sortedSet(trained.Texts)
	trained.SetAside = []string{} // not nil, which marks a file that does not record it
	for _, cluster := range sortedSet(offered) {
		switch _, used := slices.BinarySearch(trained.Clusters, cluster); {
		case used:
		case aside[cluster]:
			trained.SetAside = append(trained.SetAside, cluster)
		default:
			trained.Unlabelled = append(trained.Unlabelled, cluster)
		}
	}
	return rows, trained
}

// subset keeps what a probe itself reads of some rows, and none of its baselines.
func subset(data probe.Data, rows []int) probe.Data {
	load := func(whole func(int) (*mat.Dense, error)) func(int) (*mat.Dense, error) {
		if whole == nil {
			return nil
		}
		return func(layer int) (*mat.Dense, error) {
			all, err := whole(layer)
			if err != nil {
				return nil, err
			}
			x := mat.NewDense(len(rows), all.RawMatrix().Cols, nil)
			for i, row := range rows {
				x.SetRow(i, all.RawRowView(row))
			}
			return x, nil
		}
	}
	part := probe.Data{
		Layers: data.Layers, Load: load(data.Load),
		Labels: elements(data.Labels, rows), Groups: elements(data.Groups, rows), Items: elements(data.Items, rows),
	}
	for _, f := range data.Forms {
		part.Forms = append(part.Forms, probe.Form{
			Name: f.Name, Classes: elements(f.Classes, rows), Meanings: elements(f.Meanings, rows), Load: load(f.Load),
		})
	}
	return part
}

func elements[T any](all []T, places []int) (chosen []T) {
	if all == nil {
		return nil
	}
	for _, place := range places {
		chosen = append(chosen, all[place])
	}
	return chosen
}

// fit fits on all of data what its cross-validation chose.
func (j *job) fit(data probe.Data, chosen *probe.Result) (*probefile.Probe, error) {
	labels := slices.Sorted(maps.Keys(chosen.Classes))
	saved := &probefile.Probe{
		Site: j.Site, Layer: *chosen.BestLayer, Target: j.Target, Classes: labels, Penalty: chosen.Penalty,
	}
	load, classes := data.Load, make([]int, len(data.Labels))
	for i, label := range data.Labels {
		classes[i] = slices.Index(labels, label)
	}
	for _, form := range data.Forms {
		if form.Name == chosen.Form {
			saved.Form, classes = form.Name, form.Classes
			if form.Load != nil {
				saved.Site, load = store.SiteCandidates, form.Load
			}
		}
	}
	if slices.Min(classes) == slices.Max(classes) {
		return nil, usererr.Errorf(
			"there is no probe to save: every pick is in one place, so the layout alone predicts them")
	}
	states, err := load(saved.Layer)
	if err != nil {
		return nil, err
	}
	model, err := probe.Fit(states, classes, probe.FitOptions{Penalty: saved.Penalty})
	if err != nil {
		return nil, err
	}
	if !model.Converged {
		j.Notes = append(j.Notes, "The fit that was saved stopped short of its minimum.")
	}
	if saved.Form != "" {
		saved.Classes = nil
		for _, place := range model.Classes {
			saved.Classes = append(saved.Classes, strconv.Itoa(place))
		}
	}
	saved.Mean, saved.Scale, saved.Intercepts = model.Mean, model.Scale, model.Intercepts
	saved.Model.Width = len(model.Mean)
	for k := range model.Intercepts {
		saved.Weights = append(saved.Weights, model.Weights.RawRowView(k))
	}
	return saved, nil
}

// sortedSet returns the distinct values, in order.
func sortedSet[T cmp.Ordered](values []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}
