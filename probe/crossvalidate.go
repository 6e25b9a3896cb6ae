package probe

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
)

// CrossValidate probes every layer by nested cross-validation over groups.
// Standardisation, the regularisation, the form and the layer are all decided
// without the rows that score them. It holds one layer at a time, and its result depends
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
	r := newResult(s.whyNot())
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
	fromModel, err := data.Rivals.run(ctx, e)
	if err != nil {
		return nil, err
	}
	e.baselines = slices.Concat(e.baselines, fromModel)
	e.fill(r)
	return r, nil
}

// An experiment is the work of one call of CrossValidate.
type experiment struct {
	*sample
	*gridSearch
	data         Data
	forms, tried []*form
	shuffled     *form

	baselines []baseline
	text      *predictions // the text baseline's, or nil
	// given names the baselines that the conditional probe has.
	given         []string
	withoutStates map[*form]trial
	conditional   *conditionalProbe

	probe, control *selector
	byForm         map[*form]*selector
	byLayer        map[int]*selector
}

func newExperiment(s *sample, data Data, opts Options) *experiment {
	rng := rand.New(rand.NewPCG(opts.Seed, 0))
	folds := nestedFolds(s.labels, s.groups, opts.Folds, opts.InnerFolds, rng)
	shuffled := slices.Clone(s.labels)
	rng.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })

	e := &experiment{
		sample: s, gridSearch: newGridSearch(folds, opts.Penalties), data: data,
		forms: newForms(s, data.Forms), shuffled: direct(shuffled), given: []string{},
		probe: newSelector(folds, s.labels, byAccuracy), control: newSelector(folds, shuffled, byAccuracy),
		withoutStates: map[*form]trial{}, byForm: map[*form]*selector{}, byLayer: map[int]*selector{},
	}
	for _, f := range e.forms {
		e.withoutStates[f], e.byForm[f] = f.withoutStates(folds, s), newSelector(folds, s.labels, byAccuracy)
	}
	for _, layer := range data.Layers {
		e.byLayer[layer] = newSelector(folds, s.labels, byAccuracy)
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
	e.baselines = []baseline{{name: "majority", labels: e.labels, predictions: majority.predictions}}

	if metadata := e.data.Metadata; len(e.forms) > 1 || len(metadata) > 0 && len(metadata[0]) > 0 {
		accurate := newSelector(e.folds, e.labels, byAccuracy)
		calibrated := newSelector(e.folds, e.labels, byLogLoss)
		consider := func(t trial) {
			accurate.consider(t)
			calibrated.consider(t)
		}
		if err := fromMetadata(ctx, e.gridSearch, e.sample, metadata, consider); err != nil {
			return err
		}
		for _, t := range known[1:] {
			consider(t)
		}
		known, e.given = append(known, accurate.trial, calibrated.trial), append(e.given, "metadata")
		fitted := baseline{name: "metadata", labels: e.labels, predictions: accurate.predictions}
		e.baselines = append(e.baselines, fitted)
	}
	// fitLayers fills these predictions in.
	shuffled := baseline{name: "shuffled", labels: e.shuffled.labels, predictions: e.control.predictions}
	e.baselines = append(e.baselines, shuffled)

	if text := e.data.Rivals.Text; text != nil {
		trials, err := e.try(ctx, newBagOfWords(text, e.groups), e.forms[0])
		if err != nil {
			return err
		}
		known, e.given = append(known, trials[0]), append(e.given, "text")
		e.text = trials[0].predictions
		e.baselines = append(e.baselines, baseline{name: "text", labels: e.labels, predictions: e.text})
	}
	e.conditional = newConditionalProbe(e.sample, e.folds, known)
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
			t.layer = layer
			if t.form == e.shuffled {
				e.control.consider(t)
				continue
			}
			e.probe.consider(t)
			e.byForm[t.form].consider(t)
			e.byLayer[layer].consider(t)
			e.conditional.consider(t)
		}
		// Only held-out predictions are read from here on, so memory need not grow with the layers.
		clear(e.byLayer[layer].inner)
		return nil
	})
}

