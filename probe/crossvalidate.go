package probe

import (
	"context"
	"math/rand/v2"
	"slices"
)

// CrossValidate probes every layer by nested cross-validation over groups.
// Standardisation, the penalty, the form and the layer are all decided without
// the rows that score them. It holds one layer at a time, and its result depends
// on the seed but not on the number of CPUs.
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

	e := newExperiment(s, data, opts)
	if e.tried, err = chooseForms(e.forms, opts.Form); err != nil {
		return nil, err
	}
	if err := e.fitBaselines(ctx); err != nil {
		return nil, err
	}
	if err := e.fitLayers(ctx); err != nil {
		return nil, err
	}
	rivals, err := data.Rivals.run(ctx, e)
	if err != nil {
		return nil, err
	}
	e.baselines = slices.Concat(e.baselines, rivals)
	e.fill(r)
	return r, nil
}

// An experiment is the work of one call of CrossValidate.
type experiment struct {
	*sample
	*search
	data         Data
	forms, tried []*form
	shuffled     *form

	baselines baselines
	// given names the baselines that the conditional probe has.
	given         []string
	withoutStates map[*form]trial
	conditioning  *conditioning

	probe, control *contest
	byForm         map[*form]*contest
	byLayer        map[int]*contest
}

func newExperiment(s *sample, data Data, opts Options) *experiment {
	rng := rand.New(rand.NewPCG(opts.Seed, 0))
	folds := nestedFolds(s.labels, s.groups, opts.Folds, opts.InnerFolds, rng)
	shuffled := slices.Clone(s.labels)
	rng.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })

	e := &experiment{
		sample: s, search: newSearch(folds, opts.Penalties), data: data,
		forms: newForms(s, data.Forms), shuffled: direct(shuffled), given: []string{},
		probe: newContest(folds, s.labels, byHits), control: newContest(folds, shuffled, byHits),
		withoutStates: map[*form]trial{}, byForm: map[*form]*contest{}, byLayer: map[int]*contest{},
	}
	for _, f := range e.forms {
		e.withoutStates[f], e.byForm[f] = f.withoutStates(folds, s), newContest(folds, s.labels, byHits)
	}
	for _, layer := range data.Layers {
		e.byLayer[layer] = newContest(folds, s.labels, byHits)
	}
	return e
}

// fitBaselines fits all that needs neither the states nor the model. A form knows
// the layout, so the baselines get each form too, or noise would seem to add to them.
func (e *experiment) fitBaselines(ctx context.Context) error {
	var known []trial
	for _, f := range e.forms {
		known = append(known, e.withoutStates[f])
	}
	majority := tableTrial(e.folds, e.sample, make([]int, len(e.labels))) // a table of one cell
	e.baselines = baselines{{name: "majority", labels: e.labels, forecast: majority.forecast}}

	if metadata := e.data.Metadata; len(e.forms) > 1 || len(metadata) > 0 && len(metadata[0]) > 0 {
		accurate, calibrated := newContest(e.folds, e.labels, byHits), newContest(e.folds, e.labels, byLoss)
		enter := func(t trial) {
			accurate.enter(t)
			calibrated.enter(t)
		}
		if err := fromMetadata(ctx, e.search, e.sample, metadata, enter); err != nil {
			return err
		}
		for _, t := range known[1:] {
			enter(t)
		}
		known, e.given = append(known, accurate.trial, calibrated.trial), append(e.given, "metadata")
		e.baselines = append(e.baselines, baseline{name: "metadata", labels: e.labels, forecast: accurate.forecast})
	}
	// fitLayers fills this forecast in.
	e.baselines = append(e.baselines, baseline{name: "shuffled", labels: e.shuffled.labels, forecast: e.control.forecast})

	if text := e.data.Rivals.Text; text != nil {
		trials, err := e.try(ctx, newBag(text, e.groups), e.forms[0])
		if err != nil {
			return err
		}
		known, e.given = append(known, trials[0]), append(e.given, "text")
		e.baselines = append(e.baselines, baseline{name: "text", labels: e.labels, forecast: trials[0].forecast})
	}
	e.conditioning = newConditioning(e.sample, e.folds, known)
	return nil
}

func (e *experiment) fitLayers(ctx context.Context) error {
	forms := append(slices.Clone(e.tried), e.shuffled)
	return eachView(e.data.Layers, e.data.Load, forms, func(layer int, x dense, forms []*form) error {
		trials, err := e.try(ctx, x, forms...)
		if err != nil {
			return err
		}
		for _, t := range trials {
			if t.layer = layer; t.form == e.shuffled {
				e.control.enter(t)
				continue
			}
			e.probe.enter(t)
			e.byForm[t.form].enter(t)
			e.byLayer[layer].enter(t)
			e.conditioning.enter(t)
		}
		// Only held-out forecasts are read from here on, so memory need not grow with the layers.
		clear(e.byLayer[layer].inner)
		return nil
	})
}

func (e *experiment) fill(r *Result) {
	favourite := e.probe.favourite
	r.BestLayer, r.Form, r.Penalty = new(favourite.layer), favourite.form.name, e.penalties[e.probe.favouritePenalty]
	r.Choices, r.Conditional = e.probe.choices(e.penalties), e.conditioning.result(e.given, e.penalties)
	for _, f := range e.tried {
		r.Forms = append(r.Forms, FormAccuracy{f.name, meanOf(e.tally(e.byForm[f].hits))})
	}
	var hits [][]bool
	var aboveChance [][]float64
	for _, layer := range e.data.Layers {
		c := e.byLayer[layer]
		auc, chance := e.pseudoAUCs(c.forecast, e.labels, e.folds), e.pseudoAUCs(e.chanceFor(c), e.labels, e.folds)
		entry := Layer{Layer: layer, Accuracy: meanOf(e.tally(c.hits)), AUC: meanOf(e.byGroup(auc)), ChanceAUC: 0.5}
		excess := make([]float64, len(e.clusters))
		for g := range auc {
			excess[g], entry.ChanceAUC = auc[g]-chance[g], entry.ChanceAUC+(chance[g]-0.5)/float64(len(auc))
		}
		r.Layers, hits, aboveChance = append(r.Layers, entry), append(hits, c.hits), append(aboveChance, excess)
	}
	r.compare(e.sample, e.folds, e.probe.forecast, e.baselines)
	r.findOnsets(e.sample, hits, aboveChance, e.baselines.named("text"))
	r.Fits, r.Unconverged = int(e.fits.Load()), int(e.unconverged.Load())
}

// chanceFor returns the forecast that the forms which c chose make without any states.
func (e *experiment) chanceFor(c *contest) *forecast {
	chance := newForecast(e.labels)
	for f, fold := range e.folds {
		chance.take(e.withoutStates[c.winners[f].form].forecast, fold.test)
	}
	return chance
}
