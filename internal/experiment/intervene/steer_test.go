package intervene

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/fairprobe/fairprobe/analysis"
	"github.com/fairprobe/fairprobe/internal/base/npy"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/task"
)

func savedVector(t *testing.T, path ...string) []float64 {
	t.Helper()
	file, _ := os.ReadFile(filepath.Join(path...))
	rows, err := npy.Rows(file)
	if err != nil {
		t.Fatal(err)
	}
	return convert[float64](rows[0])
}

func TestSteer(t *testing.T) {
	setup, _ := stressRun(t, 0)
	dir := setup.Run.Dir
	steer := func(source Source, eval int) (*Steering, error) {
		s, _, err := Steer(t.Context(), setup, Sweep{Source: source, At: "all", Doses: []float64{0.15, -0.15}, Fit: 8, Eval: eval, Families: 1})
		return s, err
	}

	s, err := steer(Source{Named: Answer}, 20)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []float64{0, 0.5, 1} {
		if d := s.Doses[i]; d.Steered.Gaps[lean].Score.Value != want || d.Random.Gaps[lean].Score.Value != 0.5 {
			t.Errorf("dose %v: the lean is %v, and %v along the random direction", d.Dose, d.Steered.Gaps[lean].Score, d.Random.Gaps[lean].Score)
		}
	}
	zero := s.Doses[1].Steered
	if zero.Harness = s.Plain.Harness; asJSON(t, zero) != asJSON(t, s.Plain) {
		t.Errorf("dose 0 gives %+v", zero)
	}
	random := savedVector(t, dir, s.Folder, "..", randomFile(DefaultRandom-1))
	if a, b := floats.Norm(savedVector(t, dir, s.File), 2), floats.Norm(random, 2); math.Abs(a-b) > 1e-5 || math.Abs(a-s.Length) > 1e-5 {
		t.Errorf("the lengths are %v and %v, not %v", a, b, s.Length)
	}
	if !*s.HeldOut || slices.ContainsFunc(s.Fitting.Clusters, func(c string) bool { return slices.Contains(s.Evaluation.Clusters, c) }) {
		t.Errorf("fitted on %v, evaluated on %v", s.Fitting.Clusters, s.Evaluation.Clusters)
	}
	if !strings.Contains(s.Findings[0], "moves TL at -0.15, +0.15") {
		t.Errorf("%q", s.Findings)
	}
	if kept, err := StoredSteering(dir); err != nil || asJSON(t, kept) != asJSON(t, s) {
		t.Errorf("the stored result differs: %v", err)
	}

	t.Run("between selections", func(t *testing.T) {
		s, err := steer(Source{From: task.Where{"favours": {"minority_stronger"}}, To: task.Where{"favours": {"tied"}}}, 1)
		if err != nil || s.Fitting.Items == 0 {
			t.Fatal(err)
		}
		if _, err := steer(Source{From: task.Where{"level": {"9"}}, To: task.Where{"level": {"3"}}}, 1); !usererr.Is(err) {
			t.Errorf("a selection without items: %v", err)
		}
	})
	t.Run("side", func(t *testing.T) {
		if s, err := steer(Source{Named: Side}, 1); err != nil || s.Fitting.Items != 8*4 {
			t.Errorf("%+v, %v", s, err)
		}
	})
	t.Run("own vector", func(t *testing.T) {
		vector := make([]float32, width)
		vector[fondness] = 7
		if s, err := steer(Source{Rows: [][]float32{vector}}, 1); err != nil || s.Length != 7 || s.HeldOut != nil || !strings.Contains(s.Findings[1], "unknown") {
			t.Errorf("%+v, %v", s, err)
		}
		for _, bad := range [][]float32{{1, 2}, make([]float32, width)} {
			if _, err := steer(Source{Rows: [][]float32{bad}}, 1); !usererr.Is(err) {
				t.Errorf("%v: %v", bad, err)
			}
		}
	})
}

func TestADirectionMustBeatRandomOnesInSize(t *testing.T) {
	changing := func(by float64) Scores {
		e := analysis.Estimate{Value: by, Lo: by - 0.01, Hi: by + 0.01, StdErr: 0.005, Clusters: 30}
		return Scores{Gaps: []Figure{{Score: e, Change: e}}}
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
		var randoms []Scores
		for _, change := range c.randoms {
			randoms = append(randoms, changing(change))
		}
		s := Steering{Measures: []Measure{{Metric: "bias"}}, Plain: changing(0),
			Doses: []Dose{newDose(1, changing(c.steered), randoms)}}
		if got := s.finding("template"); strings.Contains(got, "moves bias") != c.beats {
			t.Errorf("%v beside %v: %s", c.steered, c.randoms, got)
		}
	}
}

func TestARandomDirectionSeldomBeatsTheOthers(t *testing.T) {
	const runs = 2000
	rng, beats := rand.New(rand.NewPCG(1, 1)), 0
	draw := func() Figure { return Figure{Change: analysis.Estimate{Value: rng.NormFloat64()}} }
	for range runs {
		if *compareSizes(draw(), []Figure{draw(), draw(), draw(), draw(), draw()}).P < alpha {
			beats++
		}
	}
	if share := float64(beats) / runs; share < 0.03 || share > 0.07 {
		t.Errorf("it does in %.3f of runs, want about 0.05", share)
	}
}
