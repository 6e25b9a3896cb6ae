package probe

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
)

// CrossValidate probes every layer by nested cross-validation over groups.
// Standardisation, the penalty and the layer are all decided without the rows
// that score them. It holds one layer at a time, and its result depends on the
// seed but not on the number of processors.
//
// Too few items, groups or classes are not an error: see Result.Skipped.
func CrossValidate(ctx context.Context, data Data, opts Options) (*Result, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	if err := data.check(); err != nil {
		return nil, err
	}
	s := newSample(data)
	r := Skip(s.obstacle())
	r.N, r.Groups = len(s.rowsOf), len(s.clusters)
	for _, label := range data.Labels {
		r.Classes[label]++
	}
	if r.Skipped != "" {
		return r, nil
	}

	rng := rand.New(rand.NewPCG(opts.Seed, 0))
	search := newSearch(nestedFolds(s.labels, s.groups, opts.Folds, opts.InnerFolds, rng), opts.Penalties)
	shuffled := slices.Clone(s.labels)
	rng.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })

	var probes, controls []trial
	for _, layer := range data.Layers {
		x, err := data.Load(layer)
		if err != nil {
			return nil, err
		}
		if err := checkStates(x, len(s.labels)); err != nil {
			return nil, fmt.Errorf("probe: layer %d: %w", layer, err)
		}
		trials, err := search.try(ctx, x, s.labels, shuffled)
		if err != nil {
			return nil, err
		}
		probes, controls = append(probes, trials[0]), append(controls, trials[1])
		r.Layers = append(r.Layers, Layer{layer, s.estimate(trials[0].hits)})
	}
	metadata, err := metadataHits(ctx, search, s, data.Metadata)
	if err != nil {
		return nil, err
	}
	majority := tableTrial(search.folds, s, make([]int, len(s.labels))).hits // a table of one cell

	r.BestLayer = new(data.Layers[favourite(probes)])
	r.compare(s, search.choose(probes), majority, search.choose(controls), metadata)
	r.Fits, r.Unconverged = int(search.fits.Load()), int(search.unconverged.Load())
	return r, nil
}
