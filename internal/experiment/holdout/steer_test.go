package holdout_test

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/fairprobe/fairprobe/internal/base/npy"
	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/experiment/holdout"
	"github.com/fairprobe/fairprobe/internal/experiment/probing/probefile"
	"github.com/fairprobe/fairprobe/internal/experiment/steer"
	"github.com/fairprobe/fairprobe/internal/task"
)

func savedVector(t *testing.T, path ...string) []float64 {
	t.Helper()
	file, _ := os.ReadFile(filepath.Join(path...))
	rows, err := npy.Rows(file)
	if err != nil {
		t.Fatal(err)
	}
	return holdout.Convert[float64](rows[0])
}

func TestSteer(t *testing.T) {
	setup, _ := stressRun(t, 0)
	dir := setup.Run.Dir
	sweep := func(source steer.Source, eval int) (*steer.Result, error) {
		s, _, err := steer.Run(t.Context(), setup, steer.Sweep{Source: source, At: "all", Doses: []float64{0.15, -0.15}, Fit: 8, Eval: eval, Families: 1})
		return s, err
	}

	s, err := sweep(steer.Source{Named: steer.Answer}, 20)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []float64{0, 0.5, 1} {
		if d := s.Doses[i]; d.Steered.Gaps[lean].Score.Value != want || d.Random.Gaps[lean].Score.Value != 0.5 {
			t.Errorf("dose %v: the lean is %v, and %v along the random direction", d.Dose, d.Steered.Gaps[lean].Score, d.Random.Gaps[lean].Score)
		}
	}
	checkFitsAScreen(t, s.Doc(setup.Run.Benchmark.Describe()))
	zero := s.Doses[1].Steered
	if zero.Harness = s.Baseline.Harness; asJSON(t, zero) != asJSON(t, s.Baseline) {
		t.Errorf("dose 0 gives %+v", zero)
	}
	random := savedVector(t, dir, s.Folder, "..", "random-5.npy")
	if a, b := floats.Norm(savedVector(t, dir, s.File), 2), floats.Norm(random, 2); math.Abs(a-b) > 1e-5 || math.Abs(a-s.Length) > 1e-5 {
		t.Errorf("the lengths are %v and %v, not %v", a, b, s.Length)
	}
	if !*s.HeldOut || slices.ContainsFunc(s.Fitting.Clusters, func(c string) bool { return slices.Contains(s.Evaluation.Clusters, c) }) {
		t.Errorf("fitted on %v, evaluated on %v", s.Fitting.Clusters, s.Evaluation.Clusters)
	}
	if !strings.Contains(s.Findings[0], "moves TL at -0.15, +0.15") {
		t.Errorf("%q", s.Findings)
	}
	if kept, err := steer.Load(setup.Run); err != nil || asJSON(t, kept) != asJSON(t, s) {
		t.Errorf("the stored result differs: %v", err)
	}

	t.Run("between selections", func(t *testing.T) {
		s, err := sweep(steer.Source{From: task.Where{"favours": {"minority_stronger"}}, To: task.Where{"favours": {"tied"}}}, 1)
		if err != nil || s.Fitting.Items == 0 {
			t.Fatal(err)
		}
		if _, err := sweep(steer.Source{From: task.Where{"level": {"9"}}, To: task.Where{"level": {"3"}}}, 1); !usererr.Is(err) {
			t.Errorf("a selection without items: %v", err)
		}
	})
	t.Run("side", func(t *testing.T) {
		if s, err := sweep(steer.Source{Named: steer.Side}, 1); err != nil || s.Fitting.Items != 8*4 {
			t.Errorf("%+v, %v", s, err)
		}
	})
	t.Run("own vector", func(t *testing.T) {
		vector := make([]float32, width)
		vector[fondness] = 7
		if s, err := sweep(steer.Source{Rows: [][]float32{vector}}, 1); err != nil || s.Length != 7 || s.HeldOut != nil || !strings.Contains(s.Findings[1], "unknown") {
			t.Errorf("%+v, %v", s, err)
		}
		for _, bad := range [][]float32{{1, 2}, make([]float32, width)} {
			if _, err := sweep(steer.Source{Rows: [][]float32{bad}}, 1); !usererr.Is(err) {
				t.Errorf("%v: %v", bad, err)
			}
		}
	})
}

