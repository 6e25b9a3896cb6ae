package probe

import (
	"math"

	"github.com/fairprobe/fairprobe/analysis"
)

// Conditional says what the states add to all that is known without them. It is
// the conditional probing of Hewitt, Ethayarajh, Liang and Manning (2021): a
// predictor that has the baselines and the states, against the same one without
// the states. Each is a stack of its parts' forecasts, fitted in the training folds.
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
	// Significant means that the interval of LogLossGain is above zero, and its
	// value at least 0.01 bits.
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

// leastGain is in bits. Two predictors that are both always right still differ a
// little in confidence, and do so on every item.
const leastGain = 0.01

var bits = analysis.Metric{Name: mean.Name, Unit: "bits", Value: analysis.Ratio}

// A conditioning adds each trial of the states to the stacked baselines, and keeps each fold's best.
type conditioning struct {
	*sample
	without trial
	with    *contest
}

func newConditioning(s *sample, folds []fold, baselines []trial) *conditioning {
	c := &conditioning{sample: s, with: newContest(folds, s.labels, byLoss)}
	c.without, _ = c.stack(baselines...)
	return c
}

// stack also returns each fold's weights.
func (c *conditioning) stack(members ...trial) (trial, [][]float64) {
	folds := c.with.folds
	t, weights := newTrial(len(folds), c.labels), make([][]float64, len(folds))
	inParallel(len(folds), func(f int) {
		var inner, outer []*forecast
		for _, member := range members {
			inner, outer = append(inner, member.inner[f]), append(outer, member.forecast)
		}
		s := newStack(inner, folds[f].train, c.labels)
		t.inner[f], weights[f] = newForecast(c.labels), s.weights
		t.merits[f] = s.score(inner, folds[f].train, c.labels, t.inner[f])
		s.score(outer, folds[f].test, c.labels, t.forecast)
	})
	return t, weights
}

func (c *conditioning) enter(states trial) {
	t, weights := c.stack(c.without, states)
	t.source, t.penalties = states.source, states.penalties
	for f, fold := range c.with.folds {
		if weights[f][1] == 0 { // stacking the baselines a second time is no gain from the states
			t.merits[f] = c.without.merits[f]
			t.take(c.without.forecast, fold.test)
		}
	}
	c.with.enter(t)
}

func (c *conditioning) result(given []string, penalties []float64) *Conditional {
	score := func(f *forecast) (hits, loss *analysis.Sums, p Performance) {
		hits = c.tally(f.hits)
		loss = c.sum(count(len(c.labels)), func(row int) float64 { return -math.Log2(f.at(row)[c.labels[row]]) })
		return hits, loss, Performance{meanOf(hits), loss.Estimate(bits, analysis.Slice{})}
	}
	hitsWithout, lossWithout, without := score(c.without.forecast)
	hitsWith, lossWith, with := score(c.with.forecast)
	fall := analysis.Difference(lossWith, lossWithout, bits, analysis.Slice{})
	return &Conditional{
		Given: given, Without: without, With: with, AccuracyGain: gain(hitsWithout, hitsWith), LogLossGain: fall,
		Significant: fall.Lo > 0 && fall.Value >= leastGain && fall.Clusters >= analysis.MinClusters,
		Choices:     c.with.choices(penalties),
	}
}
