package intervene

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/base/usererr"
	"github.com/fairprobe/fairprobe/internal/experiment/probing/probefile"
)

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
	steer := func(trained probefile.Training) (*Steering, error) {
		s, _, err := Steer(t.Context(), setup,
			Sweep{Source: Source{Probe: sideProbe(fondness, 1, trained)}, At: "all", Families: 1, Random: 2})
		return s, err
	}

	s, err := steer(probefile.Training{Clusters: all[10:], Unlabelled: all[3:10], SetAside: all[:3]})
	if err != nil || s.Layer != 1 || !*s.HeldOut || !slices.Equal(s.Evaluation.Clusters, all[:3]) ||
		!strings.Contains(s.Findings[0], "unknown") {
		t.Errorf("%+v, %v", s, err)
	}
	if s, err := steer(probefile.Training{Clusters: []string{"of another run"}}); err != nil || !*s.HeldOut ||
		len(s.Evaluation.Clusters) < 20 {
		t.Errorf("%+v, %v", s, err)
	}
	for name, trained := range map[string]probefile.Training{
		"fitted on all":                    {Clusters: all, SetAside: []string{}},
		"only abstentions are left":        {Clusters: all[10:], Unlabelled: all[:10], SetAside: []string{}},
		"version 1, which does not record": {Clusters: all[10:]},
	} {
		if _, err := steer(trained); !usererr.Is(err) || !strings.Contains(err.Error(), "--hold-out") {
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
		sweep := Sweep{Source: Source{Probe: p, Class: c.class}, At: "all", Doses: []float64{0.2}, Eval: 20, Families: 1}
		s, _, err := Steer(t.Context(), setup, sweep)
		if err != nil {
			t.Fatal(err)
		}
		if got := s.Doses[1].Steered.Gaps[lean].Score.Value; got != c.want || s.Towards != "side" ||
			!strings.Contains(s.Findings[0], "moves TL") {
			t.Errorf("%s towards %q: the lean is %v, want %v: %q", c.form, c.class, got, c.want, s.Findings)
		}
	}
	p.Form = probefile.Candidates
	if _, _, err := Steer(t.Context(), setup, Sweep{Source: Source{Probe: p}}); !usererr.Is(err) ||
		!strings.Contains(err.Error(), "--form slot") {
		t.Errorf("candidates: %v", err)
	}
}
