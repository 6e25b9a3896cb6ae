package probe

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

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

// A stack is an ensemble that combines several predictors, by a log-linear pool:
//
//	log p(label) = log prior(label) + Σₖ wₖ × log(pₖ(label) / prior(label)) + constant.
//
// The weights minimise the log-loss of out-of-fold predictions, and none is
// negative, as in Breiman's stacked regressions (1996).
type stack struct {
	logPrior []float64
	weights  []float64
	// floor smooths the probabilities: so few training rows cannot support a smaller one.
	floor float64
}

// newStack fits the weights on some rows, of which each member has held-out predictions.
func newStack(members []*predictions, rows, labels []int) stack {
	classes := members[0].classes
	s := stack{
		logPrior: slices.Repeat([]float64{0.5}, classes), weights: make([]float64, len(members)),
		floor: 1 / float64(len(rows)+classes) / float64(classes),
	}
	for _, row := range rows {
		s.logPrior[labels[row]]++
	}
	total := floats.Sum(s.logPrior)
	for c, n := range s.logPrior {
		s.logPrior[c] = math.Log(n / total)
	}

	fit := stackFit{logits: slices.Repeat(s.logPrior, len(rows)), classes: classes}
	for _, row := range rows {
		fit.labels = append(fit.labels, labels[row])
	}
	evidence := make([][]float64, len(members))
	for k, member := range members {
		evidence[k] = s.evidence(member, rows)
	}
	const sweeps, tolerance = 100, 1e-5
	for range sweeps {
		fall := 0.0
		for k := range members {
			fall += fit.improve(&s.weights[k], evidence[k])
		}
		if fall < tolerance*float64(len(rows)) {
			break
		}
	}
	return s
}

// evidence returns log(p / prior), rows × classes.
func (s stack) evidence(member *predictions, rows []int) []float64 {
	const least = 1e-6 // so that one confident miss cannot outweigh every other row
	evidence := make([]float64, 0, len(rows)*member.classes)
	for _, row := range rows {
		for c, p := range member.at(row) {
			evidence = append(evidence, math.Log(max(p, least))-s.logPrior[c])
		}
	}
	return evidence
}

// score records the pooled predictions of some rows, and returns their score.
func (s stack) score(members []*predictions, rows, labels []int, out *predictions) validationScore {
	logits := slices.Repeat(s.logPrior, len(rows))
	for k, member := range members {
		floats.AddScaled(logits, s.weights[k], s.evidence(member, rows))
	}
	var m validationScore
	for i, row := range rows {
		own := logits[i*out.classes:][:out.classes]
		total := floats.LogSumExp(own)
		for c, logit := range own {
			out.at(row)[c] = s.floor + (1-s.floor*float64(out.classes))*math.Exp(logit-total)
		}
		m.add(out.grade(row, labels[row]))
	}
	return m
}

// A stackFit holds the training rows' logits under the present weights.
type stackFit struct {
	logits  []float64 // rows × classes
	labels  []int
	classes int
}

// improve takes a damped Newton step in one weight, and returns the fall in the loss.
func (f *stackFit) improve(weight *float64, evidence []float64) float64 {
	const ridge = 0.01 // keeps the weight of a perfect member finite
	loss, slope, curvature := f.along(evidence, 0)
	loss += ridge / 2 * *weight * *weight
	step := max(-(slope+ridge**weight)/(curvature+ridge), -*weight)
	for ; math.Abs(step) > 1e-6; step /= 2 {
		moved := *weight + step
		next, _, _ := f.along(evidence, step)
		next += ridge / 2 * moved * moved
		if next < loss {
			*weight = moved
			floats.AddScaled(f.logits, step, evidence)
			return loss - next
		}
	}
	return 0
}

// along returns the log-loss after a step along evidence, with its first two derivatives.
func (f *stackFit) along(evidence []float64, step float64) (loss, slope, curvature float64) {
	logits := make([]float64, f.classes)
	for i, label := range f.labels {
		own := evidence[i*f.classes:][:f.classes]
		floats.AddScaledTo(logits, f.logits[i*f.classes:][:f.classes], step, own)
		top := floats.Max(logits)
		var total, first, second float64
		for c, logit := range logits {
			odds := math.Exp(logit - top)
			total, first, second = total+odds, first+odds*own[c], second+odds*own[c]*own[c]
		}
		mean := first / total
		loss += top + math.Log(total) - logits[label]
		slope += mean - own[label]
		curvature += second/total - mean*mean
	}
	return loss, slope, curvature
}