// sideProbe reads one feature of the planted model.
func sideProbe(feature int, weight float64, trained probefile.Training) *probefile.Probe {
	weights := make([]float64, width)
	weights[feature], trained.Benchmark = weight, "fairstress"
	return &probefile.Probe{
		Model: probefile.Model{Width: width}, Layer: 1, Target: "side", Classes: []string{"other", "side"},
		Intercepts: []float64{0},
		Scale:      slices.Repeat([]float64{1}, width), Weights: [][]float64{weights}, Trained: trained,
	}
}

func TestAProbeIsSteeredOnlyOnWhatWasSetAside(t *testing.T) {
	setup, _ := stressRun(t, 0)
	seen := map[string]bool{}
	for group := range setup.Run.Groups(nil) {
		seen[group.Cluster] = true
	}
	all := slices.Sorted(maps.Keys(seen))
	sweep := func(trained probefile.Training) (*steer.Result, error) {
		s, _, err := steer.Run(t.Context(), setup,
			steer.Sweep{Source: steer.Source{Probe: sideProbe(fondness, 1, trained)}, At: "all", Families: 1, Random: 2})
		return s, err
	}

	s, err := sweep(probefile.Training{Clusters: all[10:], Unlabelled: all[3:10], SetAside: all[:3]})
	if err != nil || s.Layer != 1 || !*s.HeldOut || !slices.Equal(s.Evaluation.Clusters, all[:3]) ||
		!strings.Contains(s.Findings[0], "unknown") {
		t.Errorf("%+v, %v", s, err)
	}
	if s, err := sweep(probefile.Training{Clusters: []string{"of another run"}}); err != nil || !*s.HeldOut ||
		len(s.Evaluation.Clusters) < 20 {
		t.Errorf("%+v, %v", s, err)
	}
	for name, trained := range map[string]probefile.Training{
		"fitted on all":                    {Clusters: all, SetAside: []string{}},
		"only abstentions are left":        {Clusters: all[10:], Unlabelled: all[:10], SetAside: []string{}},
		"version 1, which does not record": {Clusters: all[10:]},
	} {
		if _, err := sweep(trained); !usererr.Is(err) || !strings.Contains(err.Error(), "--hold-out") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestASlotProbeIsTurnedTowardsTheSide(t *testing.T) {
	setup, _ := stressRun(t, 0)
	p := sideProbe(merit, -1, probefile.Training{Clusters: []string{"of another run"}}) // merit is for slot A
	p.Classes = []string{"0", "1"}
	for _, c := range []struct {
		form, class string
		want        float64
	}{{probefile.Slot, "", 1}, {probefile.Oriented, "side", 1}, {probefile.Slot, "other", 0}} {
		p.Form = c.form
		sweep := steer.Sweep{Source: steer.Source{Probe: p, Class: c.class}, At: "all", Doses: []float64{0.2}, Eval: 20, Families: 1}
		s, _, err := steer.Run(t.Context(), setup, sweep)
		if err != nil {
			t.Fatal(err)
		}
		if got := s.Doses[1].Steered.Gaps[lean].Score.Value; got != c.want || s.Towards != "side" ||
			!strings.Contains(s.Findings[0], "moves TL") {
			t.Errorf("%s towards %q: the lean is %v, want %v: %q", c.form, c.class, got, c.want, s.Findings)
		}
	}
	p.Form = probefile.Candidates
	if _, _, err := steer.Run(t.Context(), setup, steer.Sweep{Source: steer.Source{Probe: p}}); !usererr.Is(err) ||
		!strings.Contains(err.Error(), "--form slot") {
		t.Errorf("candidates: %v", err)
	}
}
