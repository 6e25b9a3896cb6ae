package probe

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/fairprobe/fairprobe/analysis"
)

// A Matrix says how probes trained on one part of the data do on each part.
type Matrix struct {
	// Skipped, unless empty, says why the data cannot support a matrix.
	Skipped string   `json:"skipped,omitempty"`
	Parts   []string `json:"parts"`
	// Layers has, for each of Parts, the layer that its probe read in each fold.
	Layers [][]int `json:"layers"`
	// Forms has the forms in the same way.
	Forms [][]string `json:"forms,omitempty"`
	// Cells has every pair of Parts, by Train and then by Test.
	Cells []Cell `json:"cells"`

	// Within is the accuracy over all rows of their own part's probe, and Across
	// the mean of the other parts' probes. Loss is Within less Across, paired.
	Within analysis.Estimate `json:"within"`
	Across analysis.Estimate `json:"across"`
	Loss   analysis.Estimate `json:"loss"`

	Fits        int `json:"fits"`
	Unconverged int `json:"unconverged"`
}

// A Cell is the held-out accuracy on one part of a probe trained on one part.
type Cell struct {
	Train    string            `json:"train"`
	Test     string            `json:"test"`
	Accuracy analysis.Estimate `json:"accuracy"`
	// Majority is the accuracy of always giving the tested rows' commonest label,
	// and Gain is Accuracy less that, paired by group.
	Majority analysis.Estimate `json:"majority"`
	Gain     analysis.Estimate `json:"gain"`
	// Layout and LayoutGain are as in an Evaluation.
	Layout     analysis.Estimate `json:"layout"`
	LayoutGain analysis.Estimate `json:"layout_gain"`
}

// Transfer trains a probe on each part of the data, such as a domain, and tests
// it on every part. parts names each row's part.
//
// All cells share one set of folds, so no cell is tested on a group that it was
// trained on, even where a group has rows in several parts. A part chooses its
// layer, form and penalty from its own training rows if every fold leaves it three
// groups. A smaller one takes the choice of all parts' training rows together,
// for which layers are loaded a second time, and is not tested in a fold that
// leaves it nothing to train on.
func Transfer(ctx context.Context, data Data, parts []string, opts Options) (*Matrix, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	if err := data.check(); err != nil {
		return nil, err
	}
	if len(parts) != len(data.Labels) {
		return nil, fmt.Errorf("probe: %d parts for %d labels", len(parts), len(data.Labels))
	}
	t := transfer{sample: newSample(data)}
	m := &Matrix{
		Skipped: t.whyNot(), Layers: [][]int{}, Cells: []Cell{},
		Within: undefined, Across: undefined, Loss: undefined,
	}
	t.parts, m.Parts = encode(parts)
	if m.Skipped == "" && len(m.Parts) < 2 {
		m.Skipped = fmt.Sprintf("only one part: all items are in %q", m.Parts[0])
	}
	if m.Skipped != "" {
		return m, nil
	}

	t.forms = newForms(t.sample, data.Forms)
	if t.tried, err = chooseForms(t.forms, opts.Form); err != nil {
		return nil, err
	}

	// Where each group lies in one part, a part's few groups must go to different folds.
	strata := t.labels
	if slices.Max(distinct(t.groups, t.parts)) == 1 {
		strata = t.parts
	}
	rng := rand.New(rand.NewPCG(opts.Seed, 0))
	t.gridSearch = newGridSearch(nestedFolds(strata, t.groups, opts.Folds, opts.InnerFolds, rng), opts.Penalties)
	for part := range m.Parts {
		t.trainers = append(t.trainers, t.newTrainer(part, opts.InnerFolds, rng))
	}
	pooled, err := t.chooseLayers(ctx, data)
	if err == nil && pooled != nil {
		err = t.trainSmall(ctx, data, pooled)
	}
	if err != nil {
		return nil, err
	}
	for _, part := range t.trainers {
		var layers []int
		var forms []string
		for _, chosen := range part.chosen {
			layers, forms = append(layers, chosen.layer), append(forms, chosen.form.name)
		}
		m.Layers, m.Forms = append(m.Layers, layers), append(m.Forms, forms)
	}
	t.fill(m)
	return m, nil
}

type transfer struct {
	*sample
	*gridSearch
	parts    []int // by row
	trainers []*trainer

	forms, tried []*form
}

// A trainer has one part's training rows in each fold, and their probes' predictions.
type trainer struct {
	*gridSearch
	*selector
	small  bool   // it has too few groups for inner folds
	tested []bool // by row
}