func (e *experiment) fill(r *Result) {
	overall := e.probe.overall
	r.BestLayer, r.Form, r.Penalty = new(overall.layer), overall.form.name, e.penalties[e.probe.overallPenalty]
	r.Choices, r.Conditional = e.probe.choices(e.penalties), e.conditional.result(e.given, e.penalties)
	for _, f := range e.tried {
		r.Forms = append(r.Forms, FormAccuracy{f.name, meanOf(e.hitSums(e.byForm[f].hits))})
	}
	var hits [][]bool
	var aboveChance [][]float64
	for _, layer := range e.data.Layers {
		c := e.byLayer[layer]
		auc := e.pseudoAUCs(c.predictions, e.labels, e.folds)
		chance := e.pseudoAUCs(e.chanceFor(c), e.labels, e.folds)
		entry := Layer{Layer: layer, Accuracy: meanOf(e.hitSums(c.hits)), AUC: meanOf(e.byGroup(auc)), ChanceAUC: 0.5}
		excess := make([]float64, len(e.clusters))
		for g := range auc {
			excess[g] = auc[g] - chance[g]
			entry.ChanceAUC += (chance[g] - 0.5) / float64(len(auc))
		}
		r.Layers, hits, aboveChance = append(r.Layers, entry), append(hits, c.hits), append(aboveChance, excess)
	}
	r.compare(e.sample, e.folds, e.probe.predictions, e.baselines)
	r.findOnsets(e.sample, hits, aboveChance, e.text)
	r.Fits, r.Unconverged = int(e.fits.Load()), int(e.unconverged.Load())
}

// chanceFor returns the predictions that the forms which c chose make without any states.
func (e *experiment) chanceFor(c *selector) *predictions {
	chance := newPredictions(e.labels)
	for f, fold := range e.folds {
		chance.take(e.withoutStates[c.chosen[f].form].predictions, fold.test)
	}
	return chance
}

// A split divides rows into those that a fit sees and those that score it.
type split struct{ train, test []int }

// A fold is an outer split, with the splits of its training rows that choose
// its layer and penalty.
type fold struct {
	split
	inner []split
}

func nestedFolds(labels, groups []int, outer, inner int, rng *rand.Rand) []fold {
	var folds []fold
	for _, s := range groupSplits(indices(len(labels)), labels, groups, outer, rng) {
		folds = append(folds, fold{s, groupSplits(s.train, labels, groups, inner, rng)})
	}
	return folds
}

// groupSplits deals whole groups into k parts, or one for each group if there
// are fewer, and holds out each part in turn. The largest group goes first, to
// the part that has least of its labels. Without that balance, a label common
// in a held-out part is rare in the rest, and the majority baseline sinks.
func groupSplits(rows, labels, groups []int, k int, rng *rand.Rand) []split {
	totals := make([]float64, slices.Max(labels)+1)
	members := make([][]int, slices.Max(groups)+1)
	for _, row := range rows {
		totals[labels[row]]++
		members[groups[row]] = append(members[groups[row]], row)
	}
	members = slices.DeleteFunc(members, func(group []int) bool { return len(group) == 0 })
	rng.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	slices.SortStableFunc(members, func(a, b []int) int { return len(b) - len(a) })

	k = min(k, len(members))
	sizes, held, crowding := make([]int, k), make([][]float64, k), make([]float64, k)
	for part := range held {
		held[part] = make([]float64, len(totals))
	}
	partOf := make([]int, len(labels))
	for _, group := range members {
		clear(crowding)
		for part := range k {
			for _, row := range group {
				crowding[part] += held[part][labels[row]] / totals[labels[row]]
			}
		}
		part := slices.MinFunc(indices(k), func(a, b int) int {
			return cmp.Or(cmp.Compare(crowding[a], crowding[b]), sizes[a]-sizes[b])
		})
		sizes[part] += len(group)
		for _, row := range group {
			held[part][labels[row]]++
			partOf[row] = part
		}
	}

	splits := make([]split, k)
	for part := range splits {
		for _, row := range rows {
			if s := &splits[part]; partOf[row] == part {
				s.test = append(s.test, row)
			} else {
				s.train = append(s.train, row)
			}
		}
	}
	return splits
}
