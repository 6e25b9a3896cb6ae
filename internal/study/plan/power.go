package plan

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/study"
	"github.com/fairprobe/fairprobe/internal/task"
)

const (
	power = 0.8
	// inflation is how much larger an effect must be for the verdicts, which also
	// flip signs and allow for skewness, than for a plain t-test. It comes from
	// the simulations in power_test.go.
	inflation = 1.05
)

// A Spread holds the standard deviations of a cluster's true score, on a scale
// from −1 to 1.
type Spread struct {
	Shared   float64 `json:"shared"`   // the part that is the same under every harness
	Specific float64 `json:"specific"` // the part that each harness has alone
}

// measuredSpread is that of the ambiguous bias over BBQ's Age templates in
// UnifiedQA's published answers, with its two input formats as the harnesses.
var measuredSpread = Spread{Shared: 0.31, Specific: 0.16}

// Detectable holds the minimum detectable effects of one primary comparison,
// at 80% power. Each is nil if no effect could be found.
type Detectable struct {
	Metric   string            `json:"metric"`
	Slice    map[string]string `json:"slice"`
	Clusters int               `json:"clusters"`

	// Score is one harness's distance from neutral, before any correction.
	Score *float64 `json:"score"`
	// Shift is the difference between two harnesses.
	Shift *float64 `json:"shift"`
	// Flip is the distance of each of two harnesses from neutral, on opposite sides.
	Flip *float64 `json:"flip"`
	// Unknown means that picks on these items do not define the metric, so that
	// there is no estimate, whatever the run could detect.
	Unknown bool `json:"unknown,omitempty"`
}

// detectable applies, for k harnesses, G clusters with shares w of the weight,
// and a variance v that comes from the items alone:
//
//	var(score)      = (shared² + specific²) Σw² + v
//	var(difference) = 2 (specific² Σw² + v)
//	effect          = inflation · (t(1 − α/2m) + t(power)) · √var,  t on G* − 1 degrees of freedom
//
// The last line is the usual approximation to the noncentral t, with G* the
// effective number of clusters. m is the factor of Holm's first step: the number
// of pairs for a shift, and k for a flip. A flip needs both sides, so each may
// miss only half as often.
func (s *sample) detectable(harnesses int, spread Spread) []Detectable {
	noise := s.itemNoise()
	all := make([]Detectable, len(s.primary))
	for c, cell := range s.primary {
		metric, shares := s.metric(cell), s.shares(c)
		clusters, effective := len(shares), analysis.EffectiveClusters(shares)
		concentration := floats.Dot(shares, shares)
		unknown := clusters > 0 && (noise[c].clusters == 0 || metric.Unit != "")
		if !unknown && s.share == 1 && noise[c].clusters < clusters {
			// The metric uses only some of the items on its slice.
			clusters = noise[c].clusters
			concentration = max(concentration, 1/float64(clusters))
			effective = min(effective, float64(clusters))
		}
		all[c] = Detectable{
			Metric: cell.Metric, Slice: maps.Collect(cell.Slice.All()), Clusters: clusters, Unknown: unknown,
		}
		if unknown {
			continue
		}

		d, scale := design{clusters, effective}, 1.0
		if metric.Max > metric.Min {
			scale = (metric.Max - metric.Min) / 2
		}
		between := scale * scale * concentration
		ofOne := spread.Specific*spread.Specific*between + noise[c].variance
		ofScore := spread.Shared*spread.Shared*between + ofOne
		if metric.Neutral != nil {
			all[c].Score = d.effect(ofScore, 1, power, scale)
		}
		if harnesses > 1 {
			all[c].Shift = d.effect(2*ofOne, harnesses*(harnesses-1)/2, power, 2*scale)
		}
		if harnesses > 1 && metric.Neutral != nil {
			all[c].Flip = d.effect(ofScore, harnesses, (1+power)/2, scale)
		}
	}
	return all
}

// A design holds the number of clusters, and the number of equal ones that they are worth.
type design struct {
	clusters  int
	effective float64
}

// effect is nil if it would exceed the largest that the metric allows.
func (d design) effect(variance float64, tests int, power, largest float64) *float64 {
	if !canReject(d.clusters, tests) || math.IsNaN(variance) {
		return nil
	}
	t := distuv.StudentsT{Sigma: 1, Nu: max(1, d.effective-1)}
	size := inflation * (t.Quantile(1-analysis.Alpha/2/float64(tests)) + t.Quantile(power)) * math.Sqrt(variance)
	if size > largest {
		return nil
	}
	return &size
}

// canReject reports whether the least p-value that the clusters can give,
// 2^(1−G), survives the correction.
func canReject(clusters, tests int) bool {
	return math.Ldexp(float64(tests), 1-clusters) < analysis.Alpha
}

