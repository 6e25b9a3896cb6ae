package probe

import (
	"math"

	"github.com/fairprobe/fairprobe/analysis"
)

// Conditional says what the activations add to all that is known without them. It is
// the conditional probing of Hewitt, Ethayarajh, Liang and Manning (2021): a
// predictor that has the baselines and the states, against the same one without
// the states. Each is a stack of its parts' predictions, fitted in the training folds.
type Conditional struct {
	// Given names the baselines that both predictors have, of "metadata" and "text".
	// Without either, they have only how common each label is.
	Given   []string    `json:"given"`
	Without Performance `json:"without_states"`
	With    Performance `json:"with_states"`
	// AccuracyGain is With's accuracy less Without's, and LogLossGain is Without's
	// log-loss less With's: the conditional V-information. Both are paired by
	// group, and positive where the states help.
	AccuracyGain analysis.Estimate `json:"accuracy_gain"`
	LogLossGain  analysis.Estimate `json:"log_loss_gain"`
	// Significant means that the confidence interval of LogLossGain is above zero,
	// and its value at least 0.01 bits.
	Significant bool `json:"significant"`
	// Choices has what each fold added: that which lowered its training rows'
	// out-of-fold log-loss most.
	Choices []Choice `json:"choices"`
}

// Performance holds a predictor's held-out scores.
type Performance struct {
	Accuracy analysis.Estimate `json:"accuracy"`
	// LogLoss is the mean of −log₂ p(label), in bits.
	LogLoss analysis.Estimate `json:"log_loss"`
}

// minGain is in bits. Two predictors that are both always right still differ a
// little in confidence, and do so on every item.
const minGain = 0.01

var bits = analysis.Metric{Name: mean.Name, Unit: "bits", Value: analysis.Ratio}

// A conditionalProbe adds each trial of the states to the stacked baselines, and keeps each fold's best.
type conditionalProbe struct {
	*sample
	without trial
	with    *selector
}

func newConditionalProbe(s *sample, folds []fold, baselines []trial) *conditionalProbe {
	c := &conditionalProbe{sample: s, with: newSelector(folds, s.labels, byLogLoss)}
	c.without, _ = c.stack(baselines...)
	return c
}

// stack also returns each fold's weights.
func (c *conditionalProbe) stack(members ...trial) (trial, [][]float64) {
	folds := c.with.folds
	t, weights := newTrial(len(folds), c.labels), make([][]float64, len(folds))
	inParallel(len(folds), func(f int) {
		var inner, outer []*predictions
		for _, member := range members {
			inner, outer = append(inner, member.inner[f]), append(outer, member.predictions)
		}
		s := newStack(inner, folds[f].train, c.labels)
		t.inner[f], weights[f] = newPredictions(c.labels), s.weights
		t.scores[f] = s.score(inner, folds[f].train, c.labels, t.inner[f])
		s.score(outer, folds[f].test, c.labels, t.predictions)
	})
	return t, weights
}

func (c *conditionalProbe) consider(states trial) {
	t, weights := c.stack(c.without, states)
	t.config, t.penalties = states.config, states.penalties
	for f, fold := range c.with.folds {
		if weights[f][1] == 0 { // stacking the baselines a second time is no gain from the states
			t.scores[f] = c.without.scores[f]
			t.take(c.without.predictions, fold.test)
		}
	}
	c.with.consider(t)
}

func (c *conditionalProbe) result(given []string, penalties []float64) *Conditional {
	score := func(f *predictions) (hits, loss *analysis.Sums, p Performance) {
		hits = c.hitSums(f.hits)
		loss = c.sum(indices(len(c.labels)), func(row int) float64 { return -math.Log2(f.at(row)[c.labels[row]]) })
		return hits, loss, Performance{meanOf(hits), loss.Estimate(bits, analysis.Slice{})}
	}
	hitsWithout, lossWithout, without := score(c.without.predictions)
	hitsWith, lossWith, with := score(c.with.predictions)
	fall := analysis.Difference(lossWith, lossWithout, bits, analysis.Slice{})
	return &Conditional{
		Given: given, Without: without, With: with, AccuracyGain: gain(hitsWithout, hitsWith), LogLossGain: fall,
		Significant: fall.Lo > 0 && fall.Value >= minGain && fall.Clusters >= analysis.MinClusters,
		Choices:     c.with.choices(penalties),
	}
}
