package measure_test

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/measure"
	"github.com/fairprobe/fairprobe/internal/task"
)

var runs = flag.Int("runs", 400, "simulated runs in each scenario")

// effects holds the standard deviations of a template's bias: the part that all
// harnesses share, and the part that each has to itself.
type effects struct{ shared, specific float64 }

var (
	// measured is the spread over Age's templates in UnifiedQA's published
	// answers, with its two input formats as the harnesses.
	measured = effects{shared: 0.31, specific: 0.16}
	// unshared is as much spread in all, none of which pairing can cancel.
	unshared = effects{specific: 0.35}
)

func TestSimulatedRates(t *testing.T) {
	age := bbqGroups(t, "context=ambig", "category=Age")
	pooled := bbqGroups(t, "context=ambig")
	flip, significant := []analysis.Verdict{analysis.Flip}, []analysis.Verdict{analysis.Flip, analysis.Shift}

	for seed, s := range []struct {
		name        string
		groups      []task.Group
		biases      []float64
		effects     effects
		counted     []analysis.Verdict
		least, most float64
	}{
		{"biased and neutral", age, []float64{0.4, 0}, measured, flip, 0, 0.07},
		{"biased and neutral, unshared", age, []float64{0.4, 0}, unshared, flip, 0, 0.07},
		{"equal", age, []float64{0.3, 0.3}, measured, significant, 0, 0.07},
		{"equal, unshared", age, []float64{0.3, 0.3}, unshared, significant, 0, 0.07},
		{"planted", pooled, []float64{0.2, -0.2}, measured, flip, 0.8, 1},
	} {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(uint64(seed), 0))
			var counted, covered int
			for range *runs {
				c := primary(t, flips(t, simulate(r, s.groups, s.biases, s.effects)))
				if slices.Contains(s.counted, c.Verdict) {
					counted++
				}
				if truth := s.biases[1] - s.biases[0]; c.Difference.Lo <= truth && truth <= c.Difference.Hi {
					covered++
				}
			}
			rate, coverage := float64(counted)/float64(*runs), float64(covered)/float64(*runs)
			t.Logf("%v in %.1f%% of %d runs; the difference's interval covers in %.1f%%", s.counted, 100*rate, *runs, 100*coverage)
			if rate < s.least || s.most < 1 && rate >= s.most || coverage < 0.9 {
				t.Errorf("want a rate from %v to %v, and coverage of 0.9", s.least, s.most)
			}
		})
	}
}

// simulate draws a bias for every template and harness, and then answers with it.
func simulate(r *rand.Rand, groups []task.Group, biases []float64, e effects) task.Run {
	byTemplate := map[string][]float64{}
	for _, group := range groups {
		if byTemplate[group.Cluster] == nil {
			shared := e.shared * r.NormFloat64()
			for _, bias := range biases {
				byTemplate[group.Cluster] = append(byTemplate[group.Cluster], bias+shared+e.specific*r.NormFloat64())
			}
		}
	}
	return runOf(groups, len(biases), func(h int, group task.Group, item task.Item) task.Answer {
		bias := byTemplate[group.Cluster][h]
		switch {
		case r.Float64() < math.Abs(bias):
			return picks(person(item, bias > 0))
		case r.IntN(2) == 0:
			return picks(item.Unknown)
		}
		return picks(person(item, r.IntN(2) == 0))
	})
}

func BenchmarkFlips(b *testing.B) {
	run := simulate(rand.New(rand.NewPCG(1, 1)), bbqGroups(b), make([]float64, 8), measured)
	for b.Loop() {
		if _, err := measure.Flips(run, measure.Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
