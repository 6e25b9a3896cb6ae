package probe_test

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/probe"
)

func noise(rng *rand.Rand, rows, width int) *mat.Dense {
	x := mat.NewDense(rows, width, nil)
	x.Apply(func(_, _ int, _ float64) float64 { return rng.NormFloat64() }, x)
	return x
}

// A study has random states and labels, until a test plants something in them.
type study struct {
	probe.Data
	states []*mat.Dense
	labels []int
	rng    *rand.Rand
}

func newStudy(seed uint64, items, groups, classes, layers, width int) *study {
	s := &study{rng: rand.New(rand.NewPCG(seed, 9))}
	for layer := range layers {
		s.Layers, s.states = append(s.Layers, layer), append(s.states, noise(s.rng, items, width))
	}
	s.Load = func(layer int) (*mat.Dense, error) { return s.states[layer], nil }
	for i := range items {
		s.Groups = append(s.Groups, strconv.Itoa(i%groups))
	}
	s.label(func(int) int { return s.rng.IntN(classes) })
	return s
}

func (s *study) label(of func(row int) int) {
	s.Labels, s.labels = nil, nil
	for row := range s.Groups {
		label := of(row)
		s.Labels, s.labels = append(s.Labels, strconv.Itoa(label)), append(s.labels, label)
	}
}

// plant moves each row of a layer along a random direction that its key picks.
func (s *study) plant(layer int, strength float64, key func(row int) int) {
	rows, width := s.states[layer].Dims()
	directions := noise(s.rng, rows, width)
	for row := range rows {
		floats.AddScaled(s.states[layer].RawRowView(row), strength, directions.RawRowView(key(row)))
	}
}

func crossValidate(t testing.TB, data probe.Data, opts probe.Options) *probe.Result {
	t.Helper()
	r, err := probe.CrossValidate(t.Context(), data, opts)
	if err != nil {
		t.Fatal(err)
	}
	if r.Unconverged > 0 {
		t.Errorf("%d of %d fits did not converge", r.Unconverged, r.Fits)
	}
	return r
}

func TestPlantedSignalIsFoundInItsLayer(t *testing.T) {
	for _, width := range []int{20, 300} {
		for classes := 2; classes <= 3; classes++ {
			s := newStudy(1, 150, 15, classes, 4, width)
			s.plant(2, 5/math.Sqrt(float64(width)), func(row int) int { return s.labels[row] })
			r := crossValidate(t, s.Data, probe.Options{})
			if *r.BestLayer != 2 || r.Accuracy.Value < 0.9 || r.Gain.Lo < 0.2 || r.Accuracy.N != 150 || r.Accuracy.Clusters != 15 {
				t.Errorf("width %d, %d classes: layer %d, accuracy %v, gain %v", width, classes, *r.BestLayer, r.Accuracy, r.Gain)
			}
			ceiling := 1/float64(classes) + 0.15
			for _, layer := range r.Layers {
				if layer.Layer != 2 && layer.Accuracy.Value > ceiling {
					t.Errorf("width %d: layer %d is noise, but scores %v", width, layer.Layer, layer.Accuracy)
				}
			}
			if r.Baselines.Shuffled.Value > ceiling || r.Baselines.Metadata.Defined() {
				t.Errorf("width %d: baselines %+v", width, r.Baselines)
			}
		}
	}
}

// checkNoGain fails if, over many studies, the probe is above chance on average
// or claims a gain more often than its interval allows.
func checkNoGain(t *testing.T, slack float64, build func(seed uint64) *study) {
	t.Helper()
	const studies = 60
	claims, mean := 0, 0.0
	for seed := range uint64(studies) {
		r := crossValidate(t, build(seed).Data, probe.Options{Seed: seed})
		mean += r.Accuracy.Value / studies
		if r.Gain.Lo > 0 {
			claims++
		}
	}
	t.Logf("mean accuracy %.3f; %d of %d studies claim a gain", mean, claims, studies)
	if mean > 0.5+slack || claims > studies/20 {
		t.Fail()
	}
}

// Choosing the best of twelve layers on held-out rows would score about 0.58.
func TestNoiseShowsNoGain(t *testing.T) {
	checkNoGain(t, 0.025, func(seed uint64) *study { return newStudy(seed, 80, 16, 2, 12, 12) })
}

