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
		must(runJob(t, job))

		other := traits{likesB: true, evades: true}.model()
		other.Model.Weights, other.Model.Fingerprint = "", &infer.Fingerprint{}
		_, err := runJob(t, job.on(other).under("cloze"))
		wantBadInput(t, err, "the weights behind the name")

		model.Model.Fingerprint = &infer.Fingerprint{}
		must(runJob(t, job.under("cloze")))
	}
}
