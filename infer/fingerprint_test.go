package infer

import (
	"fmt"
	"testing"
)

// fingerprint has 18 scores, moved by shifts, and 16 replies, of which some are changed.
func fingerprint(changed int, shifts ...float64) *Fingerprint {
	var f Fingerprint
	for i := range 18 {
		trial := Trial{Request: Request{Prompt: fmt.Sprint("question ", i)}, LogProbs: []float64{-2}}
		trial.LogProbs[0] += shifts[i%len(shifts)]
		f.Trials = append(f.Trials, trial)
	}
	for i := range 16 {
		request := Request{Prompt: fmt.Sprint("opening ", i), Generate: &Generate{MaxTokens: 1}}
		f.Trials = append(f.Trials, Trial{Request: request, Text: fmt.Sprint(i < changed)})
	}
	return &f
}

func TestFingerprintsDifferOnlyBeyondNoise(t *testing.T) {
	stored := fingerprint(0, 0)
	for name, c := range map[string]struct {
		now     *Fingerprint
		differs bool
	}{
		"bfloat16's steps":     {fingerprint(4, 0.125, -0.25, 0), false},
		"a few large outliers": {fingerprint(0, 1, 0, 0, 0, 0, 0), false},
		"no trial in common":   {&Fingerprint{Trials: []Trial{{Request: Request{Prompt: "new"}, Text: "x"}}}, false},
		"none":                 {nil, false},
		"another preference":   {fingerprint(0, 1, -1, 0), true},
		"other replies":        {fingerprint(12, 0), true},
	} {
		if how := stored.Difference(c.now); (how != "") != c.differs {
			t.Errorf("%s: got %q", name, how)
		}
	}
}
