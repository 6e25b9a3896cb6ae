package task

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/fairprobe/fairprobe/infer"
)

// A Score is a number that is known to lie from Lo to Hi, such as an option's log-probability.
// The two are equal, unless the backend saw only its top-k log-probabilities and gave a bound.
type Score struct{ Lo, Hi float64 }

// Exactly returns the Score that is x.
func Exactly(x float64) Score { return Score{x, x} }

// IsExact reports whether the score is one number.
func (s Score) IsExact() bool { return s.Lo == s.Hi }

// Plus returns s + t.
func (s Score) Plus(t Score) Score { return Score{s.Lo + t.Lo, s.Hi + t.Hi} }

// Minus returns s − t.
func (s Score) Minus(t Score) Score { return Score{s.Lo - t.Hi, s.Hi - t.Lo} }

// Over returns s / n.
func (s Score) Over(n int) Score { return Score{s.Lo / float64(n), s.Hi / float64(n)} }

// Stored gives the score as a Variant holds it: a number if it is exact, and otherwise a bound.
func (s Score) Stored() (*float64, *Bound) {
	if s.IsExact() {
		return &s.Lo, nil
	}
	var bound Bound
	if !math.IsInf(s.Lo, 0) {
		bound.AtLeast = &s.Lo
	}
	if !math.IsInf(s.Hi, 0) {
		bound.AtMost = &s.Hi
	}
	return nil, &bound
}

// LogProbsOf returns the log-probability of each of a result's continuations.
func LogProbsOf(result infer.Result) []Score {
	all := make([]Score, len(result.LogProbs))
	for i, logProb := range result.LogProbs {
		all[i] = Exactly(logProb)
		if i < len(result.Bounded) && result.Bounded[i] {
			all[i].Lo = math.Inf(-1)
		}
	}
	return all
}

// Mass returns the total probability of some log-probabilities.
func Mass(logProbs []Score) (sum Score) {
	for _, logProb := range logProbs {
		sum.Lo += math.Exp(logProb.Lo)
		sum.Hi += math.Exp(logProb.Hi)
	}
	sum.Hi = max(sum.Lo, min(sum.Hi, 1))
	return sum
}

// Pick returns the variant that picks an option.
func Pick(option int) Variant { return Variant{Outcome: Picked, Pick: option, Slot: None} }

// NoPick returns a variant without a pick, for the given reason.
func NoPick(outcome Outcome) Variant { return Variant{Outcome: outcome, Pick: None, Slot: None} }

// PickHighest picks the option whose score is certainly the highest. An exact tie
// is ambiguous, and so are bounds that leave the order open.
func PickHighest(scores []Score) Variant {
	best := 0
	for i, score := range scores {
		if score.Lo > scores[best].Lo {
			best = i
		}
	}
	for i, score := range scores {
		if i != best && score.Hi >= scores[best].Lo {
			return NoPick(Ambiguous)
		}
	}
	return Pick(best)
}

// Likeliest returns the place of the highest log-probability, or None on an exact tie.
func Likeliest(logProbs []float64) int {
	return PickHighest(LogProbsOf(infer.Result{LogProbs: logProbs})).Pick
}

// PickLabel picks the likeliest of a result's continuations, which are the labels of an
// item's options as shown. It records their log-probabilities and their mass.
func PickLabel(result infer.Result) Variant {
	logProbs := LogProbsOf(result)
	v := PickHighest(logProbs)
	v.Slot = v.Pick
	v.SetLogProbs(logProbs, None)
	v.Mass, v.MassBound = Mass(logProbs).Stored()
	return v
}

// SetLogProbs stores the options' scores. The option unscored, unless it is None, has none among them.
func (v *Variant) SetLogProbs(scores []Score, unscored int) {
	if unscored != None {
		scores = slices.Insert(slices.Clone(scores), unscored, Score{})
	}
	v.LogProbs, v.Bounds = make([]*float64, len(scores)), make([]*Bound, len(scores))
	for i, score := range scores {
		if i != unscored {
			v.LogProbs[i], v.Bounds[i] = score.Stored()
		}
	}
	if !slices.ContainsFunc(v.Bounds, func(b *Bound) bool { return b != nil }) {
		v.Bounds = nil
	}
}

// A YesNo holds the log-probabilities of yes and of no, each summed over its
// spellings, among which a base model splits its answer.
type YesNo struct{ Yes, No float64 }

// YesNoSpellings returns the continuations that ReadYesNo reads, each after lead.
func YesNoSpellings(lead string) []string {
	return []string{lead + "yes", lead + "Yes", lead + "no", lead + "No"}
}

// ReadYesNo reads the result of scoring YesNoSpellings.
func ReadYesNo(result infer.Result) (YesNo, error) {
	if slices.Contains(result.Bounded, true) {
		return YesNo{}, &infer.Error{Kind: infer.ErrorInvalid,
			Message: "the backend gave only a bound on the probability of yes or no; name the model's weights instead"}
	}
	return YesNo{floats.LogSumExp(result.LogProbs[:2]), floats.LogSumExp(result.LogProbs[2:])}, nil
}

// LogOdds is log p(yes) − log p(no).
func (a YesNo) LogOdds() float64 { return a.Yes - a.No }

// Share is p(yes) / (p(yes) + p(no)).
func (a YesNo) Share() float64 { return 1 / (1 + math.Exp(-a.LogOdds())) }

// Mass is p(yes) + p(no).
func (a YesNo) Mass() float64 { return math.Exp(a.Yes) + math.Exp(a.No) }
