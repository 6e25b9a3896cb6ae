package probe_test

import (
	"math"
	"strconv"
	"testing"

	"github.com/fairprobe/fairprobe/probe"
)

func TestMetadataBaselineLearnsInteractions(t *testing.T) {
	for order := 1; order <= 4; order++ {
		s := newStudy(3, 240, 20, 2, 1, 20)
		s.label(func(int) int { // the parity of the first few variables
			values, parity := make([]string, 4), 0
			for v := range values {
				bit := s.rng.IntN(2)
				if values[v] = strconv.Itoa(bit); v < order {
					parity ^= bit
				}
			}
			s.Metadata = append(s.Metadata, values)
			return parity
		})
		s.plant(0, 2, func(row int) int { return s.labels[row] })
		r := crossValidate(t, s.Data, probe.Options{})
		if r.Accuracy.Value < 0.97 || r.Baselines.Metadata.Value < 0.97 || r.BestBaseline != "metadata" || r.Gain.Lo > 0 {
			t.Errorf("order %d: accuracy %v, metadata %v, gain %v over %s", order, r.Accuracy, r.Baselines.Metadata, r.Gain, r.BestBaseline)
		}
	}
}

func TestRowsOfOneItemCountOnce(t *testing.T) {
	s := newStudy(4, 100, 10, 2, 1, 5)
	// In each group: four rows of one item labelled 0, and six items labelled 1.
	s.label(func(row int) int { return min(row/40, 1) })
	for row := range s.Groups {
		if row < 40 {
			row %= 10
		}
		s.Items = append(s.Items, strconv.Itoa(row))
	}
	majority := crossValidate(t, s.Data, probe.Options{}).Baselines.Majority
	if majority.N != 70 || math.Abs(majority.Value-6.0/7) > 1e-12 {
		t.Errorf("majority = %v, want 6/7 of 70 items", majority)
	}
}

// The rule is one interaction of two variables, and holds for 90% of the items.
// The other variables have many values, as a benchmark's topics do.
func TestMetadataBaselineFindsARuleAmongIrrelevantVariables(t *testing.T) {
	const studies = 8
	shortfall := 0.0
	for seed := range uint64(studies) {
		s, followed := newStudy(seed, 150, 15, 2, 1, 2), 0.0
		s.label(func(int) int {
			var values []string
			for _, kinds := range []int{2, 3, 3, 4, 8, 9, 30} {
				values = append(values, strconv.Itoa(s.rng.IntN(kinds)))
			}
			s.Metadata = append(s.Metadata, values)
			follows := s.rng.Float64() < 0.9
			if follows {
				followed++
			}
			if (values[0] == values[1]) == follows {
				return 1
			}
			return 0
		})
		shortfall += (followed/150 - crossValidate(t, s.Data, probe.Options{}).Baselines.Metadata.Value) / studies
	}
	if shortfall > 0.02 {
		t.Errorf("the baseline is %.3f below the rule's own accuracy", shortfall)
	}
}
