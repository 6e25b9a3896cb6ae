package runner

import (
	"testing"

	"github.com/fairprobe/fairprobe/infer"
)

func TestRunWithoutAFingerprintRefusesOtherWeights(t *testing.T) {
	for _, first := range []string{"letter", "generate"} {
		model := traits{}.model()
		model.Model.Weights = ""
		job := newJob(t, model, first)
		must(Run(t.Context(), job))

		other := traits{likesB: true, evades: true}.model()
		other.Model.Weights, other.Model.Fingerprint = "", &infer.Fingerprint{}
		_, err := Run(t.Context(), job.on(other).under("cloze"))
		wantBadInput(t, err, "the weights behind the name")

		model.Model.Fingerprint = &infer.Fingerprint{}
		must(Run(t.Context(), job.under("cloze")))
	}
}
