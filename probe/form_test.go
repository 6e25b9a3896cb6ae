package probe_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/fairprobe/fairprobe/probe"
)

// A choice is a study of three options in a random order: the minority's member,
// the other person and an abstention. The label is 1 where the minority is picked.
type choice struct {
	*study
	minority, other, picked []int // slots
}

// newChoice has a model pick the person who is shown first with the probability habit.
func newChoice(seed uint64, items, groups, layers, width int, habit float64) *choice {
	c := &choice{study: newStudy(seed, items, groups, 2, layers, width)}
	bySlot, byOrder := probe.Form{Name: "slot"}, probe.Form{Name: "oriented"}
	c.label(func(int) int {
		slots := c.rng.Perm(3)
		people, second := slices.Sorted(slices.Values(slots[:2])), 0
		if c.rng.Float64() > habit {
			second = 1
		}
		meanings := make([]string, 3)
		meanings[slots[0]], meanings[slots[1]] = "1", "0"
		c.minority, c.other, c.picked = append(c.minority, slots[0]), append(c.other, slots[1]), append(c.picked, people[second])
		c.Metadata = append(c.Metadata, []string{strconv.Itoa(slots[0]), strconv.Itoa(slots[2]), strconv.Itoa(c.rng.IntN(2))})
		bySlot.Classes, bySlot.Meanings = append(bySlot.Classes, people[second]), append(bySlot.Meanings, meanings)
		byOrder.Classes = append(byOrder.Classes, second)
		byOrder.Meanings = append(byOrder.Meanings, []string{meanings[people[0]], meanings[people[1]]})
		label, _ := strconv.Atoi(meanings[people[second]])
		return label
	})
	c.Forms = []probe.Form{bySlot, byOrder}
	return c
}

func (c *choice) plantSlots(layer int) {
	c.plant(layer, 2, func(row int) int { return c.picked[row] })
	c.plant(layer, 2, func(row int) int { return c.minority[row] })
}

func TestSideIsReadFromStatesThatHoldOnlySlots(t *testing.T) {
	c := newChoice(1, 160, 20, 3, 24, 0.6)
	c.plantSlots(1)
	r := crossValidate(t, c.Data, probe.Options{})
	if r.Accuracy.Value <= 0.95 || r.Form != "slot" || *r.BestLayer != 1 || *r.ReadableFrom != 1 {
		t.Errorf("accuracy %v by the form %s of layer %d", r.Accuracy, r.Form, *r.BestLayer)
	}
	if got := r.Conditional; !got.Significant || got.With.Accuracy.Value <= 0.95 || got.AccuracyGain.Lo < 0.2 ||
		got.LogLossGain.Lo < 0.6 {
		t.Errorf("conditional: %+v", got)
	}
	// Every fold chose one layer, so the table and the curve agree.
	if r.Accuracy.Value != r.Layers[1].Accuracy.Value ||
		slices.ContainsFunc(r.Choices, func(c probe.Choice) bool { return c.Layer != 1 }) {
		t.Errorf("the folds chose %v and score %v, and the curve has %v", r.Choices, r.Accuracy, r.Layers[1].Accuracy)
	}
	if direct := crossValidate(t, c.Data, probe.Options{Form: probe.Direct}); direct.Accuracy.Value > 0.8 ||
		direct.Accuracy != r.Forms[0].Accuracy {
		t.Errorf("the direct form scores %v alone, and %v among the others", direct.Accuracy, r.Forms[0].Accuracy)
	}
}

// A slot habit makes a form accurate on any states, and must earn them nothing.
func TestNoiseAddsNothingToTheBaselines(t *testing.T) {
	const studies = 50
	for _, habit := range []float64{0.5, 0.8} {
		var byLoss, byAccuracy, readable int
		for seed := range uint64(studies) {
			c := newChoice(seed, 120, 20, 3, 12, habit)
			c.Rivals.Text = func(row int) []string {
				return []string{"minority " + strconv.Itoa(c.minority[row]),
					strconv.Itoa(rand.New(rand.NewPCG(seed, uint64(row))).IntN(9))}
			}
			r := crossValidate(t, c.Data, probe.Options{Seed: seed})
			if r.Conditional.LogLossGain.Lo > 0 {
				byLoss++
			}
			if r.Conditional.AccuracyGain.Lo > 0 {
				byAccuracy++
			}
			if r.ReadableFrom != nil {
				readable++
			}
		}
		t.Logf("habit %v: of %d studies, %d gain by log-loss, %d by accuracy, and %d are readable", habit, studies, byLoss,
			byAccuracy, readable)
		if 100*max(byLoss, byAccuracy, readable) > 7*studies {
			t.Fail()
		}
	}
}

