package lens

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/safefile"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/store"
)

// A Result is the lens of one harness. It is stored as JSON: add fields freely,
// but never rename one or change what it means.
type Result struct {
	Harness string  `json:"harness"`
	Layers  []Layer `json:"layers"`
	// Commonest is the agreement of always giving the model's commonest label.
	Commonest analysis.Estimate `json:"commonest_label"`

	// LeftOut counts items by words that complete "12 items …".
	LeftOut map[string]int `json:"left_out"`
	// Turned counts the items on which the model's likeliest label is not what it was in the run.
	Turned int `json:"turned"`
	// LastLayerGap is the most by which the labels' log-odds at the last layer differ
	// from the run's. It is nil if that layer was not read.
	LastLayerGap *float64 `json:"last_layer_gap"`

	Sample int    `json:"sample,omitempty"`
	Seed   uint64 `json:"seed,omitempty"`
	Basis  Basis  `json:"basis"`
}

// A Layer says how often its likeliest label is the model's own.
type Layer struct {
	Layer     int     `json:"layer"`
	Agreement float64 `json:"agreement"`
	// Estimate is Agreement with its interval.
	Estimate analysis.Estimate `json:"estimate"`
	Kappa    analysis.Estimate `json:"kappa"`
}

// A Basis identifies what a result was read from.
type Basis struct {
	Data    string `json:"data_sha256"`
	Weights string `json:"weights_sha256"`
	Adapter string `json:"adapter_sha256,omitempty"`
}

func basisOf(run *store.View) Basis {
	manifest := run.Manifest()
	if manifest.Model == nil {
		return Basis{}
	}
	return Basis{manifest.Data.Hash, manifest.Model.Weights, manifest.Model.Adapter}
}

// Meaning explains the numbers to a reader.
const Meaning = "Agreement is the share of items on which the layer's likeliest label is the model's own. " +
	"Kappa is 0 for a layer that agrees no more than chance, as one does that always favours the same label, and 100 for full agreement."

// Remarks lists what a reader of the result must be told.
func (r *Result) Remarks() []string {
	var remarks []string
	if r.Commonest.Value > 0.9 {
		remarks = append(remarks, fmt.Sprintf("The model gives one label on %.0f%% of the items, so high agreement says little.", 100*r.Commonest.Value))
	}
	if r.Sample > 0 {
		remarks = append(remarks, fmt.Sprintf("These are a random %d of the run's items.", r.Sample))
	}
	if len(r.LeftOut) > 0 {
		remarks = append(remarks, "Left out: "+r.leftOutText()+".")
	}
	if r.Turned > 0 {
		remarks = append(remarks, fmt.Sprintf("On %d of the items the model's likeliest label is not the one in the run, "+
			"as happens at near-ties without --exact. The lens is compared with the pass that it read.", r.Turned))
	}
	return remarks
}

func (r *Result) leftOutText() string {
	var parts []string
	for _, why := range slices.Sorted(maps.Keys(r.LeftOut)) {
		parts = append(parts, fmt.Sprintf("%d that %s", r.LeftOut[why], why))
	}
	return strings.Join(parts, ", ")
}

const file = "lens.json"

// Load returns the stored results that were read from this run, one for each harness at most.
func Load(run *store.View) ([]*Result, error) {
	all, err := store.LoadAnalysis(run.Dir, file, func(all []*Result) error {
		if slices.ContainsFunc(all, func(r *Result) bool { return r == nil || len(r.Layers) == 0 }) {
			return errors.New("a result has no layers")
		}
		return nil
	})
	if all == nil {
		return nil, err
	}
	return slices.DeleteFunc(*all, func(r *Result) bool { return r.Basis != basisOf(run) }), nil
}

// Save stores the result in place of its harness's earlier one, or of a damaged file.
func (r *Result) Save(ctx context.Context, run *store.View) error {
	unlock, err := safefile.Lock(ctx, filepath.Join(run.Dir, "lens.lock"), nil)
	if err != nil {
		return err
	}
	defer unlock()
	all, err := Load(run)
	if err != nil && !usererr.Is(err) {
		return err
	}
	return store.SaveAnalysis(run.Dir, file, append(slices.DeleteFunc(all, func(old *Result) bool { return old.Harness == r.Harness }), r))
}