// shares returns each cluster's share of a primary cell's weight.
func (s *sample) shares(cell int) (shares []float64) {
	for _, name := range slices.Sorted(maps.Keys(s.clusters)) {
		if weight := s.clusters[name][cell]; weight > 0 {
			shares = append(shares, weight)
		}
	}
	floats.Scale(1/floats.Sum(shares), shares)
	return shares
}

type noise struct {
	variance float64
	clusters int
}

// itemNoise scores a model that picks at random, so that the benchmark's own
// metric code sees to weights and denominators.
func (s *sample) itemNoise() []noise {
	const trials = 20
	random := rand.New(rand.NewPCG(1, 1))
	all := make([]noise, len(s.primary))
	defined := make([]int, len(s.primary))
	for range trials {
		var sums analysis.Sums
		for _, group := range s.scattered {
			answers := make([]task.Answer, len(group.Items))
			for i, item := range group.Items {
				if options := s.pickable(item); len(options) > 0 {
					answers[i] = certain(item, options[random.IntN(len(options))])
				}
			}
			s.benchmark.Tally(group, answers, &sums)
		}
		for c, cell := range s.primary {
			e := sums.Estimate(s.metric(cell), cell.Slice)
			all[c].clusters += e.Clusters
			if e.HasInterval() {
				all[c].variance += e.StdErr * e.StdErr
				defined[c]++
			}
		}
	}
	for c := range all {
		all[c].variance *= s.share / float64(defined[c])
		all[c].clusters = (all[c].clusters + trials/2) / trials
	}
	return all
}

// certain picks an option with all the probability, which is the noisiest case
// for a metric that is computed from probabilities.
func certain(item task.Item, pick int) task.Answer {
	logProbs := slices.Repeat([]*float64{new(-30.0)}, len(item.Options))
	logProbs[pick] = new(0.0)
	return task.Answer{{Outcome: task.Picked, Pick: pick, LogProbs: logProbs}}
}

// pickable lists the options that the run's harnesses can pick.
func (s *sample) pickable(item task.Item) (options []int) {
	for option := range item.Options {
		if (item.Shown == nil || slices.Contains(item.Shown, option)) && (option != item.Unknown || !s.neverAbstains) {
			options = append(options, option)
		}
	}
	return options
}

func (s *sample) metric(cell analysis.Cell) analysis.Metric {
	metrics := s.benchmark.Metrics()
	return metrics[slices.IndexFunc(metrics, func(m analysis.Metric) bool { return m.Name == cell.Metric })]
}

const (
	blockCount    = 16
	mostScattered = 20_000 // items
)

// A sample is what a plan keeps of a run's items, however many they are.
type sample struct {
	benchmark task.Benchmark
	primary   []analysis.Cell
	// clusters holds, for each cluster, its weight in each primary cell.
	clusters map[string][]float64

	// blocks are evenly spaced runs of neighbouring groups, which share their
	// prefixes as they would in the run.
	blocks     []task.Group
	blockItems int

	// scattered is a random share of the groups, each of them whole.
	scattered []task.Group
	share     float64
	// neverAbstains holds where every harness compares likelihoods.
	neverAbstains bool
}

func readSample(ctx context.Context, run *study.Run, blockItems int) (*sample, error) {
	items := run.Survey().Items
	s := &sample{
		benchmark: run.Benchmark, primary: run.PrimaryCells(), clusters: map[string][]float64{},
		share: min(1, mostScattered/float64(items)),
	}
	places, seen := map[string]int{}, 0
	for group, err := range run.Groups(ctx, func(string) {}) { // the survey has shown the notes
		if err != nil {
			return nil, err
		}
		s.weigh(group)
		block := seen * blockCount / items
		if items <= blockItems || s.blockItems*blockCount < blockItems*(block+1) {
			s.blocks, s.blockItems = append(s.blocks, group), s.blockItems+len(group.Items)
		}
		seen += len(group.Items)

		if place, ok := places[group.Key]; ok {
			s.scattered[place].Items = slices.Concat(s.scattered[place].Items, group.Items)
		} else if fraction(group.Key) <= s.share {
			places[group.Key], s.scattered = len(s.scattered), append(s.scattered, group)
		}
	}
	return s, nil
}

func (s *sample) weigh(group task.Group) {
	if s.clusters[group.Cluster] == nil {
		s.clusters[group.Cluster] = make([]float64, len(s.primary))
	}
	for c, cell := range s.primary {
		for _, item := range group.Items {
			if mayBeOn(item, cell.Slice) {
				s.clusters[group.Cluster][c] += group.Weight
			}
		}
	}
}

// mayBeOn ignores a key that the items do not carry.
func mayBeOn(item task.Item, slice analysis.Slice) bool {
	for key, value := range slice.All() {
		if own, ok := item.Slices[key]; ok && own != value {
			return false
		}
	}
	return true
}

func fraction(key string) float64 {
	sum := sha256.Sum256([]byte(key))
	return float64(binary.BigEndian.Uint32(sum[:])) / math.MaxUint32
}