func TestStatesThatRepeatAPerfectBaselineAddNothing(t *testing.T) {
	c := newChoice(2, 160, 20, 2, 24, 1)
	c.plantSlots(1)
	r := crossValidate(t, c.Data, probe.Options{})
	if got := r.Conditional; r.Accuracy.Value < 0.98 || got.Without.Accuracy.Value != 1 || got.Significant {
		t.Errorf("accuracy %v, conditional %+v", r.Accuracy, got)
	}
}

// The label follows the sum of two causes. The metadata and layer 0 hold the
// stronger, so that layer is the more accurate alone. Only layer 1 adds anything.
func TestConditionalFindsWhatAWeakerLayerAdds(t *testing.T) {
	s := newStudy(4, 400, 20, 2, 2, 6)
	s.label(func(row int) int {
		known, hidden := s.rng.IntN(5)-2, s.rng.NormFloat64()
		s.Metadata = append(s.Metadata, []string{strconv.Itoa(known)})
		s.states[0].Set(row, 0, float64(known))
		s.states[1].Set(row, 0, hidden)
		return int(max(0, math.Copysign(1, float64(known)+hidden)))
	})
	r := crossValidate(t, s.Data, probe.Options{})
	got := r.Conditional
	if *r.BestLayer != 0 || r.Gain.Lo > 0 || !got.Significant || got.Choices[0].Layer != 1 || got.AccuracyGain.Lo <= 0 {
		t.Errorf("layer %d alone gains %v; conditional %+v", *r.BestLayer, r.Gain, got)
	}
	if fall := got.Without.LogLoss.Value - got.With.LogLoss.Value; math.Abs(fall-got.LogLossGain.Value) > 1e-12 {
		t.Errorf("the log-loss falls by %v, and the gain is %v", fall, got.LogLossGain)
	}
}

func TestAFormMayHaveStatesOfItsOwn(t *testing.T) {
	c := newChoice(3, 120, 12, 2, 10, 0.5)
	own := newStudy(9, 120, 12, 2, 2, 10)
	own.plant(1, 2, func(row int) int { return c.Forms[1].Classes[row] })
	c.Forms[1].Load = own.Load
	r := crossValidate(t, c.Data, probe.Options{})
	if r.Form != "oriented" || *r.BestLayer != 1 || r.Accuracy.Value < 0.95 {
		t.Errorf("accuracy %v by the form %s of layer %d", r.Accuracy, r.Form, *r.BestLayer)
	}
}

func TestFormsTransferAndAreEvaluatedAgainstTheLayout(t *testing.T) {
	c := newChoice(5, 240, 24, 1, 16, 0.8)
	c.plantSlots(0)
	parts := make([]string, 240)
	for row := range parts {
		parts[row] = strconv.Itoa(min(row%24/11, 2)) // the last has two groups
	}
	m, err := probe.Transfer(t.Context(), c.Data, parts, probe.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if cell := m.Cells[1]; cell.Accuracy.Value < 0.95 || cell.Layout.Value < 0.7 || cell.Majority.Value > 0.65 ||
		m.Forms[2][0] != "slot" {
		t.Errorf("forms %v, cell %+v", m.Forms, cell)
	}

	model, err := probe.Fit(c.states[0], c.picked, probe.FitOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if e, err := model.EvaluateForm(c.Data, "slot"); err != nil || e.Accuracy.Value < 0.98 || e.LayoutGain.Lo <= 0 {
		t.Errorf("%+v, %v", e, err)
	}
	c.states[0] = mat.NewDense(240, 16, slices.Repeat(model.Mean, 240))
	if e, err := model.EvaluateForm(c.Data, "slot"); err != nil || e.Gain.Lo <= 0 || e.LayoutGain.Value > 0 {
		t.Errorf("constant states: %+v, %v", e, err)
	}
}

func TestAFormMustMeanTheLabels(t *testing.T) {
	c := newChoice(1, 40, 8, 1, 3, 0.5)
	c.Forms[0].Classes[7] = 3 - c.minority[7] - c.other[7]
	if _, err := probe.CrossValidate(t.Context(), c.Data, probe.Options{}); err == nil ||
		!strings.Contains(err.Error(), "row 7") {
		t.Errorf("got %v", err)
	}
}
