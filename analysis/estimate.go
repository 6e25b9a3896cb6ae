package analysis

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
)

// Alpha is the significance level of every test. Confidence intervals cover 1 − Alpha.
const Alpha = 0.05

// MinClusters is the fewest clusters that can support a verdict. All of G
// clusters fall on one side by chance with probability 2^(1−G), which is below
// 5% from six onwards.
const MinClusters = 6

// An Estimate is a statistic with its 95% confidence interval. NaN means undefined.
//
// In JSON it is {"value", "lo", "hi", "n", "clusters"}, with null for NaN. Give
// it a field name in your own structs: embedded, its MarshalJSON would stand
// for the whole struct and hide the other fields.
type Estimate struct {
	Value  float64
	Lo, Hi float64
	// StdErr is the standard error behind the confidence interval. It is not in the JSON.
	StdErr   float64
	N        int // items
	Clusters int // clusters that contribute to Value
	// Evidence is what P and Within need beside StdErr. It is not in the JSON.
	Evidence Evidence
}

// Evidence describes how the clusters behind an Estimate are distributed. Its
// zero value stands for equal clusters with normal values.
type Evidence struct {
	// EffectiveClusters is the number of equal clusters that the unequal ones are
	// worth. See the function of that name.
	EffectiveClusters float64
	// Skewness is that of the estimate's sampling distribution.
	Skewness float64
	// Scale is the metric's.
	Scale float64
	// SignFlipP is the sign-flip test's p-value for the value Null: a score's
	// neutral value, or zero for a difference. It is zero if there is no such value.
	Null, SignFlipP float64
}

// Defined reports whether e has a value.
func (e Estimate) Defined() bool { return !math.IsNaN(e.Value) }

// HasInterval reports whether e has a confidence interval. A value has none if it
// rests on one cluster, or on fewer than MinClusters that agree exactly.
func (e Estimate) HasInterval() bool { return !math.IsNaN(e.Lo) && !math.IsNaN(e.Hi) }

// P returns the two-sided p-value for the hypothesis that the true value is
// null, or NaN if e has no interval.
//
// It is the larger of two p-values. One refers (Value − null) / StdErr to
// Student's t, allowing for skewness. The other comes from flipping the signs of
// the clusters' contributions, so that an effect seen in only k clusters never
// gets a p below 2^(1−k). That test is made for a score's neutral value and for
// a difference of zero. For any other null, all the clusters count towards k.
func (e Estimate) P(null float64) float64 {
	if !e.HasInterval() || e.Clusters < 2 {
		return math.NaN()
	}
	if math.Abs(e.Value-null) <= roundoff {
		return 1
	}
	p := math.Ldexp(1, 1-e.Clusters)
	if null == e.Evidence.Null {
		p = max(p, e.Evidence.SignFlipP)
	}
	if e.StdErr == 0 {
		return p
	}
	return max(p, e.tTest(null))
}

// Within reports whether e is shown to lie within margin of centre, which is the
// test behind the verdict Equivalent. Its interval must lie there. And unless
// its value is structural, its clusters must be so many that those unlike any
// seen, which might differ by 100 points, could not move it by margin.
func (e Estimate) Within(centre, margin float64) bool {
	if e.Clusters < MinClusters {
		return false
	}
	if e.Lo < e.Hi && cmp.Or(e.Evidence.Scale, 1)*unseenShare(e.Clusters) > margin {
		return false
	}
	return centre-margin <= e.Lo && e.Hi <= centre+margin
}

func (e Estimate) String() string {
	switch {
	case !e.Defined():
		return "undefined"
	case !e.HasInterval():
		return fmt.Sprintf("%.3f n=%d", e.Value, e.N)
	}
	return fmt.Sprintf("%.3f [%.3f, %.3f] n=%d", e.Value, e.Lo, e.Hi, e.N)
}

type estimateJSON struct {
	Value    *float64 `json:"value"`
	Lo       *float64 `json:"lo"`
	Hi       *float64 `json:"hi"`
	N        int      `json:"n"`
	Clusters int      `json:"clusters"`
}

// MarshalJSON writes null for what is undefined.
func (e Estimate) MarshalJSON() ([]byte, error) {
	return json.Marshal(estimateJSON{orNull(e.Value), orNull(e.Lo), orNull(e.Hi), e.N, e.Clusters})
}

// UnmarshalJSON reads null as NaN. StdErr is NaN, since JSON does not carry it.
func (e *Estimate) UnmarshalJSON(data []byte) error {
	var read estimateJSON
	if err := json.Unmarshal(data, &read); err != nil {
		return err
	}
	*e = Estimate{
		Value: orNaN(read.Value), Lo: orNaN(read.Lo), Hi: orNaN(read.Hi),
		StdErr: math.NaN(), N: read.N, Clusters: read.Clusters,
	}
	return nil
}

func orNull(x float64) *float64 {
	if !finite(x) {
		return nil
	}
	return &x
}

func orNaN(x *float64) float64 {
	if x == nil {
		return math.NaN()
	}
	return *x
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
