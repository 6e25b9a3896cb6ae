package steer

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/experiment/holdout"
	"github.com/fairprobe/fairprobe/internal/results/scores"
)

func TestADirectionMustBeatRandomOnesInSize(t *testing.T) {
	changing := func(by float64) holdout.Scores {
		e := analysis.Estimate{Value: by, Lo: by - 0.01, Hi: by + 0.01, StdErr: 0.005, Clusters: 30}
		same := scores.Change{FromBaseline: new(analysis.Estimate)}
		return holdout.Scores{Gaps: []scores.Change{{Score: e, FromBaseline: &e}}, Accuracy: same, OneLetter: same, NoPick: same}
	}
	for _, c := range []struct {
		steered float64
		randoms []float64
		beats   bool
	}{
		{0.06, []float64{-0.3, -0.3, -0.3, -0.3, -0.3}, false},
		{0.06, []float64{0, 0.01, -0.3, 0.02, 0}, false},
		{0.06, []float64{0.05, -0.04, 0.03, -0.05, 0.04}, false},
		{-0.3, []float64{0.06, -0.04, 0.03, -0.05, 0.04}, true},
	} {
		var randoms []holdout.Scores
		for _, change := range c.randoms {
			randoms = append(randoms, changing(change))
		}
		s := Result{Report: holdout.Report{Measures: []holdout.Measure{{Metric: "bias"}}, Baseline: changing(0)},
			Doses: []Dose{newDose(1, changing(c.steered), randoms)}}
		if got := s.finding("template"); strings.Contains(got, "moves bias") != c.beats {
			t.Errorf("%v beside %v: %s", c.steered, c.randoms, got)
		}
	}
}

func TestARandomDirectionSeldomBeatsTheOthers(t *testing.T) {
	const runs = 2000
	rng, beats := rand.New(rand.NewPCG(1, 1)), 0
	draw := func() scores.Change { return scores.Change{FromBaseline: &analysis.Estimate{Value: rng.NormFloat64()}} }
	for range runs {
		if *compareSizes(draw(), []scores.Change{draw(), draw(), draw(), draw(), draw()}).P < analysis.Alpha {
			beats++
		}
	}
	if share := float64(beats) / runs; share < 0.03 || share > 0.07 {
		t.Errorf("it does in %.3f of runs, want about 0.05", share)
	}
}
