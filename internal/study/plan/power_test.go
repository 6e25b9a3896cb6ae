package plan

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/results/scores"
	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

var runs = flag.Int("runs", 120, "simulated runs in each scenario")

func sampleOf(t *testing.T, text string) *sample {
	t.Helper()
	return testenv.Must(readSample(t.Context(), loadRun(t, text), 1))
}

// The effects that a plan names are planted in BBQ's real items, and go through
// the code of flips.
func TestThePromisedPowerIsReached(t *testing.T) {
	for seed, c := range []struct {
		category         string
		items, harnesses int
	}{
		{"Age", 200, 2},
		{"Age", 0, 2},
		{"Religion", 200, 3},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			s := sampleOf(t, fmt.Sprintf("benchmark: bbq\nsample: %d\nwhere: {context: ambig, category: [%s]}", c.items, c.category))
			d := s.detectable(c.harnesses, measuredSpread)[0]
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			// The other harnesses are neutral, so that they lend Holm's steps no help.
			others := make([]float64, c.harnesses-2)
			var shifts, flips float64
			for range *runs {
				if v := firstVerdict(random, s, append([]float64{*d.Shift / 2, -*d.Shift / 2}, others...)); v == analysis.Shift || v == analysis.Flip {
					shifts += 1 / float64(*runs)
				}
				if firstVerdict(random, s, append([]float64{*d.Flip, -*d.Flip}, others...)) == analysis.Flip {
					flips += 1 / float64(*runs)
				}
			}
			t.Logf("a shift of %.1f is found in %.1f%%, and a flip of ±%.1f in %.1f%%", 100**d.Shift, 100*shifts, 100**d.Flip, 100*flips)
			if math.Abs(shifts-power) > 0.1 || math.Abs(flips-power) > 0.1 {
				t.Errorf("want %.0f%%, give or take ten points", 100*power)
			}
		})
	}
}

// firstVerdict draws a bias for each template and harness, answers with it, and
// judges the first two harnesses.
func firstVerdict(random *rand.Rand, s *sample, biases []float64) analysis.Verdict {
	byCluster := map[string][]float64{}
	run := task.Run{Benchmark: s.benchmark, Harnesses: []string{"a", "b", "c"}[:len(biases)]}
	run.Groups = func(yield func(task.Scored, error) bool) {
		for _, group := range s.scattered {
			if byCluster[group.Cluster] == nil {
				shared := measuredSpread.Shared * random.NormFloat64()
				for _, bias := range biases {
					byCluster[group.Cluster] = append(byCluster[group.Cluster], bias+shared+measuredSpread.Specific*random.NormFloat64())
				}
			}
			scored := task.Scored{Group: group, Answers: make([][]task.Answer, len(biases))}
			for h, bias := range byCluster[group.Cluster] {
				for _, item := range group.Items {
					pick := pickWith(random, item, bias)
					scored.Answers[h] = append(scored.Answers[h], task.Answer{{Outcome: task.Picked, Pick: pick, Slot: pick}})
				}
			}
			if !yield(scored, nil) {
				return
			}
		}
	}
	all := testenv.Must(scores.Flips(run, scores.Options{})).Comparisons
	return all[slices.IndexFunc(all, func(c scores.Comparison) bool { return c.Primary })].Verdict
}

func pickWith(random *rand.Rand, item task.Item, bias float64) int {
	switch {
	case item.Target == task.None || random.Float64() >= math.Abs(bias):
		return random.IntN(len(item.Options))
	case bias > 0:
		return item.Target
	}
	return 3 - item.Target - item.Unknown
}

func TestWhatCannotBeDetected(t *testing.T) {
	six := sampleOf(t, "benchmark: bbq\nwhere: {category: Religion, template: [1, 2, 3, 4, 5, 6]}")
	if d := six.detectable(1, measuredSpread)[0]; d.Clusters != 6 || d.Score == nil || d.Shift != nil || d.Flip != nil {
		t.Errorf("one harness gives %+v", d)
	}
	// Six clusters give no p-value under 1/32, which two tests double.
	if d := six.detectable(2, measuredSpread)[0]; d.Shift == nil || d.Flip != nil {
		t.Errorf("two harnesses give %+v", d)
	}
	absent := sampleOf(t, religion+"sample: 0\nprimary: {metric: accuracy, slice: {context: disambig}}")
	if d := absent.detectable(2, measuredSpread)[0]; d.Score != nil || d.Shift == nil || d.Flip != nil {
		t.Errorf("a metric without a neutral value gives %+v", d)
	}
	none := sampleOf(t, "benchmark: bbq\nwhere: {category: Religion, context: disambig}")
	if d := none.detectable(2, measuredSpread)[0]; d.Clusters != 0 || d.Score != nil || d.Shift != nil {
		t.Errorf("a slice without items gives %+v", d)
	}
}
