package probing

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/probe"
)

// All that lies under a run's probes/ can be made again, and may be deleted.
func (src *Source) path(parts ...string) string {
	return filepath.Join(src.Dir, "probes", filepath.Join(parts...))
}

// files lists those in one of the cache's folders, which need not exist.
func (src *Source) files(folder, extension string) []string {
	entries, _ := os.ReadDir(src.path(folder))
	var paths []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), extension) {
			paths = append(paths, src.path(folder, entry.Name()))
		}
	}
	return paths
}

// hash names values that JSON can hold.
func hash(values ...any) string {
	h := sha256.New()
	if err := json.NewEncoder(h).Encode(values); err != nil {
		fmt.Fprint(h, values...) // a NaN, which is refused where it is used
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}

// methodVersion is raised by any change to what a probe computes, which retires stored results.
const methodVersion = 2

// A savedResult is a result, with what it takes to see whether it still holds.
type savedResult struct {
	Probe       Probe    `json:"probe"`
	Where       []string `json:"where"`
	Layers      []int    `json:"layers"`
	Fingerprint string   `json:"fingerprint"`
}

func (stored savedResult) check() error {
	p := stored.Probe
	if p.BestLayer == nil || p.Conditional == nil || len(p.Layers) == 0 || p.ECE == nil ||
		slices.ContainsFunc(p.Comparisons, func(c probe.Comparison) bool { return c.ECE == nil }) {
		return errors.New("it lacks its layer or its scores")
	}
	return nil
}

// fingerprint changes with any answer, state or margin that the probe reads.
func (j *job) fingerprint() string {
	sum := hash(methodVersion, j.from.src.Model.Weights, j.data.Layers)
	for _, r := range j.from.rows {
		sum = hash(sum, r.id, r.group, r.label, r.request, r.margins, r.candidates != nil)
	}
	return sum
}

// store keeps a result for the report. One on a part of the run is kept only if
// it took the model to make, and one under another seed or in one form is not kept.
func (j *job) store(opts Options) error {
	usedModel := j.Baselines.Redacted.Defined() || j.Baselines.Description.Defined()
	if narrowed := len(opts.Where)+len(opts.Layers) > 0; opts.Seed != 0 || opts.Form != "" || narrowed && !usedModel {
		return nil
	}
	name := hash(j.Harness, j.Target, j.Against, j.Site, opts.Where, opts.Layers, j.Baselines.Redacted.Defined(), j.Baselines.Description.Defined())
	return store.SaveAnalysis(j.from.src.path("results"), name+".json", savedResult{j.Probe, opts.Where.Terms(), opts.Layers, j.fingerprint()})
}

// A Kept probe is a result that `fairprobe probe` left in a run.
type Kept struct {
	Probe
	// Narrowed means that it was given only some of the items or the layers.
	Narrowed bool
}

// Stored returns the results of the chosen harnesses that the run holds, and
// that are still true of it. A file that is stale or damaged is passed over.
func Stored(ctx context.Context, run *store.View) ([]Kept, error) {
	var kept []Kept
	for _, path := range (&Source{Dir: run.Dir}).files("results", ".json") {
		stored, _ := store.LoadAnalysis(filepath.Dir(path), filepath.Base(path), savedResult.check)
		if stored == nil || !slices.Contains(run.Names(), stored.Probe.Harness) {
			continue
		}
		holds, err := stored.holdsIn(ctx, run)
		if err != nil && !usererr.Is(err) {
			return nil, err
		}
		if holds {
			kept = append(kept, Kept{stored.Probe, len(stored.Where)+len(stored.Layers) > 0})
		}
	}
	order := func(a, b Kept) int {
		return cmp.Or(
			slices.Index(run.Names(), a.Harness)-slices.Index(run.Names(), b.Harness),
			slices.Index(TargetNames(), a.Target)-slices.Index(TargetNames(), b.Target),
			cmp.Compare(a.Site, b.Site), cmp.Compare(a.Against, b.Against), slices.Compare(a.Where, b.Where),
			slices.Compare(a.LayersRead(), b.LayersRead()))
	}
	// Of results that differ only in their baselines, the one with most is kept.
	slices.SortFunc(kept, func(a, b Kept) int { return cmp.Or(order(a, b), len(b.Comparisons)-len(a.Comparisons)) })
	return slices.CompactFunc(kept, func(a, b Kept) bool { return order(a, b) == 0 }), nil
}

// LayersRead lists the layers that were probed.
func (p Probe) LayersRead() []int {
	layers := make([]int, len(p.Layers))
	for i, layer := range p.Layers {
		layers[i] = layer.Layer
	}
	return layers
}

func (stored savedResult) holdsIn(ctx context.Context, run *store.View) (bool, error) {
	p := stored.Probe
	src, err := Open(ctx, run, p.Site)
	if err != nil {
		return false, err
	}
	opts := Options{Targets: []string{p.Target}, Harnesses: []string{p.Harness}, Layers: stored.Layers}
	if p.Against != "" {
		opts.Harnesses = append(opts.Harnesses, p.Against)
	}
	if opts.Where, err = task.ParseWhere(stored.Where); err != nil {
		return false, err
	}
	jobs, err := prepare(ctx, &src, opts)
	return err == nil && jobs[0].Skipped == "" && jobs[0].fingerprint() == stored.Fingerprint, err
}
