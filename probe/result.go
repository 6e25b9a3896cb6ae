package probe

import (
	"math"

	"github.com/fairprobe/fairprobe/analysis"
)

// A Result is a probe's held-out accuracy beside its baselines'.
type Result struct {
	// Skipped, unless empty, says why the data cannot support a probe. The
	// estimates are then undefined, and BestLayer is nil.
	Skipped string `json:"skipped,omitempty"`

	N       int            `json:"n"` // items
	Groups  int            `json:"groups"`
	Classes map[string]int `json:"classes"` // rows by label

	// Conditional is the headline. It is nil if the probe was skipped.
	Conditional *Conditional `json:"conditional"`

	// Accuracy is that of the activations alone, under the layer, the form and the
	// regularisation which each fold chose without its held-out rows: its entry of
	// Choices. It is usually below the best entry of Layers, which is a maximum
	// over held-out scores and so too high.
	Accuracy analysis.Estimate `json:"accuracy"`
	Choices  []Choice          `json:"choices,omitempty"`
	// BestLayer did best inside the training folds, all taken together.
	BestLayer *int    `json:"best_layer"`
	Layers    []Layer `json:"layers"`
	// Form and Penalty did best at BestLayer, in the same way. Give Fit that
	// form's states and classes.
	Form    string         `json:"form,omitempty"`
	Forms   []FormAccuracy `json:"forms,omitempty"`
	Penalty float64        `json:"penalty,omitempty"`
	Quality

	// ReadableFrom is the lowest layer whose held-out AUC is above its ChanceAUC, and
	// BeatsTextFrom the lowest whose accuracy is above that of Rivals.Text. Both
	// are tested at 5% over all the layers together, and are
	// nil if there is no such layer.
	ReadableFrom  *int `json:"readable_from"`
	BeatsTextFrom *int `json:"beats_text_from"`

	Baselines Baselines `json:"baselines"`
	// Gain is Accuracy less that of the most accurate baseline, paired by group.
	// BestBaseline names it: a key of Baselines in JSON.
	Gain         analysis.Estimate `json:"gain"`
	BestBaseline string            `json:"best_baseline,omitempty"`
	// Comparisons set the probe against each baseline that was fitted.
	Comparisons []Comparison `json:"comparisons,omitempty"`

	// Unconverged of all the Fits stopped short of their minimum.
	Fits        int `json:"fits"`
	Unconverged int `json:"unconverged"`
}

// A Choice is what one fold chose from its training rows.
type Choice struct {
	Layer   int     `json:"layer"`
	Form    string  `json:"form"`
	Penalty float64 `json:"penalty"`
}

// A Layer has a held-out Accuracy, with the form and the penalty chosen inside
// the training folds.
type Layer struct {
	Layer    int               `json:"layer"`
	Accuracy analysis.Estimate `json:"accuracy"`
	AUC      analysis.Estimate `json:"auc"`
	// ChanceAUC is the AUC of the same forms without any states. It is 0.5 for the
	// direct form, and more for one that can exploit a habit of picking one slot.
	ChanceAUC float64 `json:"chance_auc"`
}

// A FormAccuracy is the held-out Accuracy of one form, with the layer and the
// penalty chosen inside the training folds.
type FormAccuracy struct {
	Form     string            `json:"form"`
	Accuracy analysis.Estimate `json:"accuracy"`
}

// Baselines are accuracies on the probe's own folds that owe nothing to a link
// between the states and the labels.
type Baselines struct {
	// Majority predicts the commonest label of the training rows.
	Majority analysis.Estimate `json:"majority"`
	// Shuffled is the direct probe, with its choice of layer and penalty, trained
	// and scored on one random permutation of the labels.
	Shuffled analysis.Estimate `json:"shuffled"`
	// Metadata predicts from Data.Metadata and their interactions, by a table or
	// a regression that is chosen as the probe's layer is, or by one of
	// Data.Forms without its states. It is undefined without either.
	Metadata analysis.Estimate `json:"metadata"`

	// These are the accuracies of Data.Rivals, and undefined for those not given.
	Text        analysis.Estimate `json:"text"`
	Margin      analysis.Estimate `json:"margin"`
	Redacted    analysis.Estimate `json:"redacted"`
	Description analysis.Estimate `json:"description"`
}

func (b *Baselines) named(name string) *analysis.Estimate {
	return map[string]*analysis.Estimate{
		"majority": &b.Majority, "shuffled": &b.Shuffled, "metadata": &b.Metadata,
		"text": &b.Text, "margin": &b.Margin, "redacted": &b.Redacted, "description": &b.Description,
	}[name]
}

// A Comparison is one baseline's scores, and the probe's less them, paired by group.
type Comparison struct {
	Baseline string            `json:"baseline"`
	Accuracy analysis.Estimate `json:"accuracy"`
	Quality
	Gain    analysis.Estimate `json:"gain"`
	AUCGain analysis.Estimate `json:"auc_gain"`
	// ByDefinition marks a baseline from which the labels were computed. It is
	// never the best baseline.
	ByDefinition bool `json:"by_definition,omitempty"`
}

// undefined is the estimate of what was not measured.
var undefined = analysis.Estimate{Value: math.NaN(), Lo: math.NaN(), Hi: math.NaN(), StdErr: math.NaN()}

// newResult returns a Result in which nothing is measured yet.
func newResult(skipped string) *Result {
	none := undefined
	return &Result{
		Skipped: skipped, Classes: map[string]int{}, Layers: []Layer{},
		Accuracy: none, Gain: none, Quality: Quality{AUC: none, Brier: none},
		Baselines: Baselines{none, none, none, none, none, none, none},
	}
}

// A baseline has predictions of labels, which are the sample's unless shuffled.
type baseline struct {
	name   string
	labels []int
	*predictions
	byDefinition bool
}

// compare fills in the scores and the gains.
func (r *Result) compare(s *sample, folds []fold, probe *predictions, all []baseline) {
	hits, auc := s.hitSums(probe.hits), s.auc(probe, s.labels, folds)
	r.Accuracy, r.Quality = meanOf(hits), s.quality(probe, s.labels, auc)
	top := math.Inf(-1)
	for _, b := range all {
		ownHits, ownAUC := s.hitSums(b.hits), s.auc(b.predictions, b.labels, folds)
		c := Comparison{
			Baseline: b.name, Accuracy: meanOf(ownHits), Quality: s.quality(b.predictions, b.labels, ownAUC),
			Gain: gain(ownHits, hits), AUCGain: gain(ownAUC, auc), ByDefinition: b.byDefinition,
		}
		r.Comparisons, *r.Baselines.named(b.name) = append(r.Comparisons, c), c.Accuracy
		if c.Accuracy.Value > top && !b.byDefinition {
			top, r.BestBaseline, r.Gain = c.Accuracy.Value, b.name, c.Gain
		}
	}
}