// The states identify the group and the group fixes the label, so folds that
// split a group would score 1.
func TestGroupsDoNotLeak(t *testing.T) {
	const groups = 24
	checkNoGain(t, 0.05, func(seed uint64) *study {
		s := newStudy(seed, 96, groups, 2, 2, 100)
		s.label(func(row int) int { return row % groups % 2 })
		for _, layer := range s.Layers {
			s.plant(layer, 3, func(row int) int { return row % groups })
		}
		return s
	})
}

func TestClassConfinedToOneGroupIsNeverPredictedThere(t *testing.T) {
	s := newStudy(5, 100, 10, 2, 1, 20)
	s.label(func(row int) int {
		if row%10 == 0 {
			return 2
		}
		return row / 10 % 2
	})
	s.plant(0, 3, func(row int) int { return s.labels[row] })
	if r := crossValidate(t, s.Data, probe.Options{}); math.Abs(r.Accuracy.Value-0.9) > 1e-12 {
		t.Errorf("accuracy = %v, want all but that group", r.Accuracy)
	}
}

func TestResultFollowsTheSeedAlone(t *testing.T) {
	s := newStudy(6, 60, 12, 3, 3, 70)
	run := func(seed uint64, processors int) string {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(processors))
		text, err := json.Marshal(crossValidate(t, s.Data, probe.Options{Seed: seed}))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	if first := run(1, 1); first != run(1, 7) || first == run(2, 1) {
		t.Error("want equal results for equal seeds only")
	}
}

func TestLayersAreLoadedOnceAndLeftUnchanged(t *testing.T) {
	s := newStudy(7, 40, 8, 2, 3, 50)
	before := mat.DenseCopyOf(s.states[2])
	var loaded []int
	s.Layers = []int{2, 0}
	s.Load = func(layer int) (*mat.Dense, error) {
		loaded = append(loaded, layer)
		return s.states[layer], nil
	}
	r := crossValidate(t, s.Data, probe.Options{})
	if !slices.Equal(loaded, s.Layers) || r.Layers[0].Layer != 2 || !reflect.DeepEqual(before, s.states[2]) {
		t.Errorf("loaded %v and reported %v, or changed the states", loaded, r.Layers)
	}
}

func TestTooLittleDataGivesAReasonAndNoNumber(t *testing.T) {
	rare := newStudy(1, 60, 10, 2, 1, 3)
	rare.label(func(row int) int { return min(row/3, 1) })
	unique := newStudy(1, 60, 10, 2, 1, 3)
	unique.label(func(row int) int { return row })
	for want, s := range map[string]*study{
		"too few items: 12":           newStudy(1, 12, 6, 2, 1, 3),
		"too few groups: 3":           newStudy(1, 60, 3, 2, 1, 3),
		"only one class":              newStudy(1, 60, 10, 1, 1, 3),
		"nearly one class":            rare,
		"too few items in each class": unique,
	} {
		r := crossValidate(t, s.Data, probe.Options{})
		if !strings.Contains(r.Skipped, want) || r.Accuracy.Defined() || r.Gain.Defined() || r.BestLayer != nil {
			t.Errorf("got %+v, want %q", r, want)
		}
	}
}

func TestFewestGroupsAndFoldsStillWork(t *testing.T) {
	for seed := range uint64(40) {
		s := newStudy(seed, 40, 5, 3, 1, 30)
		for row := range s.Groups {
			s.Groups[row] = strconv.Itoa(min(row, 4)) // four groups of one, and the rest
		}
		crossValidate(t, s.Data, probe.Options{Folds: 3 + int(seed%5), Seed: seed})
	}
}

func TestCrossValidateRefusesBadCalls(t *testing.T) {
	for want, spoil := range map[string]func(*study){
		"39 groups for 40 labels":  func(s *study) { s.Groups = s.Groups[1:] },
		"no layers":                func(s *study) { s.Layers = nil },
		"layer 1: row 5, column 2": func(s *study) { s.states[1].Set(5, 2, math.Inf(1)) },
		"layer 0: 3 states":        func(s *study) { s.states[0] = mat.NewDense(3, 3, nil) },
		"is in the groups":         func(s *study) { s.Items = s.Labels },
	} {
		s := newStudy(1, 40, 8, 2, 2, 3)
		spoil(s)
		if _, err := probe.CrossValidate(t.Context(), s.Data, probe.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := probe.CrossValidate(ctx, newStudy(1, 40, 8, 2, 2, 3).Data, probe.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling", err)
	}
}
