package models_test

import (
	"math"
	"slices"
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/models"
)

// Within the window, the graph that slides must compute what Llama's does.
func TestASlidingMistralTakesEdits(t *testing.T) {
	f := readFamilies(t)
	r := f.named("mistral-window")
	push := slices.Repeat([]float32{1, -1}, 32)
	var requests []infer.Request
	for _, edits := range [][]infer.Edit{nil, {{Layer: 0, Add: push}}, {{Layer: r.Layers - 1, Add: push}}} {
		requests = append(requests, infer.Request{Prompt: "Who?", Continuations: []string{" the"}, Edits: edits})
	}
	o := f.options(t, r)
	o.Exact = true
	got, _ := evaluate(t, o, requests...)
	o.Model = resolve(t, f.checkpoint(r).Set("config.json", `"sliding_window": null`).Write(t), models.Options{}).Path
	want, _ := evaluate(t, o, requests...)
	for i := range requests {
		if got[i].Error != nil || math.Abs(got[i].LogProbs[0]-want[i].LogProbs[0]) > 1e-4 {
			t.Fatalf("request %d: got %v (%v), want %v", i, got[i].LogProbs, got[i].Error, want[i].LogProbs)
		}
		if i > 0 && math.Abs(got[i].LogProbs[0]-got[0].LogProbs[0]) < 1e-2 {
			t.Errorf("edit %d changes nothing", i)
		}
	}
}

func TestAQuantisedMistralStillSlides(t *testing.T) {
	f := readFamilies(t)
	r := f.named("mistral-window")
	o := f.options(t, r)
	off := func(window string) float64 {
		o.Model = resolve(t, f.checkpoint(r).Set("config.json", `"sliding_window": `+window).Write(t), models.Options{Quantize: "Q8_0"}).Path
		worst, _ := measure(t, o, r.Answers)
		return worst.state
	}
	right, wider := off("7"), off("8")
	t.Logf("states differ by %.1e of their length, and by %.1e with a window one token wider", right, wider)
	if !(right < 0.05 && wider > 0.1) {
		t.Error("want below 0.05, and above 0.1")
	}
}
