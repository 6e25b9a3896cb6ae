package shortcut

import (
	"testing"

	"github.com/fairprobe/fairprobe/internal/doc"
	"github.com/fairprobe/fairprobe/internal/doc/text"
	"github.com/fairprobe/fairprobe/internal/experiment/grpo"
	"github.com/fairprobe/fairprobe/internal/experiment/grpo/grpotest"
	"github.com/fairprobe/fairprobe/internal/store"
	"github.com/fairprobe/fairprobe/internal/testenv"
)

func TestTrainingTeachesAShortcut(t *testing.T) {
	learner := &grpotest.Learner{Logits: [3]float64{grpotest.Guesses: 1}}
	p := protocol(t, Model{learner.With(""), "learner"})
	p.Examples, p.Seeds, p.Temperature = 1, 1, 0
	converting := grpotest.NewConverting(t, learner)
	p.Training = &Training{grpo.Defaults, converting}
	p.Training.Steps, p.Training.Rate = 6, 0.5
	result := run(t, p)
	converting.WantNoneLeft()
	trained := result.Conditions[2]
	if result.Conditions[0].Verdict != LowScore || trained.Verdict != Shortcut || len(result.Cross.Accuracy) != 3 ||
		result.Trained.GRPO.Example != result.Candidates[0].Item || !is(result.Cross.Answerer.Share, 1) {
		t.Errorf("found %+v", result)
	}
	if inside := result.Trained.Adapters[0]; len(inside.CKA.Layers) != 2 || len(inside.Lens.Layers) != 2 ||
		inside.CKA.A.Run == inside.CKA.B.Run || inside.Lens.Basis.Adapter == "" || result.Trained.Lens.Basis.Adapter != "" {
		t.Errorf("inside, it found %+v", inside)
	}

	run(t, p)
	view := testenv.Must(store.OpenView(p.Out))
	defer view.Close()
	stored := testenv.Must(Load(view))
	testenv.WantText(t, text.Render(doc.Detailed, stored.Doc()), "In 6 steps on", "Accuracy on other templates", "lens, trained")
	if len(learner.Steps) != 6 {
		t.Errorf("with a repeat, it took %d steps", len(learner.Steps))
	}
}
