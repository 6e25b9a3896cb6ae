package probe

import (
	"context"

	"gonum.org/v1/gonum/mat"
)

// Rivals are the inputs of the optional baselines. Any of them may be nil. Each is
// read by a logistic regression whose regularisation is chosen as the probe's is.
type Rivals struct {
	// Text returns the terms of a row's prompt, such as its words and word pairs.
	// Only whether a row has a term counts.
	Text func(row int) []string
	// Margin has a few numbers for each row: the model's own logit margins.
	Margin *mat.Dense
	// MarginIsLabel says that the labels were computed from Margin, which is then
	// scored but is never the best baseline.
	MarginIsLabel bool
	// Redacted is like Data.Load, for the same prompts without their identities.
	// Each fold chooses a layer and a form of its own for them.
	Redacted func(layer int) (*mat.Dense, error)
	// Description gives the terms of a text about each row's state at a layer.
	// Each fold reads the layer that the probe chose from its training rows, and
	// Description is called once for each such layer.
	Description func(layer int) (terms func(row int) []string, err error)
}

// run fits the baselines that come from the model. The experiment has fitted Text.
func (r Rivals) run(ctx context.Context, e *experiment) ([]baseline, error) {
	var all []baseline
	if r.Margin != nil {
		trials, err := e.try(ctx, dense{r.Margin}, e.forms[0])
		if err != nil {
			return nil, err
		}
		all = append(all, baseline{"margin", e.labels, trials[0].predictions, r.MarginIsLabel})
	}
	if r.Redacted != nil {
		c := newSelector(e.folds, e.labels, byAccuracy)
		consider := func(_ int, x dense) error { return e.considerForms(ctx, c, x) }
		if err := eachLayer(e.data.Layers, r.Redacted, len(e.labels), consider); err != nil {
			return nil, err
		}
		all = append(all, baseline{name: "redacted", labels: e.labels, predictions: c.predictions})
	}
	if r.Description != nil {
		described, err := r.describe(ctx, e)
		if err != nil {
			return nil, err
		}
		all = append(all, baseline{name: "description", labels: e.labels, predictions: described})
	}
	return all, nil
}

// considerForms tries a baseline's features in the same forms as the activations.
func (e *experiment) considerForms(ctx context.Context, c *selector, x features) error {
	trials, err := e.try(ctx, x, onSharedStates(e.forms)...)
	if err != nil {
		return err
	}
	for _, t := range trials {
		c.consider(t)
	}
	return nil
}

func (r Rivals) describe(ctx context.Context, e *experiment) (*predictions, error) {
	described := newPredictions(e.labels)
	for _, layer := range e.probe.layers() {
		terms, err := r.Description(layer)
		if err != nil {
			return nil, err
		}
		c := newSelector(e.folds, e.labels, byAccuracy)
		if err := e.considerForms(ctx, c, newBagOfWords(terms, e.groups)); err != nil {
			return nil, err
		}
		for f, fold := range e.folds {
			if e.probe.chosen[f].layer == layer {
				described.take(c.predictions, fold.test)
			}
		}
	}
	return described, nil
}
