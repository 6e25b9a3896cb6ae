package analysis

import (
	"encoding/json"
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// alpha is the level of every test, and intervals cover 1 − alpha.
const alpha = 0.05

// MinClusters is the fewest clusters that can support a verdict. All of G
// clusters fall on one side by chance with probability 2^(1−G), which is below
// 5% from six onwards.
const MinClusters = 6

// An Estimate is a statistic with its 95% interval. NaN means undefined.
//
// In JSON it is {"value", "lo", "hi", "n", "clusters"}, with null for NaN. Give
// it a field name in your own structs: embedded, its MarshalJSON would stand
// for the whole struct and hide the other fields.
type Estimate struct {
	Value  float64
	Lo, Hi float64
	// StdErr is the standard error behind the interval. It is not in the JSON.
	StdErr   float64
	N        int // items
	Clusters int // clusters that contribute to Value
}

// Defined reports whether e has a value.
func (e Estimate) Defined() bool { return !math.IsNaN(e.Value) }

// HasInterval reports whether e has an interval. A value has none if it rests
// on one cluster, or on fewer than MinClusters that agree exactly.
func (e Estimate) HasInterval() bool { return !math.IsNaN(e.Lo) && !math.IsNaN(e.Hi) }

// P returns the two-sided p-value for the hypothesis that the true value is
// null, or NaN if e has no interval.
//
// It refers (Value − null) / StdErr to Student's t with G − 1 degrees of
// freedom for G clusters, but is never below 2^(1−G), the least that a test by
// flipping the clusters' signs can give. A few clusters that happen to agree
// have a tiny standard error, and prove nothing.
func (e Estimate) P(null float64) float64 {
	if !e.HasInterval() || e.Clusters < 2 {
		return math.NaN()
	}
	distance := math.Abs(e.Value - null)
	if distance <= roundoff {
		return 1
	}
	floor := math.Pow(2, float64(1-e.Clusters))
	if e.StdErr == 0 {
		return floor
	}
	return max(floor, 2*studentsT(e.Clusters).CDF(-distance/e.StdErr))
}

func studentsT(clusters int) distuv.StudentsT {
	return distuv.StudentsT{Sigma: 1, Nu: float64(clusters - 1)}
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