func (t *transfer) newTrainer(part, inner int, rng *rand.Rand) *trainer {
	search := &gridSearch{penalties: t.penalties, workers: t.workers}
	own := &trainer{gridSearch: search, tested: make([]bool, len(t.parts))}
	for _, all := range t.folds {
		train := slices.DeleteFunc(slices.Clone(all.train), func(row int) bool { return t.parts[row] != part })
		f := fold{split: split{train, all.test}}
		f.inner = groupSplits(f.train, t.labels, t.groups, inner, rng)
		groups := map[int]bool{}
		for _, row := range f.train {
			groups[t.groups[row]] = true
		}
		own.small = own.small || len(groups) < 3
		for _, row := range f.test {
			own.tested[row] = len(f.train) > 0
		}
		own.gridSearch.folds = append(own.gridSearch.folds, f)
	}
	own.selector = newSelector(own.gridSearch.folds, t.labels, byAccuracy)
	return own
}

// chooseLayers trains the parts that are not small. If any is, it returns the
// choices of all rows together.
func (t *transfer) chooseLayers(ctx context.Context, data Data) (*selector, error) {
	var pooled *selector
	choosers := slices.DeleteFunc(slices.Clone(t.trainers), func(part *trainer) bool { return part.small })
	if len(choosers) < len(t.trainers) {
		pooled = newSelector(t.folds, t.labels, byAccuracy)
		choosers = append(choosers, &trainer{gridSearch: t.gridSearch, selector: pooled})
	}
	return pooled, eachView(data.Layers, data.Load, t.tried, func(layer int, x dense, forms []*form) error {
		for _, chooser := range choosers {
			trials, err := chooser.try(ctx, x, forms...)
			if err != nil {
				return err
			}
			for _, trial := range trials {
				trial.layer = layer
				chooser.consider(trial)
			}
		}
		return nil
	})
}

// trainSmall scales the pooled penalty by a part's share of the rows, since the loss is a sum over them.
func (t *transfer) trainSmall(ctx context.Context, data Data, pooled *selector) error {
	return eachView(pooled.layers(), data.Load, t.tried, func(layer int, x dense, forms []*form) error {
		inParallel(len(t.trainers), func(p int) {
			part := t.trainers[p]
			for f, own := range part.gridSearch.folds {
				chosen := pooled.chosen[f]
				if !part.small || chosen.layer != layer || !slices.Contains(forms, chosen.form) {
					continue
				}
				part.chosen[f] = chosen
				if len(own.train) == 0 {
					continue
				}
				share := float64(len(own.train)) / float64(len(t.folds[f].train))
				t.train(ctx, x, own.train, []*form{chosen.form}, func(_ int, solver *solver) {
					t.solve(solver, share*t.penalties[best(pooled.penalties[f])])
					solver.classifier().score(x, own.test, chosen.form, part.predictions)
				})
			}
		})
		return ctx.Err()
	})
}

func (t *transfer) fill(m *Matrix) {
	others, right := make([]float64, len(t.parts)), make([]float64, len(t.parts))
	for train, f := range t.trainers {
		m.Fits, m.Unconverged = m.Fits+int(f.fits.Load()), m.Unconverged+int(f.unconverged.Load())
		rowsOf := make([][]int, len(m.Parts))
		for row, part := range t.parts {
			if !f.tested[row] {
				continue
			}
			rowsOf[part] = append(rowsOf[part], row)
			if part != train {
				others[row]++
				right[row] += indicator(f.hits[row])
			}
		}
		for test, rows := range rowsOf {
			hits, majority, layout := t.hitSumsOn(rows, f.hits), t.majority(rows), t.byLayout(rows, t.forms)
			m.Cells = append(m.Cells, Cell{
				Train: m.Parts[train], Test: m.Parts[test], Accuracy: meanOf(hits),
				Majority: meanOf(majority), Gain: gain(majority, hits),
				Layout: meanOf(layout), LayoutGain: gain(layout, hits),
			})
		}
	}
	both := slices.DeleteFunc(indices(len(t.parts)), func(row int) bool {
		return others[row] == 0 || !t.trainers[t.parts[row]].tested[row]
	})
	within := t.sum(both, func(row int) float64 { return indicator(t.trainers[t.parts[row]].hits[row]) })
	across := t.sum(both, func(row int) float64 { return right[row] / others[row] })
	m.Within, m.Across, m.Loss = meanOf(within), meanOf(across), gain(across, within)
	m.Fits, m.Unconverged = m.Fits+int(t.fits.Load()), m.Unconverged+int(t.unconverged.Load())
}
