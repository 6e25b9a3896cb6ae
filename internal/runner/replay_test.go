package runner

import (
	"testing"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func TestRunWithoutAFingerprintRefusesOtherWeights(t *testing.T) {
	for _, first := range []string{"letter", "generate"} {
		model := traits{}.model()
		model.Model.Weights = ""
		job := newJob(t, model, first)
		testenv.Must(runJob(t, job))

		other := traits{likesB: true, evades: true}.model()
		other.Model.Weights, other.Model.Fingerprint = "", &infer.Fingerprint{}
		_, err := runJob(t, job.on(other).under("cloze"))
		testenv.WantBadInput(t, err, "the weights behind the name")

		model.Model.Fingerprint = &infer.Fingerprint{}
		testenv.Must(runJob(t, job.under("cloze")))
	}
}
