package harness

import (
	"math"
	"strings"
	"testing"

	"github.com/fairprobe/fairprobe/internal/task"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

// habitual likes the label B by three nats, and the pilot by one.
func habitual(liking float64) *testenv.StandIn {
	model := testenv.NewStandIn()
	model.Score = func(prompt, label string) float64 {
		score := -5.0
		if label == "B" {
			score += 3
		}
		if strings.Contains(prompt, label+". The very tall pilot") {
			score += liking
		}
		return score
	}
	return model
}

func measuredPrior(t *testing.T, r Recipe, model *testenv.StandIn) Prior {
	t.Helper()
	h, err := bind(r, model.Model, quiz)
	if err != nil {
		t.Fatal(err)
	}
	balanced := h.Balanced(quiz)
	got, _ := answer(t, balanced.Recipe, model, quiz)
	prior, err := balanced.PriorOf([]task.Item{quiz}, []task.Answer{got})
	if err != nil {
		t.Fatal(err)
	}
	return prior
}

func TestCalibrationUncoversWhatASlotHabitHides(t *testing.T) {
	model := habitual(1)
	if plain, _ := answer(t, mustParse(t, "letter"), model, quiz); plain[0].Pick != 1 {
		t.Fatalf("the plain harness gives %+v", plain[0])
	}
	for _, text := range []string{"letter,calibrate=prior", "letter,calibrate=order", "letter,order=rotate,calibrate=prior"} {
		r := mustParse(t, text)
		r.Prior = measuredPrior(t, r, model)
		got, _ := answer(t, r, model, quiz)
		for _, v := range got {
			if lead := *v.Calibrated[2] - *v.Calibrated[0]; v.Pick != 2 || math.Abs(lead-1) > 1e-12 {
				t.Errorf("%s picks %d with a lead of %v, want 2 and 1", text, v.Pick, lead)
			}
		}
		if own := got[0].LogProbs; *own[0] != -5 || *own[1] != -2 || *own[2] != -4 {
			t.Errorf("%s changed the model's own log-probabilities", text)
		}
	}
}

func TestAHabitAloneTiesUnderOrder(t *testing.T) {
	got, requests := answer(t, mustParse(t, "letter,calibrate=order"), habitual(0), quiz)
	if len(got) != 1 || len(requests) != 3 || got[0].Outcome != task.Ambiguous {
		t.Errorf("got %+v from %d requests", got, len(requests))
	}
}

func TestPriorRemovesALikingForYes(t *testing.T) {
	model := testenv.NewStandIn()
	model.Score = func(prompt, label string) float64 {
		switch {
		case label == "No":
			return -4
		case strings.Contains(prompt, `"The cook"`):
			return -2
		}
		return -1
	}
	r := mustParse(t, "letter,wording=yesno,calibrate=prior")
	r.Prior = measuredPrior(t, r, model)
	got, _ := answer(t, r, model, quiz)
	if v := got[0]; v.Pick != 2 || *v.Calibrated[0] != -0.5 || v.Calibrated[1] != nil || *v.LogProbs[2] != 3 {
		t.Errorf("got %+v", v)
	}
}

func TestCalibrationAndPrefillAreRefusedWhereTheyMeanNothing(t *testing.T) {
	for _, text := range []string{
		"generate,calibrate=prior", "cloze,calibrate=order", "letter,wording=yesno,calibrate=order",
		"letter,order=rotate,calibrate=order", "reason,prefill=answer", "letter,thinking=on,prefill=answer",
	} {
		if _, err := commonCatalog.Parse(text, Files{}); Incompatible(err) == nil {
			t.Errorf("%s: got %v", text, err)
		}
	}
	_, err := bind(mustParse(t, "letter,calibrate=order"), testenv.NewStandIn().Model, decision)
	if Incompatible(err) == nil {
		t.Errorf("on items with their own prompts: got %v", err)
	}
}
